// The rules of the ledger and of a revert, one case each.
#include "engine/ledger_notes.h"
#include "history/ledger_world.h"
#include "world/saved_world.h"
#include "world/transactions/undo_fixtures.h"

namespace shardkeep::test {

struct Strongbox : Item {
  SHARDKEEP_PERSISTENT(Strongbox, "Strongbox");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.WriteSecret(combination);
    w.WriteSecret(hiding_place);
  }
  std::string combination;
  std::pair<Ref<Item>, int> hiding_place{nullptr, 7};
};

struct Loaf : Item {
  SHARDKEEP_PERSISTENT(Loaf, "Loaf");
  void OnTimer(std::string_view /*name*/) override { GetWorld().Delete(RefTo(*this)); }
};

namespace {

struct Market : SavedWorld {
  Market() {
    world->Conserve<Coin>("coins", [](const Coin& coin) { return coin.Amount(); });
  }

  void Do(std::string_view action, const std::function<void()>& body) const {
    world->Transact({.action = action}, body);
  }

  template <class T>
  [[nodiscard]] Ref<T> Make() const {
    return world->Transact({.action = "make"}, [&]() -> Ref<T> { return world->Create<T>(); });
  }

  [[nodiscard]] Ref<Coin> Pile(int amount) const {
    return world->Transact({.action = "mint"}, [&]() -> Ref<Coin> {
      const Editor<Coin> coin = world->Create<Coin>();
      coin->SetAmount(amount);
      world->Mint("coins", amount);
      return coin;
    });
  }

  void Pay(std::string_view action, Ref<Coin> from, Ref<Coin> to, int amount) const {
    Do(action, [&] {
      from.Edit()->SetAmount(from->Amount() - amount);
      to.Edit()->SetAmount(to->Amount() + amount);
    });
  }

  void Put(std::string_view action, Ref<Item> item, Ref<Item> container) const {
    Do(action, [&] { REQUIRE(world->PutIn(item, container) == Outcome::kDone); });
  }

  std::string Undo(const std::string& action, bool cascades = false) {
    return Revert(*world, disk, {.action = action},
                  cascades ? WhenBlocked::kCascade : WhenBlocked::kLeave);
  }

