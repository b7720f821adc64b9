#include <future>

#include "cluster/exchange/three_worlds.h"

namespace shardkeep::test {
namespace {

// Ann goes to b and on to c, and c refuses Bob. Returns how many steps that took.
int Travel(Mishap mishap, int step) {
  ThreeWorlds worlds(static_cast<unsigned>(step));
  worlds.around.mishap = mishap;
  worlds.around.mishap_at = step;
  worlds.c.unwelcome = {"bob"};
  worlds.a.Send("ann", "b");
  worlds.a.Send("bob", "c");
  worlds.Rounds(4);
  const bool has_gone_on = worlds.b.Send("ann", "c");
  worlds.Settle();
  worlds.RequireEachOnceAndWhole();
  REQUIRE(worlds.WorldsOf("bob") == "a");
  if (mishap == Mishap::kNone) REQUIRE((has_gone_on && worlds.WorldsOf("ann") == "c"));
  return worlds.around.steps;
}

void TravelWithAtEveryStep(Mishap mishap) {
  const int steps = Travel(Mishap::kNone, 0);
  REQUIRE(steps > 100);
  for (int step = 1; step <= steps; ++step) {
    CAPTURE(step);
    Travel(mishap, step);
  }
}

TEST_CASE("a kill at any step leaves each traveller in one world") {
  TravelWithAtEveryStep(Mishap::kKill);
}
TEST_CASE("a power cut at any step leaves each traveller in one world") {
  TravelWithAtEveryStep(Mishap::kPowerCut);
}
TEST_CASE("an outage of the exchange at any step leaves each traveller in one world") {
  TravelWithAtEveryStep(Mishap::kOutage);
}

// Mail is repeated and lost, or a world goes back to any snapshot that it keeps, or any backup
// that is younger than kKeep.
class Misfortunes {
 public:
  explicit Misfortunes(ThreeWorlds& worlds) : worlds_(worlds), around_(worlds.around) {
    for (Site* site : worlds.sites) BackUp(*site);
  }

  void Strike(Site& site) {
    const auto choice = around_.random() % 24;
    if (choice < 4 && !around_.all_mail.empty()) {
      const auto [name, bytes] = Any(around_.all_mail);
      choice < 3 ? static_cast<void>(around_.store->Create(name, bytes))
                 : around_.store->Remove(name);
    } else if (choice == 4) {
      site.Start(detail::Concat(Any(site.snapshots)));
    } else if (choice == 5) {
      BackUp(site);
    } else if (choice == 6) {
      std::erase_if(backups_[&site], [&](const Backup& old) { return site.age - old.at >= kKeep; });
      if (!backups_[&site].empty()) site.StartOn(Any(backups_[&site]).files);
    } else if (choice == 7) {
      site.unwelcome = {Any(ThreeWorlds::kHeroes), Any(ThreeWorlds::kHeroes)};
    } else if (around_.steps >= around_.mishap_at) {
      around_.mishap = static_cast<Mishap>(around_.random() % 4);
      around_.mishap_at = around_.steps + 1 + static_cast<int>(around_.random() % 60);
    }
    worlds_.RequireNobodyTwice();
  }

  template <class List>
  const typename List::value_type& Any(const List& list) {
    return list.at(around_.random() % list.size());
  }

 private:
  struct Backup {
    std::map<std::string, std::string> files;
    std::chrono::days at;  // When its snapshot last had the whole log, or earlier.
  };

  void BackUp(Site& site) {
    const bool is_up_to_date = site.has_caught_up && around_.length_of_round.count() != 0;
    if (is_up_to_date) site.Save();
    const std::chrono::days at = is_up_to_date ? site.age : std::chrono::days(0);
    backups_[&site].push_back({site.Files(), at});
  }

  ThreeWorlds& worlds_;
  Surroundings& around_;
  std::map<const Site*, std::vector<Backup>> backups_;
};

// Returns all that the worlds have said. If time passes, they keep only their latest snapshots.
std::string TravelThroughMisfortunes(unsigned seed, int turns, std::chrono::days length_of_round) {
  CAPTURE(seed);
  ThreeWorlds worlds(seed);
  Misfortunes misfortunes(worlds);
  worlds.around.delays_mail = true;
  worlds.around.length_of_round = length_of_round;
  for (int turn = 0; turn < turns; ++turn) {
    CAPTURE(turn);
    Site& site = *misfortunes.Any(worlds.sites);
    site.Send(misfortunes.Any(ThreeWorlds::kHeroes), misfortunes.Any(worlds.sites)->name);
    misfortunes.Strike(site);
    site.Round(turn % 5 == 0);
    if (length_of_round.count() != 0) site.KeepNewestSnapshots(8);
  }
  worlds.Settle();
  worlds.RequireEachOnceAndWhole();
  return worlds.a.said + worlds.b.said + worlds.c.said;
}

TEST_CASE("late and repeated mail, crashes and going back leave each traveller in one world") {
  std::string said;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(8, 300)); ++seed)
    said += TravelThroughMisfortunes(seed, 250, std::chrono::days(0));
  for (const char* part : {"has reached", "is back, since", "is taken away again", "arrives again"})
    CHECK_CONTAINS(said, part);
}

TEST_CASE("the same misfortunes leave each traveller in one world while the horizons move on") {
  std::string said;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(4, 100)); ++seed)
    said += TravelThroughMisfortunes(seed, 700, std::chrono::days(3));
  for (const char* part : {"a late copy of", "is taken away again", "arrives again"})
    CHECK_CONTAINS(said, part);
}

