// Mistakes of a game's that must lose nothing, with no option set.
#include <shardkeep/world/world.h>

#include "history/ledger_world.h"
#include "support/simulated_disk.h"

namespace shardkeep::test {

struct Rumour {
  static inline bool is_checked = false;
  static inline int reads = 0;
  Ref<Entity> subject;
};

}  // namespace shardkeep::test

template <>
struct shardkeep::Converter<shardkeep::test::Rumour> {
  static Ref<Entity> ToSaved(const test::Rumour& rumour) { return rumour.subject; }
  static test::Rumour FromSaved(Ref<Entity> subject) {
    ++test::Rumour::reads;
    return {test::Rumour::is_checked && !subject ? nullptr : subject};
  }
};

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

struct Gossip : Item {
  SHARDKEEP_PERSISTENT(Gossip, "Gossip");
  void Serialize(GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(about);
  }
  Rumour about;
};

// Its hook runs a transaction of its own, and it keeps containers that a caller may be looping
// over.
struct Pinata : Container {
  SHARDKEEP_PERSISTENT(Pinata, "Pinata");
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(sweets);
    w.Write(rumours);
    w.Write(at_first);
  }
  void OnDeleting() override {
    if (sweets == 0) return;
    GetWorld().Transact({.action = "burst"}, [&] {
      GetWorld().Create<Pinata>()->sweets = 2 * std::exchange(sweets, 0);
    });
  }
  [[nodiscard]] bool CanHold(const Item& item) const override { return item.Hue() == 0; }
  int sweets = 0;
  std::vector<Rumour> rumours;
  ChildList at_first;
};

struct Link {
  SHARDKEEP_PERSISTENT(Link, "Link");
  Link() = default;
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  virtual ~Link() = default;
  virtual void Serialize(GenericWriter& w) const { w.Write(next); }
  Owned<Link> next;
};

struct Relic : Container {
  SHARDKEEP_PERSISTENT(Relic, "Relic");
  void Serialize(GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(worth);
    w.Write(charges);
    w.Write(chain);
    w.Write(bytes);
    if (w.Flag(IsAwake())) w.Write(dreams);
  }
  [[nodiscard]] bool IsAwake() const { return is_awake; }
  void Lengthen(int links) {
    for (int i = 0; i < links; ++i) {
      Owned<Link> link = MakeOwned<Link>();
      link->next = std::move(chain);
      chain = std::move(link);
    }
  }
  void OnTimer(std::string_view name) override {
    SetHue(Hue() + 1);
    if (name == "interest") worth += 900;
    if (name == "bug") throw Error("a bug");
    if (name == "gift") GetWorld().Create<Item>();
  }
  void AfterLoad() const {
    if (Hue() != 33) return;
    Edit(*this)->SetHue(0);
    Edit(*this)->worth = worth;  // Which is no change.
    GetWorld().Create<Mobile>();
  }

  int worth = 0;
  std::unique_ptr<int> charges = std::make_unique<int>(20);
  Owned<Link> chain;
  std::vector<std::byte> bytes;
  int dreams = 0;
  SHARDKEEP_UNSAVED bool is_awake = false;
};

// A world on a simulated disk, with a clock that stands still and the notices that it has given.
struct NewAuthor {
  NewAuthor() {
    Start();
    relic = world->Create<Relic>();
    relic.Edit()->worth = 100;
  }

  // With no Close, as after a crash.
  LoadReport Start(ConserveOptions options = {}) {
    world = nullptr;
    world = std::make_unique<World>();
    world->SetWallClock([this] { return now; });
    LoadReport report = world->Open({.directory = "data",
                                     .file_system = &disk,
                                     .on_notice = [this](const auto& line) { notices += line; }});
    world->Conserve<Relic>("worth", [](const Relic& one) { return one.worth; }, options);
    relic = world->Find<Relic>(relic.Id());
    return report;
  }

  void PlayASecond() {
    bool is_saved = false;
    now += 1s;
    world->RequestSnapshot({}, [&](const SnapshotResult& result) { is_saved = result.Saved(); });
    WaitFor("a snapshot", [&] {
      world->EndTick();
      return is_saved;
    });
  }

