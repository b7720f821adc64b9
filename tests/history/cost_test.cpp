// What a revert and a restore cost in a large container, and what a large transaction leaves
// behind.
#include <random>

#include "base/os/mapping.h"
#include "history/allocations.h"
#include "history/draft_children.h"
#include "history/ledger_world.h"
#include "history/restore.h"
#include "support/bank.h"
#include "world/saved_world.h"

namespace shardkeep::test {
namespace {

// Returns a new container with that many new items.
Ref<Container> Fill(World& world, int count) {
  return world.Transact({.action = "fill"}, [&] {
    const Ref<Container> vault = world.Create<Container>();
    for (int i = 0; i < count; ++i) static_cast<void>(world.PutIn(world.Create<Item>(), vault));
    return vault;
  });
}

std::vector<ObjectId> ContentsOf(Ref<Container> holder) {
  std::vector<ObjectId> ids;
  for (const Ref<Item>& child : holder->Children()) ids.push_back(child.Id());
  return ids;
}

struct Warehouse : SavedWorld {
  void Put(std::string_view action, Ref<Item> item, Ref<Item> into) const {
    world->Transact({.action = action},
                    [&] { REQUIRE(world->PutIn(item, into) == Outcome::kDone); });
  }

  // Returns the bytes that it allocates.
  std::int64_t PlanFor(const std::string& action, detail::RevertPlan& plan) {
    REQUIRE(world->SaveNow().Saved());
    return AllocationsOf([&] { plan = Plan(*world, disk, {.action = action}); }).total;
  }
};

TEST_CASE("a draft's list of children takes changes back just as a plain list does") {
  std::mt19937 random(1);
  std::uint32_t serials = 0;
  const auto new_id = [&] { return ObjectId{Serial{++serials}, 1}; };
  for (const std::size_t size : {0U, 3U, 5000U}) {
    std::vector<ObjectId> plain(size);
    std::ranges::generate(plain, new_id);
    detail::DraftChildren draft(plain);
    for (int round = 0; round < 60; ++round) {
      detail::ChildrenChange change;
      // Now and then, enough to empty a run or to overfill one.
      const std::size_t most = round % 10 == 0 ? 4000 : 4;
      const std::size_t first = random() % (plain.size() + 1);
      for (std::size_t i = first, end = first + random() % most; i < std::min(end, plain.size());
           ++i)
        change.came.push_back(plain[i]);
      change.came.push_back(new_id());  // It has left since.
      auto position = static_cast<std::uint32_t>(random() % (plain.size() + 3));
      change.left = {{position, change.came.front()}};
      for (std::size_t n = random() % most; n > 0; --n)
        change.left.push_back({position += random() % 8 == 0 ? 3U : 1U, new_id()});
      plain = TakeBack(change, plain);
      draft.TakeBack(change);
      REQUIRE((draft.InOrder() == plain));
    }
  }
}

TEST_CASE_FIXTURE(Warehouse,
                  "a bag keeps its contents if its making is blocked at the last check") {
  const Ref<Mobile> wearer = world->Create<Mobile>();
  const Ref<Item> ring = world->Create<Item>();
  const auto wear_a_hat = [&] {
    const Ref<Item> hat = world->Create<Item>();
    hat.Edit()->SetLayer(6);
    REQUIRE(world->Equip(hat, wearer) == Outcome::kDone);
    return hat;
  };
  const Ref<Item> hat = wear_a_hat();
  const Ref<Container> bag = world->Transact({.action = "pack"}, [&] {
    const Ref<Container> made = world->Create<Container>();
    REQUIRE(world->PutIn(hat, made) == Outcome::kDone);
    return made;
  });
  Put("pack", ring, bag);
  wear_a_hat();
  const std::string report = Revert(*world, disk, {.action = "pack"});
  CHECK_CONTAINS(report, "it is worn where");
  CHECK_CONTAINS(report, "Reverted 1 transaction.");
  CHECK((ContentsOf(bag) == std::vector{hat.Id()}));
}

TEST_CASE_FIXTURE(Warehouse, "each further move that is reverted costs less than its container") {
  constexpr int kItems = 20'000;
  constexpr int kMoves = 100;
  const Ref<Container> vault = Fill(*world, kItems);
  const Ref<Container> cart = Fill(*world, kMoves);
  const std::vector<ObjectId> at_first = ContentsOf(vault);
  const auto swap = [&](std::string_view action, std::size_t place) {
    Put(action, world->Find<Item>(at_first.at(place)), cart);
    Put(action, cart->Children().front(), vault);
  };
  for (std::size_t i = 1; i < kMoves / 2; ++i) swap("haul early", i * 7919 % kItems);
  swap("haul late", 0);

  detail::RevertPlan plan;
  const std::int64_t for_two = PlanFor("haul late", plan);
  const std::int64_t for_all = PlanFor("haul", plan);
  REQUIRE(plan.reverts.size() == kMoves);
  CHECK((for_all - for_two) / kMoves < 2 * kItems);  // Its list takes 4 bytes an item, at least.
  CHECK(AllocationsOf([&] { REQUIRE(Apply(*world, plan)); }).total / kMoves < 2 * kItems);
  CHECK((ContentsOf(vault) == at_first));
}

TEST_CASE_FIXTURE(Warehouse, "finding what blocks each of many moves is linear in their number") {
  const auto cost_of = [&](int moves, const std::string& action) {
    const Ref<Container> vault = Fill(*world, moves);
    const Ref<Container> cart = Fill(*world, 0);
    for (const ObjectId id : ContentsOf(vault)) Put(action, world->Find<Item>(id), cart);
    world->Transact({.action = "burn"}, [&] { world->Delete(vault); });
    detail::RevertPlan plan;
    const std::int64_t bytes = PlanFor(action, plan);
    CHECK(std::cmp_equal(plan.blocked, moves));
    CHECK_CONTAINS(plan.report, detail::Concat("deleted since; see #", LedgerIn(disk).back().id));
    return bytes;
  };
  const std::int64_t for_few = cost_of(500, "few");
  CHECK(cost_of(2000, "many") < 5 * for_few);
}

TEST_CASE_FIXTURE(Warehouse,
                  "planning the revert of a large entry takes less memory than the entry itself") {
  Fill(*world, 20'000);
  REQUIRE(world->SaveNow().Saved());
  const Allocations of_reading = AllocationsOf([&] {
    detail::StoreReader store(disk, "data");
    detail::LedgerView(store, store.Open(store.Select("")).Info()).ForEach({}, [](const auto&) {});
  });
  const Allocations of_plan = AllocationsOf(
      [&] { CHECK(Plan(*world, disk, {.action = "fill"}).removals.size() == 20'001); });
  CHECK(of_plan.peak < of_reading.peak);
}

TEST_CASE_FIXTURE(Warehouse, "a large entry is reverted, and blocked, by all of its fields") {
  world->SetLedgerFilter([](const TransactionInfo&, bool) { return true; });
  constexpr int kItems = detail::LedgerView::kChangesOfLargeEntry;
  const Portrait empty(*world);
  const Ref<Container> vault = Fill(*world, kItems);
  Fill(*world, kItems);  // So that two are kept at once.
  world->Transact({.action = "dye"}, [&] { vault->Children().back().Edit()->SetHue(7); });
  CHECK_CONTAINS(Revert(*world, disk, {.ids = "1"}), "its field hue has changed since; see #3");

  const Portrait full(*world);
  world->Transact({.action = "burn"}, [&] { world->Delete(vault); });
  Revert(*world, disk, {.action = "burn"});
  CHECK(Portrait(*world).DifferencesFrom(full) == "");
  CHECK_CONTAINS(Revert(*world, disk, {.action = "fill"}, WhenBlocked::kCascade),
                 "Reverted 3 transactions.");
  CHECK(Portrait(*world).DifferencesFrom(empty) == "");
}

// A sanitizer keeps what is freed, and only glibc's heap can be asked to give it back.
#if defined(NDEBUG) && defined(__GLIBC__)
TEST_CASE("the memory of a large transaction, and of a dry run of its revert, goes back") {
  constexpr int kItems = 100'000;
  constexpr std::size_t kMostKept = std::size_t{40} << 20U;
  const TempDir dir;
  World world;
  world.Open({.directory = dir / "data"});
  detail::GiveBackFreeHeap();  // That of earlier tests.
  const std::size_t empty = detail::ResidentBytes();
  Fill(world, kItems);
  REQUIRE(world.SaveNow().Saved());
  CHECK(detail::ResidentBytes() < empty + kMostKept);
  REQUIRE(world.Close().Saved());

  const RunningServer server(dir / "data", {}, kBankProgram);
  const auto resident = [&] {
    const std::string status = Output({"cat", detail::Concat("/proc/", server.Id(), "/status")});
    return std::stoull(status.substr(status.find("VmRSS:") + 6)) << 10U;
  };
  const std::size_t started = resident();
  CHECK_CONTAINS(server.Admin({"revert", "--action", "fill"}), "1 transaction would be reverted");
  WaitFor("the memory to go back", [&] { return resident() < started + kMostKept; });
}
#endif

TEST_CASE("a container that holds more than a parcel can is restored, and only once") {
  constexpr std::size_t kItems = 100'001;
  const TempDir dir;
  World world;
  world.SetLedgerFilter([](const TransactionInfo&, bool) { return false; });
  world.Open({.directory = dir / "data"});
  const Ref<Container> vault = Fill(world, kItems);
  REQUIRE(world.SaveNow({.name = "full"}).Saved());
  world.Delete(vault);
  const auto tree = std::make_shared<const detail::OldTree>(
      detail::ReadOldTree(dir / "data", "full", vault.Id()));
  const auto restore = [&] {
    detail::RestoreOptions options;
    options.apply = true;
    detail::Restoration restoration(world, tree, options);
    std::optional<std::string> report;
    while (!report) report = world.Transact({.action = "step"}, [&] { return restoration.Step(); });
    return report->substr(report->rfind("Restored"));
  };
  CHECK_CONTAINS(restore(), "Restored 100002 objects");
  CHECK_CONTAINS(restore(), "Restored 0 objects");
  CHECK(world.Find<Container>(detail::LatestIdOf(world, vault.Id()))->Children().size() == kItems);
  CHECK(world.Count(EntityKind::kItem) == kItems + 1);
  CHECK(world.Close().Saved());
}

}  // namespace
}  // namespace shardkeep::test