TEST_CASE_FIXTURE(ThreeWorlds, "one who is refused is again what links at home lead to") {
  const Ref<Papers> guild = a.world->SectionAt<Papers>("guild");
  guild.Edit()->hero = a.Hero("ann");
  b.world->SectionAt<Papers>("accounts/ann");
  a.Send("ann", "b");
  CHECK(!guild->hero);
  CHECK(a.office->IsReserved("accounts/ann"));
  Settle();
  CHECK_CONTAINS(a.said, "since b has refused it: the name \"accounts/ann\" is taken");
  CHECK((guild->hero && guild->hero == a.Hero("ann")));
  CHECK(!a.office->IsReserved("accounts/ann"));
}

TEST_CASE_FIXTURE(ThreeWorlds, "a damaged parcel goes home, and waits while its place is taken") {
  a.Send("ann", "b");
  for (int i = 0; i < 2; ++i) a.Round();
  auto [name, bytes] = around.all_mail.back();
  around.disk.SetFile("x/" + name, bytes.replace(100, 3, "rot"));
  const Ref<Section> squatter = a.world->SectionAt<Section>("accounts/ann");
  Rounds(6);
  CHECK_CONTAINS(b.said, "refused a parcel from a: the parcel");
  CHECK_CONTAINS(a.office->Status().oldest.at(0).trouble, "accounts/ann");
  a.world->Delete(squatter);
  a.Save();
  a.Start();
  Settle();
  RequireEachOnceAndWhole();
}

TEST_CASE_FIXTURE(ThreeWorlds, "going back also takes away what a traveller had picked up since") {
  const std::string before = detail::Concat(a.snapshots.back());
  for (const Ref<Item>& item : a.Hero("bob")->Backpack()->Children())
    REQUIRE(a.world->PutIn(item, a.Hero("ann")->Backpack()) == Outcome::kDone);
  a.world->Delete(a.Hero("ann")->Backpack()->Children().at(1));
  a.Send("ann", "b");
  Settle();
  a.Start(before);
  CHECK_ERROR(a.office->Send(a.Hero("ann"), "c"), "cannot be reached");
  Settle();
  CHECK(WorldsOf("ann") == "b");
  CHECK_CONTAINS(a.said, "1 objects had not left with it");
  CHECK_CONTAINS(a.said, "\"ann's sword\"");
  const std::vector<Ref<Item>> left = a.Hero("bob")->Backpack()->Children();
  CHECK((left.size() == 1 && left[0].As<Ducats>()));  // The sword has gone, but a stack stays.
}

TEST_CASE_FIXTURE(ThreeWorlds, "one who comes straight back is not refused for their own name") {
  a.Send("ann", "b");
  for (int i = 0; i < 2; ++i) a.Round();
  for (int i = 0; i < 3; ++i) b.Round();
  REQUIRE(b.Send("ann", "a"));
  for (int i = 0; i < 2; ++i) b.Round();
  Settle();
  CHECK(WorldsOf("ann") == "a");
}

TEST_CASE_FIXTURE(ThreeWorlds,
                  "one who is made after a restore is not taken for one who has left") {
  const std::map<std::string, std::string> backup = a.Files();
  a.StartOn(backup);
  a.AddHero("gil", 1);
  const ObjectId id = a.Hero("gil").Id();
  Settle();
  REQUIRE(a.Send("gil", "b"));
  Settle();

  a.StartOn(backup);
  a.AddHero("hal", 1);
  REQUIRE((a.Hero("hal").Id() == id));
  a.Save();
  a.Start();  // It has still not read its log.
  Settle();
  CHECK(WorldsOf("hal") + WorldsOf("gil") == "ab");
}

TEST_CASE_FIXTURE(ThreeWorlds, "a name belongs to one world, and a damaged log stops all travel") {
  Site impostor("a", around);
  impostor.Round();
  CHECK_CONTAINS(impostor.office->Status().error, "the name a belongs to another world");
  CHECK_ERROR(a.office->Send(a.Hero("ann"), "d"), "there is no world \"d\"; there is b, c");

  const std::string before = detail::Concat(a.snapshots.back());
  a.Send("ann", "b");
  Settle();
  const std::string entry = "x/log/a." + detail::ToString(detail::WorldIdOf(*a.world)) + "/1";
  around.disk.SetFile(entry, "rot");
  a.Start(before);
  a.Round();
  CHECK_CONTAINS(a.office->Status().error, "Put a good copy there");
  CHECK(!a.has_caught_up);
  around.disk.Remove(entry);
  a.Round();
  CHECK_CONTAINS(a.office->Status().error, "lacks the entries from 1 to 1");
  around.disk.SetFile(entry, "");
  a.Round();
  CHECK(a.has_caught_up);
}

TEST_CASE("of many writers of one name in a directory, one wins, and its bytes stay") {
  const TempDir dir;
  const auto store = detail::ExchangeStore::InDirectory(FileSystem::Real(), dir / "");
  for (int round = 0; round < 20; ++round) {
    const std::string name = "log/" + std::to_string(round);
    std::vector<std::future<bool>> writers;
    for (const char* bytes : {"0", "1", "2", "3"})
      writers.push_back(
          std::async(std::launch::async, [&, bytes] { return store->Create(name, bytes); }));
    std::string winners;
    for (std::size_t i = 0; i < writers.size(); ++i)
      winners += writers[i].get() ? std::to_string(i) : "";
    REQUIRE(store->Get(name) == winners);
  }
  CHECK(FileSystem::Real().List(dir / "log").size() == 20);
}

}  // namespace
}  // namespace shardkeep::test
