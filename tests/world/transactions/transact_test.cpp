// Transact, its callbacks, and conserved totals, case by case.
#include "world/saved_world.h"
#include "world/timer_control.h"
#include "world/transactions/purse.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

struct Cheque : Entity {
  SHARDKEEP_PERSISTENT(Cheque, "Cheque");
  void Serialize(GenericWriter& w) const override { w.Write(worth); }
  int worth = 0;
};

struct SilkPurse : Purse {
  SHARDKEEP_PERSISTENT(SilkPurse, "SilkPurse");
  void Serialize(GenericWriter& w) const override {
    Purse::Serialize(w);
    w.Write(colour);
  }
  mutable std::string hooks;
  int colour = 0;

 private:
  void AfterUndo() const { hooks += "silk "; }
};

struct LinedPurse : SilkPurse {
  SHARDKEEP_PERSISTENT(LinedPurse, "LinedPurse");
};

struct GiltPurse : LinedPurse {
  SHARDKEEP_PERSISTENT(GiltPurse, "GiltPurse");
  void AfterUndo() { hooks += "gilt"; }
};

struct Alarm : Item {
  SHARDKEEP_PERSISTENT(Alarm, "Alarm");
  void OnTimer(std::string_view name) override {
    SetHue(Hue() + 1);
    if (name == "bad") throw Error("a bug");
  }
};

void ConserveGold(Database& world) {
  world.Conserve<Purse>("gold", [](const Purse& purse) { return purse.gold; });
}

TEST_CASE("Transact returns what its body returns, of any kind") {
  Database world;
  int number = 0;
  CHECK(*world.Transact({}, [] { return std::make_unique<int>(4); }) == 4);
  CHECK(&world.Transact({}, [&]() -> int& { return number; }) == &number);
  const Ref<Purse> purse = world.Transact({}, [&] { return world.Create<Purse>(5); });
  CHECK(purse->gold == 5);
  CHECK_THROWS_AS(world.Transact({}, [] { throw 7; }), int);
  world.EndTick();
}

TEST_CASE(
    "an Editor that is older than a transaction is undone too, in whatever order Editors end") {
  Database world;
  auto first = std::make_unique<Editor<Purse>>(*world.Create<Purse>(1));
  const Editor<Purse> second = world.Create<Purse>(2);
  first.reset();
  DoAndUndo(world, [&] { second->gold = 3; });
  CHECK(second->gold == 2);
}

TEST_CASE("AfterUndo runs once for each class that declares one, the base's first") {
  Database world;
  const Ref<GiltPurse> purse = world.Create<GiltPurse>();
  DoAndUndo(world, [&] { purse.Edit()->colour = 1; });
  CHECK(purse->hooks == "silk gilt");
}

TEST_CASE("a dormant object is undone, and keeps the layers that this build lacks") {
  SimulatedDisk disk;
  {
    Database world;
    world.Open(OnDisk(disk));
    world.Create<SilkPurse>()->colour = 9;
    REQUIRE(world.Close().Saved());
  }
  {
    const Registry older = Registry::Of<Purse>();
    Database world(older);
    world.Open(OnDisk(disk));
    const Ref<Purse> purse = world.Find<Purse>(FirstSerial(EntityKind::kItem));
    DoAndUndo(world, [&] {
      purse.Edit()->gold = 4;
      world.Delete(purse);
    });
    CHECK((purse->IsDormant() && purse->gold == 0));
    REQUIRE(world.Close().Saved());
  }
  Database world;
  world.Open(OnDisk(disk));
  CHECK(world.Find<SilkPurse>(FirstSerial(EntityKind::kItem))->colour == 9);
}

TEST_CASE("no snapshot can be taken inside a transaction") {
  SimulatedDisk disk;
  Database world;
  world.Open(OnDisk(disk));
  const Ref<Purse> purse = world.Create<Purse>(1);
  const std::vector<std::function<void()>> calls = {
      [&] { return world.SaveNow(); }, [&] { world.EndTick(); }, [&] { return world.Close(); }};
  for (const std::function<void()>& call : calls) {
    CHECK_ERROR(world.Transact({.action = "buy"},
                               [&] {
                                 purse.Edit()->gold = 2;
                                 call();
                               }),
                "inside the transaction buy");
  }
  CHECK(purse->gold == 1);
  CHECK(world.Status().snapshots == 0);
}