  SimulatedDisk disk;
  WallTime now{1'700'000'000s};
  std::string notices;
  std::unique_ptr<World> world;
  Ref<Relic> relic;
};

TEST_CASE_FIXTURE(NewAuthor, "RunTimers undoes and holds a timer that throws or dupes") {
  for (const char* name : {"bug", "interest", "gift"}) relic.Edit()->StartTimer(name, 0s);
  CHECK_ERROR(world->Transact({}, [&] { world->RunTimers(); }), "inside a transaction");
  for (int tick = 0; tick < 3; ++tick) world->RunTimers(1h);
  CHECK(std::tuple(relic->Hue(), relic->worth, world->Count(EntityKind::kItem)) ==
        std::tuple(1, 100, 2U));
  CHECK_CONTAINS(notices, "undid timer bug of Relic 0x40000000:1: a bug");
  CHECK_CONTAINS(notices, "timer interest would make 900 worth");
  REQUIRE(world->Close().Saved());
  CHECK(LedgerIn(disk).back().action == "timer gift");
}

TEST_CASE_FIXTURE(NewAuthor, "no holding goes below zero, unless the game declares debts") {
  const auto pay = [&](int amount) {
    world->Transact({.action = "pay"}, [&] {
      relic.Edit()->worth -= amount;
      world->Create<Relic>()->worth = amount;
    });
  };
  CHECK_ERROR(pay(1000), "pay would take the worth of Relic 0x40000000:1 below zero");
  CHECK(relic->worth == 100);
  REQUIRE(world->Close().Saved());
  Start({.debts = true});
  pay(1000);
  REQUIRE(world->Close().Saved());
  Start();
  CHECK_ERROR(pay(1), "below zero");
  world->Transact({}, [&] {  // A debt that is there may be paid off in part.
    relic.Edit()->worth += 1;
    world->Mint("worth", 1);
  });
  CHECK(relic->worth == -899);
}

TEST_CASE_FIXTURE(NewAuthor,
                  "saved gold cannot become unsaved, and what a restart loses is burned") {
  const auto stake = [&] {
    relic.Edit()->worth -= 60;
    world->CreateUnsaved<Relic>()->worth = 60;
  };
  CHECK_ERROR(world->Transact({.action = "stake"}, stake), "would move 60 worth into unsaved");
  const Ref<Relic> loot = world->CreateUnsaved<Relic>();
  world->Transact({}, [&] {
    loot.Edit()->worth = 50;
    world->Mint("worth", 50);
  });
  world->Transact({}, [&] {  // Part of it stays behind as the rest is picked up.
    loot.Edit()->worth -= 30;
    world->CreateUnsaved<Relic>()->worth = 30;
    world->StartSaving(loot);
  });
  REQUIRE(world->Close().Saved());
  Start();
  REQUIRE(world->Close().Saved());
  CHECK(world->Totals().at(0).total == 120);
  const detail::LedgerEntry last = LedgerIn(disk).back();
  CHECK((last.action == "(restart)" && last.flows.at(0).burned == 30));
}

TEST_CASE_FIXTURE(NewAuthor, "a change that goes round Edit is named and saved") {
  PlayASecond();
  *relic->charges = 7;
  SUBCASE("by Close") { REQUIRE(world->Close().Saved()); }
  SUBCASE("in the background") {
    now += 5min;
    WaitFor("the audit", [&] {
      PlayASecond();
      return world->Status().audits == 1;
    });
  }
  CHECK_CONTAINS(notices, "Relic 0x40000000:1: charges changed without Edit()");
  Start();
  CHECK(*relic->charges == 7);
}

TEST_CASE_FIXTURE(NewAuthor, "a load says what AfterLoad has changed, by type and field") {
  relic.Edit()->SetHue(33);
  world->Create<Relic>()->SetHue(33);
  REQUIRE(world->Close().Saved());
  CHECK(Start().changed_by_hooks ==
        std::vector<std::string>{"AfterLoad has created 2 Mobile",
                                 "AfterLoad has changed hue of 2 Relic"});
}

TEST_CASE_FIXTURE(NewAuthor, "a transaction is undone if its object could not be saved or loaded") {
  CHECK_ERROR(world->Transact({}, [&] { relic.Edit()->Lengthen(kMaxNesting + 1); }),
              "cannot save Relic 0x40000000:1");
  CHECK_ERROR(world->Transact({}, [&] { relic.Edit()->bytes.resize(detail::kMaxRecordBytes); }),
              "over the limit of 256 MiB");
  const auto dream = [&] {
    relic.Edit()->is_awake = true;
    relic.Edit()->dreams = 7;
  };
  CHECK_ERROR(world->Transact({}, dream), "the next save would change its dreams; a w.Flag tests");
  CHECK((!relic->chain && relic->bytes.empty()));
  relic.Edit()->is_awake = false;
  world->Transact({}, [&] { relic.Edit()->Lengthen(kMaxNesting); });
  CHECK(world->Close().Saved());
}

TEST_CASE_FIXTURE(NewAuthor, "an unsavable object keeps its links and its last saved fields") {
  PlayASecond();
  const Ref<Item> chest = world->Create<Container>();
  const Ref<Item> gem = world->Create<Item>();
  const Ref<Relic> newcomer = world->Create<Relic>();
  for (const Ref<Relic>& one : {relic, newcomer}) {
    one.Edit()->Lengthen(kMaxNesting + 1);
    REQUIRE(world->PutIn(one, chest) == Outcome::kDone);
  }
  REQUIRE(world->PutIn(gem, relic) == Outcome::kDone);
  PlayASecond();
  CHECK_CONTAINS(notices, "cannot save Relic 0x40000000:1");
  SUBCASE("in a journal") {}
  SUBCASE("in a base") { CHECK(world->SaveNow({.full = true}).unsavable.size() == 2); }
  Start();
  CHECK((relic->worth == 100 && !relic->chain));
  CHECK(relic->Children().at(0).Id() == gem.Id());
  CHECK(relic->Parent()->Children().at(1)->Parent().Id() == chest.Id());
}

TEST_CASE_FIXTURE(NewAuthor, "no Ref can be followed while objects are being loaded") {
  world->Create<Gossip>()->about.subject = relic;
  REQUIRE(world->Close().Saved());
  Rumour::is_checked = true;
  CHECK_ERROR(Start(), "follows a Ref during a load");
  Rumour::is_checked = false;
}

TEST_CASE_FIXTURE(NewAuthor, "a snapshot that fails with nobody waiting for it is a notice") {
  disk.FailCalls(1, UINT64_MAX);
  world->RequestSnapshot();
  WaitFor("the notice", [&] {
    world->EndTick();
    return notices.find("a snapshot failed: ") != std::string::npos;
  });
  CHECK_FALSE(world->Status().last_error.empty());
  disk.StopFailing();
}

TEST_CASE("a transaction that a hook runs is checked, even with none around the call") {
  World world;
  world.Conserve<Pinata>("sweets", [](const Pinata& pinata) { return pinata.sweets; });
  const Ref<Pinata> pinata = world.Create<Pinata>();
  pinata.Edit()->sweets = 5;
  CHECK_ERROR(world.Delete(pinata), "burst would make 5 sweets");
  CHECK(pinata->sweets == 5);
  CHECK(world.Count(EntityKind::kItem) == 1);
}

TEST_CASE("a refused move leaves a game's own containers and lists of children as they are") {
  World world;
  const Ref<Pinata> from = world.Create<Pinata>();
  const Ref<Pinata> to = world.Create<Pinata>();
  for (int i = 0; i < 3; ++i) REQUIRE(world.PutIn(world.Create<Item>(), from) == Outcome::kDone);
  const std::vector<Ref<Item>> children = from->Children();
  children.back().Edit()->SetHue(1);
  from.Edit()->rumours.resize(1);
  from.Edit()->at_first = ChildList(to->Children());
  const int reads = Rumour::reads;
  CHECK(world.MoveContents(from, to) != Outcome::kDone);
  CHECK(Rumour::reads == reads);
  CHECK(from->at_first.empty());
  CHECK(from->Children() == children);

  int visits = 0;
  for (const Ref<Item>& child : from->Children()) {
    visits += child->Amount();
    world.Delete(from);
  }
  CHECK(visits == 1);
}

}  // namespace
}  // namespace shardkeep::test
