// admin update, and the revert of one.
#include "history/ledger_world.h"
#include "host/repair/studio.h"

namespace shardkeep::test {
namespace {

template <class T, class Holds>
std::int64_t CountOf(const World& world, const Holds& holds) {
  std::int64_t count = 0;
  world.ForEach<T>([&](const T& object) { count += holds(object) ? 1 : 0; });
  return count;
}

TEST_CASE_FIXTURE(Studio,
                  "a field that a release has corrupted is restored, and the others are left") {
  const int count = Scaled(3000, 30'000);
  const auto blades = Make<Blade>(count, [](Blade& blade, int i) {
    blade.damage = static_cast<std::int16_t>(i % 90);
    blade.kills = {i, 1};
    if (i % 2 == 0) blade.SetName("old");
  });
  blades[0].Edit()->twin = blades[1];
  REQUIRE(world->SaveNow({.name = "good"}).Saved());
  for (const Ref<Blade>& blade : blades) {
    const Editor<Blade> edit = blade.Edit();
    edit->damage = 999;
    edit->kills.clear();
    edit->twin = nullptr;
    edit->SetName("bad");
    edit->SetHue(5);
    edit->gem.carats = 99;
  }
  const Ref<Blade> newer = Make<Blade>(1, [](Blade& blade, int) { blade.damage = 999; })[0];
  Admin({"delete", ToString(blades[1])});
  Admin({"revert", "--action", "admin delete", "--apply"});

  const Words command = {"update", "--type", "Blade", "--restore", "damage", "--from", "good"};
  const std::string dry = Admin(command);
  CHECK_CONTAINS(dry, "would change  Blade " + ToString(blades[0]) + " \"bad\": damage 999 -> 0\n");
  CHECK_CONTAINS(dry, "1 of the objects were not there then");
  CHECK_CONTAINS(dry, detail::Concat("Dry run: ", count, " objects would be changed"));
  CHECK(blades[0]->damage == 999);
  Admin(Joined(command, {"--restore", "kills", "--restore", "name", "--restore", "twin",
                         "--restore", "gem.carats", "--apply"}));
  CHECK(newer->damage == 999);
  CHECK(CountOf<Blade>(*world, [](const Blade& blade) {
          return blade.kills.size() == 2 && blade.damage == blade.kills[0] % 90 &&
                 blade.Hue() == 5 && blade.gem.carats == 1 &&
                 blade.Name().value_or("none") == (blade.kills[0] % 2 == 0 ? "old" : "none");
        }) == count);
  CHECK(blades[0]->twin->kills.at(0) == 1);  // Under the ID that it has now.
}

TEST_CASE_FIXTURE(Studio,
                  "every sword of one kind is weakened as one act, which one revert takes back") {
  const int count = Scaled(3000, 20'000);
  const auto sabres =
      Make<Sabre>(count, [](Sabre& sabre, int i) { sabre.damage = i % 2 == 0 ? 15 : 100; });
  const Ref<Blade> other = Make<Blade>(1, [](Blade& blade, int) { blade.damage = 100; })[0];
  const Portrait before(*world);
  const Words weaken = {"update", "--type", "Sabre", "--set", "damage*=0.9", "--apply"};
  const std::string act = NumberIn(Admin(weaken));
  CHECK(std::tuple(sabres[0]->damage, sabres[1]->damage, other->damage) == std::tuple(14, 90, 100));
  const Json entries = JsonOutput({"savedump", "log", data, "--id", act});
  CHECK(std::ssize(entries) > count / 1000);
  for (const Json& entry : entries) CHECK(entry.at("act").dump() == act);
  CHECK_CONTAINS(TryAdmin(weaken).err, "add --again");
  CHECK_CONTAINS(Admin({"update", "--type", "Sabre", "--set", "damage*=0.90"}), "add --again");
  CHECK(sabres[1]->damage == 90);

  const std::string undone = NumberIn(Admin({"revert", "--id", act, "--apply"}));
  CHECK(Portrait(*world).DifferencesFrom(before) == "");
  CHECK_CONTAINS(TryAdmin({"revert", "--id", act, "--apply"}).out,
                 "reverted already, by #" + undone);
  Admin({"revert", "--id", undone, "--apply"});
  CHECK(sabres.back()->damage == 90);

  Admin({"set", ToString(sabres[7]), "damage", "3"});
  const Ran blocked = TryAdmin({"revert", "--id", act, "--apply"});
  CHECK_CONTAINS(blocked.err,
                 "nothing was reverted, since 1 of its objects cannot go back; --partly");
  CHECK(sabres.back()->damage == 90);
  CHECK_CONTAINS(
      Admin({"revert", "--id", act, "--partly", "--apply"}),
      "left          Sabre " + ToString(sabres[7]) + ": its field damage has changed since");
  CHECK(sabres[7]->damage == 3);
  CHECK(CountOf<Sabre>(*world, [](const Sabre& sabre) {
          return sabre.damage == 15 || sabre.damage == 100;
        }) == count - 1);
}

TEST_CASE_FIXTURE(Studio, "an update that does not fit even its last object changes none") {
  const auto blades =
      Make<Blade>(2500, [](Blade& blade, int i) { blade.damage = i == 2499 ? 32'000 : 1; });
  const auto pouches =
      Make<Pouch>(2500, [](Pouch& pouch, int i) { pouch.gold = i == 2499 ? 5 : 100; });
  const Ref<Knight> knight = world->Create<Knight>();
  world->SectionAt<Section>("guilds");
  const Portrait before(*world);
  const std::vector<std::pair<Words, std::string>> mistakes = {
      {{"--type", "Blade", "--set", "damage+=1000"},
       "damage of Blade " + ToString(blades.back()) + ": 33000 is not a value"},
      {{"--type", "Blade", "--set", "damage=sharp"}, "\"sharp\" is not a value of the type"},
      {{"--type", "Blade", "--set", "damage+=0.5"}, "is not a whole number"},
      {{"--type", "Blade", "--set", "damage/=2"}, "is not an assignment"},
      {{"--type", "Blade", "--set", "name*=2"}, "*= cannot change"},
      {{"--type", "Blade", "--set", "damge=1"}, "did you mean damage?"},
      {{"--type", "Blad", "--set", "damage=1"}, "did you mean Blade?"},
      {{"--type", "Item", "--set", "damage=2"}, "Pouch has no field \"damage\""},
      {{"--type", "Blade", "--set", "amount-=1"}, "an amount is at least 1"},
      {{"--type", "Blade", "--set", "parent=null"}, "the world keeps it in step"},
      {{"--type", "Blade", "--set", "twin=" + ToString(knight)}, "a link to the class Blade"},
      {{"--type", "Blade", "--set", "gem.giver=" + ToString(blades[0])},
       "a link to the class Mobile"},
      {{"--type", "Blade", "--set", "notches.0=1"}, "there is no part \"0\""},
      {{"--type", "Pouch", "--set", "gold-=50"}, "below zero"},
      {{"--type", "Pouch", "--set", "seal=4"}, "the same seal"},
      {{"--type", "Knight", "--set", "side="}, "there is no such side"},
      {{"--type", "", "--delete"}, "--type is given no value"},
      {{"--where", "", "--delete"}, "--where is given no value"},
      {{"--type", "Knight", "--delete"}, "add --delete-characters"},
      {{"--type", "Section", "--delete"}, "add --delete-characters"},
      {{"--where", "damage!=sharp", "--delete"}, "would match everything"},
      {{"--where", "gem.is_cut!=no", "--delete"}, "would match everything"},
      {{"--where", "type!=blade", "--delete"}, "did you mean Blade?"},
      {{"--type", "Blade", "--set", "kills=1"}, "a list that a loop writes"},
      {{"--type", "Blade", "--set", "kills.0=1"}, "there is no part"},
      {{"--type", "Blade", "--set", "props.=null"}, "a dot with no name after it"},
      {{"--delete"}, "say which objects"},
      {{"--type", "Blade"}, "say what to do"},
      {{"--type", "Blade", "--restore", "damage"}, "needs --from"}};
  for (const auto& [words, cause] : mistakes) {
    const Ran ran = TryAdmin(Joined(Joined({"update"}, words), {"--apply"}));
    CHECK(ran.status != 0);
    CHECK_CONTAINS(ran.err, cause);
  }
  CHECK(Portrait(*world).DifferencesFrom(before) == "");
}

TEST_CASE_FIXTURE(Studio, "paths reach into structs, maps and lists, to find and to change") {
  const Ref<Knight> knight = world->Create<Knight>();
  const auto blades = Make<Blade>(2, [](Blade& blade, int i) {
    blade.gem.is_cut = true;
    blade.notches = {1, 2, 3};
    if (i == 0) blade.runes = {{"fire", 10}, {"ice", 1}};
  });
  world->MoveTo(blades[0], 0, {5, 6, 7});
  REQUIRE(world->SaveNow({.name = "before"}).Saved());
  Admin({"update",
         "--where",
         "runes.fire>5",
         "--set",
         "runes.fire*=1.25",
         "--set",
         "runes.wind+=2",
         "--set",
         "notches.1 -= 5",
         "--set",
         "gem.carats=9",
         "--set",
         "gem.giver=" + ToString(knight),
         "--set",
         "weight*=0.1",
         "--set",
         "delay+=2s",
         "--set",
         "location.x+=100",
         "--set",
         "name='of Ann'",
         "--apply"});
  CHECK((blades[0]->runes == std::map<std::string, int>{{"fire", 13}, {"ice", 1}, {"wind", 2}}));
  CHECK(blades[0]->notches == std::vector{1, -3, 3});
  CHECK((blades[0]->gem.is_cut && blades[0]->gem.carats == 9 && blades[0]->gem.giver == knight));
  CHECK((blades[0]->weight == 0.1F && blades[0]->delay == std::chrono::seconds(3)));
  CHECK((blades[0]->Name() == "of Ann" && world->Near(0, {105, 6, 0}, 1).size() == 1));
  CHECK(blades[1]->gem.carats == 1);

  Admin({"update", "--name", "ann", "--restore", "runes.fire", "--restore", "gem.carats", "--from",
         "before", "--apply"});
  CHECK((blades[0]->runes.at("fire") == 10 && blades[0]->runes.at("wind") == 2));
  CHECK((blades[0]->gem.carats == 1 && blades[0]->gem.giver == knight));
  CHECK(Admin({"set", ToString(blades[1]), "gem.carats", "4"}) ==
        "set gem.carats of Blade " + ToString(blades[1]) + ": 1 -> 4\n");
}

TEST_CASE_FIXTURE(Studio,
                  "a large deletion says what it burns, and comes back with all its links") {
  const auto pouches = Make<Pouch>(1500, [](Pouch& pouch, int) { pouch.gold = 2; });
  const auto blades = Make<Blade>(3000, [](Blade&, int) {});
  const Ref<Item> chest = world->Create<Container>();
  const Ref<Blade> stays = world->Create<Sabre>();
  stays.Edit()->SetHue(1);
  chest.Edit()->SetHue(1);
  stays.Edit()->twin = blades[10];
  for (std::size_t i = 0; i < blades.size(); ++i) {
    blades[i].Edit()->twin = blades[blades.size() - 1 - i];
    REQUIRE(world->PutIn(blades[i], chest) == Outcome::kDone);
  }
  REQUIRE(world->PutIn(pouches.back(), pouches.front()) == Outcome::kDone);
  REQUIRE(world->PutIn(pouches[1], pouches[1400]) == Outcome::kDone);
  REQUIRE(world->SaveNow().Saved());
  const auto holdings = [&] {
    std::multiset<std::size_t> sizes;
    world->ForEach<Item>([&](const Item& item) { sizes.insert(item.Children().size()); });
    return sizes;
  };
  const std::multiset<std::size_t> held = holdings();

  const Words command = {"update", "--type", "Item", "--where", "hue=0", "--delete"};
  CHECK_CONTAINS(Admin(command), "would burn    3000 gold\n");
  const std::string act = NumberIn(Admin(Joined(command, {"--apply"})));
  CHECK((Gold() == 0 && world->Count(EntityKind::kItem) == 2));
  const std::string undone = NumberIn(Admin({"revert", "--id", act, "--apply"}));
  CHECK(Gold() == 3000);
  CHECK(holdings() == held);
  CHECK(CountOf<Blade>(*world, [&](const Blade& blade) {
          return blade.twin && blade.twin->twin.Id() == blade.Id() && blade.Parent() == chest;
        }) == 3000);
  CHECK(stays->twin);
  Admin({"revert", "--id", undone, "--apply"});
  CHECK((Gold() == 0 && world->Count(EntityKind::kItem) == 2));
}

TEST_CASE_FIXTURE(Studio, "a partial revert of an act burns only what it takes back") {
  const auto pouches =
      Make<Pouch>(2000, [](Pouch& pouch, int i) { pouch.gold = i % 2 == 0 ? 0 : 60; });
  const std::string output = Admin({"update", "--type", "Pouch", "--set", "gold=50", "--apply"});
  CHECK_CONTAINS(output, "minted        40000 gold\n");
  world->Transact({.action = "spend"}, [&] {
    pouches[0].Edit()->gold -= 45;
    world->Burn("gold", 45);
  });
  Admin({"revert", "--id", NumberIn(output), "--partly", "--apply"});
  CHECK((pouches[0]->gold == 5 && pouches[1]->gold == 60 && pouches[2]->gold == 0));
  CHECK(Gold() == 60'005);
}

TEST_CASE_FIXTURE(Studio,
                  "an update goes on after any number of kills, and changes no object twice") {
  constexpr int kCount = 6000;
  Make<Blade>(kCount, [](Blade& blade, int) { blade.damage = 1; });
  REQUIRE(world->SaveNow().Saved());
  const Words command = {"update", "--type", "Blade",     "--where",
                         "hue=0",  "--set",  "damage+=1", "--apply"};
  const auto with_damage = [&](int damage) {
    return CountOf<Blade>(*world, [&](const Blade& blade) { return blade.damage == damage; });
  };
  for (int kill = 0; kill < 4; ++kill) {
    const std::int64_t done = with_damage(2);
    Process admin = StartAdmin(command);
    PlayDuring(admin, [&] { return with_damage(2) == done; });
    if (kill != 1) REQUIRE(world->SaveNow().Saved());
    Start();
    CHECK(admin.Wait().status == 1);
    REQUIRE(with_damage(1) > 0);
  }
  Ref<Blade> dyed;
  world->ForEach<Blade>([&](const Blade& blade) { dyed = RefTo(blade); });
  dyed.Edit()->SetHue(9);
  Make<Blade>(1, [](Blade& blade, int) { blade.damage = 50; });

  const std::string output = Admin(command);
  CHECK_CONTAINS(output, "This goes on with the update #");
  CHECK_CONTAINS(output, "1 more have gone or no longer match");
  CHECK(std::tuple(with_damage(2), dyed->damage, with_damage(50)) == std::tuple(kCount - 1, 1, 1));
  Start();
  CHECK_CONTAINS(TryAdmin(command).err, "add --again");

  const Words revert = {"revert", "--id", NumberIn(output), "--apply"};
  {
    Process admin = StartAdmin(revert);
    PlayDuring(admin, [&] { return with_damage(1) == 1; });
    REQUIRE(world->SaveNow().Saved());
    Start();
  }
  const std::string undone = NumberIn(Admin(revert));
  CHECK(with_damage(1) == kCount);
  Admin({"revert", "--id", undone, "--apply"});
  CHECK(with_damage(2) == kCount - 1);
}

struct HalfDone : Studio {
  HalfDone() {
    Make<Pouch>(kCount, [](Pouch& pouch, int) { pouch.gold = 100; });
    REQUIRE(world->SaveNow().Saved());
    Process admin = StartAdmin(command);
    PlayDuring(admin, [&] { return WithGold(50) <= 1000; });
    REQUIRE(world->SaveNow().Saved());
    Start();
    world->ForEach<Pouch>([&](const Pouch& pouch) { pouches.push_back(RefTo(pouch)); });
    REQUIRE(pouches.back()->gold == 100);
  }

  [[nodiscard]] std::int64_t WithGold(int gold) const {
    return CountOf<Pouch>(*world, [&](const Pouch& pouch) { return pouch.gold == gold; });
  }

  static constexpr int kCount = 5000;
  const Words command = {"update", "--type", "Pouch", "--set", "gold-=50", "--apply"};
  std::vector<Ref<Pouch>> pouches;
};

TEST_CASE_FIXTURE(HalfDone,
                  "an object that no longer fits does not hold up the rest of an update") {
  world->Transact({.action = "spend"}, [&] {
    pouches.back().Edit()->gold = 10;
    world->Burn("gold", 90);
  });
  const std::int64_t to_do = WithGold(100);
  CHECK_CONTAINS(Admin({"status"}), "was cut short after");
  CHECK_CONTAINS(TryAdmin(Joined(command, {"--where", "gold>=50"})).err, "was cut short after");
  const std::string output = Admin(command);
  CHECK_CONTAINS(output, "1 could not be changed");
  CHECK_CONTAINS(output, detail::Concat("burned        ", 50 * to_do, " gold\n"));
  CHECK((WithGold(50) == kCount - 1 && pouches.back()->gold == 10));
}

TEST_CASE_FIXTURE(HalfDone, "the revert of one batch does not let an update be done twice") {
  Admin({"revert", "--object", ToString(pouches.front()), "--action", "admin update", "--apply"});
  REQUIRE((pouches.front()->gold == 100 && WithGold(50) > 0));
  CHECK_CONTAINS(TryAdmin(command).err, "add --again");
  CHECK(WithGold(0) == 0);
}

TEST_CASE_FIXTURE(Studio, "the revert of an act stops at what the game changes meanwhile") {
  const auto blades = Make<Blade>(5000, [](Blade&, int) {});
  const std::string act =
      NumberIn(Admin({"update", "--type", "Blade", "--set", "damage=7", "--apply"}));
  Process admin = StartAdmin({"revert", "--id", act, "--apply"});
  PlayDuring(admin, [&] { return blades.back()->damage == 7; });
  blades.front().Edit()->damage = 8;
  PlayDuring(admin);
  CHECK_CONTAINS(admin.Wait().err, "With --partly");
  CHECK(blades[1]->damage == 7);
  Admin({"revert", "--id", act, "--partly", "--apply"});
  CHECK((blades[0]->damage == 8 && blades[1]->damage == 0));
}

TEST_CASE("the stock server updates too, and so does its program on a stopped world") {
  const TempDir dir;
  std::optional<RunningServer> server(std::in_place, dir / "data");
  Client ann(server->port);
  const std::string self = IdOn(ann.Ask("register ann pw"), "ok");
  const auto count_of_hue = [&](const std::string& hue) {
    return JsonOutput({"savedump", "find", dir / "data", "--owner", self, "--where", "hue=" + hue})
        .size();
  };
  const std::size_t held = count_of_hue("0");
  server->Admin({"update", "--owner", self, "--set", "hue=33", "--apply"});
  CHECK((held > 1 && count_of_hue("33") == held));
  CHECK_CONTAINS(server->TryAdmin({"update", "--type", "Player", "--delete", "--apply"}).err,
                 "--delete-characters");
  CHECK_CONTAINS(server->TryAdmin({"update", "--type", "Account", "--set", "password_hash=x"}).err,
                 "reset-password");
  const std::string deleted =
      server->Admin({"update", "--type", "Player", "--delete", "--delete-characters", "--apply"});
  CHECK(ann.Reply() == "");
  server->Admin({"revert", "--id", NumberIn(deleted), "--apply"});
  server->Stop();

  const Words offline = {"shardkeep", "admin", "--data", dir / "data", "--offline"};
  const Words command = Joined(offline, {"update", "--where", "hue=33", "--set", "hue+=1"});
  const std::string files = Fingerprint(dir / "data");
  CHECK_CONTAINS(Output(command), "hue 33 -> 34");
  CHECK(Fingerprint(dir / "data") == files);
  const std::string act = NumberIn(Output(Joined(command, {"--apply"})));
  const Words find = {"savedump", "find", dir / "data", "--where", "hue=34"};
  CHECK(JsonOutput(find).size() == held);
  Output(Joined(offline, {"revert", "--id", act, "--apply"}));
  CHECK(JsonOutput(find).empty());
}

}  // namespace
}  // namespace shardkeep::test