TEST_CASE("a transaction neither leaves nor touches an object that cannot be saved") {
  SimulatedDisk disk;
  Database world;
  world.Open(OnDisk(disk));
  const Ref<Purse> purse = world.Create<Purse>();
  ConserveGold(world);
  CHECK_ERROR(world.Transact({}, [&] { purse.Edit()->note = "cursed"; }),
              "cannot save Purse 0x40000000:1");
  CHECK(purse->note != "cursed");
  purse.Edit()->note = "cursed";
  CHECK_ERROR(world.Transact({}, [&] { purse.Edit()->note = "half done"; }),
              "cannot keep a copy, for an undo, of Purse 0x40000000:1");
  CHECK(purse->note == "cursed");
  purse.Edit()->note = "mended";
  purse.Edit()->gold = 5;
  CHECK(world.Totals().at(0).total == 5);
  CHECK(world.Close().Saved());
}

TEST_CASE("after a failed undo nothing is saved") {
  SimulatedDisk disk;
  struct Brittle : Database {
    void OnDetaching(const Entity& /*entity*/) override { throw Error("its index is broken"); }
  } world;
  world.Open(OnDisk(disk));
  const Ref<Purse> purse = world.Create<Purse>();
  REQUIRE(world.SaveNow().Saved());
  const auto swallow_a_failure = [&] {
    CHECK_ERROR(world.Transact({.action = "half"},
                               [&] {
                                 purse.Edit()->note = "half done";
                                 throw Error("a bug");
                               }),
                "half failed, and could not be undone: its index is broken");
  };
  CHECK_ERROR(world.Transact({}, swallow_a_failure), "it is saved no more");
  CHECK_ERROR(world.Close(), "it is saved no more");
  CHECK(world.Status().snapshots == 1);
}

TEST_CASE("an index hook that changes the world during an undo is named") {
  struct WithTombstones : Database {
    void OnDetaching(const Entity& /*entity*/) override { Create<Cheque>(); }
  } world;
  const auto create_and_fail = [&] {
    world.Create<Purse>();
    throw Error("a bug");
  };
  CHECK_ERROR(world.Transact({}, create_and_fail), "OnDetaching changes the world during an undo");
}

TEST_CASE("a callback that throws is undone alone, and the others run") {
  Database world;
  const Ref<Purse> purse = world.Create<Purse>();
  std::string order;
  const auto body = [&] {
    purse.Edit()->gold = 1;
    world.AfterCommit([&] {
      order += "b";
      purse.Edit()->gold = 2;
      throw Error("a bug");
    });
    world.AfterCommit([&] { order += "c"; });
    order += "a";
  };
  CHECK_THROWS_WITH_AS(world.Transact({.action = "buy"}, body),
                       "a callback of buy failed, after that was committed: a bug", CallbackError);
  world.AfterCommit([&] { order += "d"; });
  CHECK(order == "abcd");
  CHECK(purse->gold == 1);
}

TEST_CASE("a dupe or a loss is undone, and the error gives the difference and the objects") {
  Database world;
  const Ref<Purse> ann = world.Create<Purse>(100);
  const Ref<Purse> bob = world.Create<SilkPurse>();
  ConserveGold(world);
  world.Conserve<Cheque>("gold", [](const Cheque& cheque) { return cheque.worth; });
  const auto pay = [&](int taken, int given, int fee) {
    world.Transact({.action = "pay", .actor = ann}, [&] {
      ann.Edit()->gold -= taken;
      world.Transact({}, [&] { bob.Edit()->gold += given; });  // Only the outermost must balance.
      world.Burn("gold", fee);
      DoAndUndo(world, [&] { world.Mint("gold", 1000); });
    });
  };
  CHECK_ERROR(
      pay(10, 30, 0),
      "pay would make 20 gold that it does not mint: Purse 0x40000000:1 went from 100 to 90, "
      "SilkPurse 0x40000001:1 went from 0 to 30");
  CHECK_ERROR(pay(10, 5, 2), "pay would lose 3 gold");
  CHECK_ERROR(pay(10, 5, 10), "pay burns 5 gold that it does not destroy");
  CHECK_ERROR(world.Transact({}, [&] { world.Delete(ann); }), "would lose 100 gold");
  CHECK_ERROR(world.Transact({}, [&] { world.Mint("gold", 5); }), "no object's amount changed");
  CHECK((ann->gold == 100 && bob->gold == 0));
  pay(10, 8, 2);
  world.Transact({}, [&] {
    world.Create<Cheque>()->worth = 90;
    world.Replace<SilkPurse>(ann)->gold = 0;
  });
  const ConservedTotal gold = world.Totals().at(0);
  CHECK(gold.total == 98);
  CHECK(gold.by_action.size() == 1);
  CHECK(gold.by_action.at("pay").burned == 2);
}