  std::string Actions() {
    REQUIRE(world->SaveNow().Saved());
    return ActionsOf(LedgerIn(disk));
  }
};

TEST_CASE_FIXTURE(Market, "a partial revert leaves what is stopped, with what is tied to that") {
  const Ref<Item> from = Make<Container>();
  const Ref<Item> to = Make<Container>();
  const Ref<Item> elsewhere = Make<Container>();
  const std::array items = {Make<Item>(), Make<Item>(), Make<Item>()};
  const std::array piles = {Pile(10), Pile(10), Pile(10)};
  for (const Ref<Item>& item : items) Put("stock", item, from);
  Do("sweep", [&] {
    for (const Ref<Item>& item : items) Put("inner", item, to);
    Pay("inner", piles[0], piles[1], 8);
  });
  Put("take", items[1], elsewhere);
  Pay("spend", piles[1], piles[2], 15);
  CHECK_CONTAINS(Undo("sweep"), "--partly takes back the rest");

  const std::string report =
      Revert(*world, disk, {.action = "sweep"}, WhenBlocked::kTakeBackPartly);
  CHECK_CONTAINS(report, "(but for 3 of its objects)");
  CHECK_CONTAINS(report, "its field parent has changed since; see #");
  CHECK((items[0]->Parent() == from && items[1]->Parent() == elsewhere &&
         items[2]->Parent() == from));
  CHECK((from->Children().size() == 2 && to->Children().empty()));
  CHECK(piles[0]->Amount() == 2);  // It would have got back what the other could not give.
  CHECK_CONTAINS(Revert(*world, disk, {.action = "sweep"}, WhenBlocked::kTakeBackPartly),
                 "reverted already");
}

TEST_CASE_FIXTURE(Market, "the ledger takes comings, goings, moves of items and of amounts") {
  const Ref<Mobile> walker = Make<Mobile>();
  const Ref<Coin> a = Pile(10);
  const Ref<Coin> b = Pile(10);
  const auto play = [&] {
    Do("walk", [&] { world->MoveTo(walker, 0, {walker->Location().x + 1, 1, 0}); });
    Do("dye", [&] { a.Edit()->SetHue(a->Hue() + 1); });
    Do("drop", [&] { world->MoveTo(a, 0, walker->Location()); });
    Pay("pay", a, b, 1);
    CHECK_THROWS(Do("dupe", [&] { a.Edit()->SetAmount(99); }));
    Do("look", [] {});
  };
  play();
  CHECK(Actions() == "make mint mint drop pay");

  world->SetLedgerFilter([](const TransactionInfo& info, bool by_default) {
    return info.action == "dye" || (by_default && info.action != "drop");
  });
  play();
  CHECK(Actions() == "make mint mint drop pay dye pay");

  world->SetLedgerFilter([&](const TransactionInfo&, bool) {
    b.Edit()->SetAmount(99);
    return true;
  });
  CHECK_ERROR(Pay("pay", a, b, 1), "the ledger's filter");
  CHECK(b->Amount() == 12);
}

TEST_CASE_FIXTURE(Market, "an amount goes back by its difference, and never below zero") {
  const Ref<Coin> victim = Pile(100);
  const Ref<Coin> thief = Pile(5);
  const Ref<Coin> fence = Pile(1);
  Pay("steal", victim, thief, 60);
  Pay("spend", victim, fence, 10);
  Pay("tip", thief, fence, 2);

  SUBCASE("while there is enough") {
    CHECK_CONTAINS(Undo("steal"), "Reverted 1 transaction.");
    CHECK(std::tuple(victim->Amount(), thief->Amount(), fence->Amount()) == std::tuple(90, 3, 13));
    CHECK_CONTAINS(Undo("steal"), "(reverted already, by #7)");
    CHECK(victim->Amount() == 90);
  }
  SUBCASE("a cascade takes only as much as is short") {
    Pay("launder", thief, fence, 50);
    CHECK_CONTAINS(Undo("steal"),
                   "its amount is 13, which is less than the 60 to take back; see #7");
    CHECK(victim->Amount() == 30);
    CHECK_CONTAINS(Undo("steal", true), "Reverted 2 transactions.");
    CHECK(std::tuple(victim->Amount(), thief->Amount(), fence->Amount()) == std::tuple(90, 3, 13));
  }
}

TEST_CASE_FIXTURE(Market, "a revert never puts a bag inside itself, or an item in what is gone") {
  const Ref<Container> outer = Make<Container>();
  const Ref<Container> inner = Make<Container>();
  Put("pack", inner, outer);
  Do("unpack", [&] { world->MoveTo(inner, 0, {}); });

  SUBCASE("inside itself") {
    Put("swap", outer, inner);
    CHECK_CONTAINS(Undo("unpack"), "has been put inside");
  }
  SUBCASE("gone") {
    Do("burn", [&] { world->Delete(outer); });
    CHECK_CONTAINS(Undo("unpack"), "this Container has been deleted since; see #5");
  }
  CHECK(!inner->Parent().IsSet());
  CHECK_CONTAINS(Undo("unpack", true), "Reverted 2 transactions.");
  CHECK((inner->Parent().Id() == detail::LatestIdOf(*world, outer.Id())));
}

TEST_CASE_FIXTURE(Market, "links to a deleted object lead to it again once it is back") {
  const Ref<Mobile> member = Make<Mobile>();
  const Ref<Club> club = world->SectionAt<Club>("club");
  club.Edit()->members.emplace_back(member);
  Do("delete", [&] { world->Delete(member); });
  Undo("delete");
  CHECK(!member);
  CHECK(club->members.at(0).As<Mobile>());
}

TEST_CASE_FIXTURE(Market, "the outline of a state chart outlives a revert of its first use") {
  const Ref<Sentry> first = Make<Sentry>();
  world->Create<Sentry>();
  Undo("make");
  CHECK(!first);
  CHECK(world->FindSection("charts/sentry"));
}

TEST_CASE_FIXTURE(Market, "two plans for one deletion bring its object back only once") {
  const Ref<Item> sword = Make<Item>();
  Do("delete", [&] { world->Delete(sword); });
  detail::RevertPlan late = Plan(*world, disk, {.action = "delete"});
  Undo("delete");
  CHECK(!Apply(*world, late));
  CHECK(world->Count(EntityKind::kItem) == 1);
}

TEST_CASE_FIXTURE(Market, "a serial that two objects have had is refused without its generation") {
  const Ref<Item> first = Make<Item>();
  Do("delete", [&] { world->Delete(first); });
  const Serial serial = first.Id().serial;
  Do("make", [&] { world->CreateAt<Item>(serial); });
  CHECK_ERROR(Revert(*world, disk, {.object = ToString(serial)}),
              "give the whole ID: 0x40000000:1 or 0x40000000:2");
  CHECK(LedgerIn(disk, "data", {.object = detail::Concat(first.Id())}).size() == 2);
}

TEST_CASE_FIXTURE(Market, "the ledger has a secret only to bring a deleted object back with it") {
  world->SetLedgerFilter([](const TransactionInfo&, bool) { return true; });
  const auto combination = [&] {
    std::string found = "no box";
    world->ForEach<Strongbox>([&](const Strongbox& box) { found = box.combination; });
    return found;
  };
  const auto delete_boxes = [&] {
    world->ForEach<Strongbox>([&](const Strongbox& box) { world->Delete(RefTo(box)); });
  };
  const Ref<Strongbox> box = Make<Strongbox>();
  Do("lock", [&] { box.Edit()->combination = "open sesame"; });
  CHECK_CONTAINS(Undo("lock"), "its combination is secret");
  Do("delete", delete_boxes);
  Undo("delete");
  CHECK(combination() == "open sesame");

  Do("erase", [&] {
    detail::ForgetSecretsOfDeleted(*world);
    delete_boxes();
  });
  CHECK_CONTAINS(Undo("erase"), "with --blank-secrets it comes back empty");
  CHECK(combination() == "no box");
  std::vector<std::string> actions_with_it;
  for (const detail::LedgerEntry& entry : LedgerIn(disk)) {
    for (const detail::CellChange& cell : entry.changes.at(0).cells) {
      if ((cell.before.bytes + cell.after.bytes).find("sesame") == std::string::npos) continue;
      CHECK(cell.before.is_secret);
      actions_with_it.push_back(entry.action);
    }
  }
  CHECK(actions_with_it == std::vector<std::string>{"delete"});

  detail::StoreReader store(disk, "data");
  detail::RevertRequest request{{.action = "erase"}, WhenBlocked::kLeave, true};
  request.blanks_secrets = true;
  detail::RevertPlan plan = PlanRevert(*world, store, store.Select(""), request);
  REQUIRE(Apply(*world, plan));
  CHECK(combination() == "");
  world->ForEach<Strongbox>([](const Strongbox& back) { CHECK(back.hiding_place.second == 0); });
}

TEST_CASE_FIXTURE(Market, "what a revert brings back has time left on its timers") {
  using namespace std::chrono_literals;
  const Ref<Loaf> loaf = Make<Loaf>();
  const Ref<Loaf> picked = Make<Loaf>();
  const Ref<Mobile> guard = Make<Mobile>();
  Do("bake", [&] {
    for (const Ref<Loaf>& one : {loaf, picked}) one.Edit()->StartTimer("decay", 2s);
    loaf.Edit()->StartTimer("fossilize", 1000h);
    guard.Edit()->StartTimer("think", 3s);
  });
  Do("pick up", [&] {
    picked.Edit()->StopTimer("decay");
    world->Delete(guard);
  });
  world->EndTick(1min);
  world->RunTimers();
  REQUIRE(!loaf);
  Undo("timer");
  Undo("pick up");
  CHECK(picked->TimeLeft("decay") == 1h);
  const Ref<Loaf> back = world->Find<Loaf>(detail::LatestIdOf(*world, loaf.Id()));
  CHECK(back->TimeLeft("decay") == 1h);
  CHECK(back->TimeLeft("fossilize") == 1000h - 1min);
  CHECK(world->Find<Mobile>(detail::LatestIdOf(*world, guard.Id()))->TimeLeft("think") < 1min);
  world->RunTimers();
  CHECK((back && picked));
}

TEST_CASE_FIXTURE(Market, "a payment from an unsaved object cannot be reverted into a dupe") {
  const Ref<Coin> saved = Pile(10);
  const Ref<Coin> unsaved = world->CreateUnsaved<Coin>();
  unsaved.Edit()->SetAmount(4);
  Do("conjure", [&] {
    unsaved.Edit()->SetAmount(0);
    saved.Edit()->SetAmount(14);
  });
  CHECK_CONTAINS(Undo("conjure"), "what the ledger cannot hold");
  CHECK(saved->Amount() == 14);
}

}  // namespace
}  // namespace shardkeep::test