TEST_CASE("totals follow loads, and changes outside any transaction") {
  SimulatedDisk disk;
  for (const std::int64_t at_start : {0, 18}) {
    Database world;
    ConserveGold(world);
    world.Open(OnDisk(disk));
    CHECK(world.Totals().at(0).total == at_start);
    const Ref<Purse> purse = world.Create<Purse>(10);
    world.EndTick();
    purse.Edit()->gold += 5;
    {
      const Editor<Purse> edit = purse.Edit();
      world.Transact({}, [] {});
      edit->gold += 3;
    }
    CHECK(world.Totals().at(0).total == at_start + 18);
    CHECK(world.Totals().at(0).by_action.at("(no transaction)").minted == 18);
    REQUIRE(world.Close().Saved());
  }
}

TEST_CASE("mistakes in declaring a total are named") {
  Database world;
  const Ref<Purse> purse = world.Create<Purse>();
  ConserveGold(world);
  CHECK_ERROR(world.Mint("glod", 1), "did you mean gold?");
  CHECK_ERROR(world.Burn("gold", -1), "cannot burn -1 gold");
  CHECK_ERROR(world.Conserve<SilkPurse>("gold", [](const Purse&) { return 1; }),
              "would count twice");
  CHECK_ERROR(world.Conserve<Purse>("nosy", [&](const Purse&) { return purse->gold; }),
              "the function given to Conserve follows a Ref");
  CHECK_ERROR(world.Transact({}, [&] { ConserveGold(world); }), "inside a transaction");
  CHECK(world.Totals().size() == 1);
}

TEST_CASE_FIXTURE(
    SavedWorld, "timers past their budget wait in order, and a held one survives undo and saving") {
  const Ref<Alarm> alarm = world->Create<Alarm>();
  alarm.Edit()->StartTimer("third", 30ms);
  alarm.Edit()->StartTimer("bad", WallTime(980ms));
  alarm.Edit()->StartTimer("first", 10ms);
  world->EndTick(40ms);
  world->SetWallClock([] { return WallTime(1s); });
  detail::TimerControl timers(*world);
  std::string fired;
  const auto run_with_no_time = [&] {
    const std::size_t held = timers.HeldCount();
    const std::int32_t hue = alarm->Hue();
    const bool has_first = alarm->TimeLeft("first").has_value();
    world->RunTimers(0ms);
    if (timers.HeldCount() > held) fired += timers.Held().at(0).name;
    if (alarm->Hue() > hue) fired += has_first ? "first" : "third";
    fired += "|";
  };
  for (int tick = 0; tick < 4; ++tick) run_with_no_time();
  CHECK(fired == "first|bad|third||");
  CHECK(alarm->Hue() == 2);

  DoAndUndo(*world, [&] { world->Delete(alarm); });
  run_with_no_time();
  REQUIRE(timers.HeldCount() == 1);
  CHECK(timers.Held().at(0).cause == "a bug");
  timers.Release(timers.Held().at(0));
  run_with_no_time();
  CHECK(fired == "first|bad|third|||bad|");
  Restart();
  CHECK(Again(alarm)->TimeLeft("bad").has_value());
}

}  // namespace
}  // namespace shardkeep::test
