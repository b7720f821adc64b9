// WhenDurable, and what a stream of commits does to the store.
#include <atomic>
#include <thread>

#include "base/at_scope_exit.h"
#include "base/os/threads.h"
#include "engine/database_parts.h"
#include "store/store_reader.h"
#include "world/transactions/purse.h"

namespace shardkeep::test {
namespace {

using Loss = SimulatedDisk::Loss;

constexpr Serial kFirst = FirstSerial(EntityKind::kItem);

// Adds a coin, and waits until that is durable.
SnapshotNumber CommitOne(Database& world, Ref<Purse> purse) {
  std::optional<SnapshotNumber> durable;
  world.Transact({}, [&] {
    ++purse.Edit()->gold;
    world.WhenDurable([&](SnapshotNumber number) { durable = number; });
  });
  while (!durable) {
    world.Poll();
    std::this_thread::yield();
  }
  return *durable;
}

std::int64_t GoldOnDisk(SimulatedDisk& disk, Serial serial = kFirst) {
  if (detail::ClassifyDirectory(disk, "data") == detail::DirectoryState::kNoWorld) return 0;
  Database world;
  world.Open({.directory = "data", .read_only = true, .file_system = &disk});
  return world.Find<Purse>(serial)->gold;
}

// Moves coins from a second purse to the first until the disk fails. Returns how many were
// confirmed.
std::int64_t PayUntilTheDiskFails(SimulatedDisk& disk) {
  std::int64_t confirmed = 0;
  Database world;
  if (!ErrorOf([&] { world.Open(OnDisk(disk)); }).empty()) return 0;
  const Ref<Purse> to = world.Create<Purse>(0);
  const Ref<Purse> from = world.Create<Purse>(0);
  for (std::int64_t paid = 1; paid <= 12 && world.Status().failures == 0; ++paid) {
    if (paid % 5 == 0) world.RequestSnapshot({.full = true});
    world.Transact({}, [&] {
      --from.Edit()->gold;
      world.WhenDurable([&confirmed, paid](SnapshotNumber) { CHECK(paid == ++confirmed); });
      ++to.Edit()->gold;
    });
    DoAndUndo(world, [&] { world.WhenDurable([](SnapshotNumber) { FAIL("it was undone"); }); });
    world.Poll();
    while (paid % 3 != 1 && confirmed < paid && world.Status().failures == 0) world.Poll();
  }
  return confirmed;
}

TEST_CASE("what WhenDurable has confirmed outlasts a power cut at any call") {
  SimulatedDisk healthy;
  REQUIRE(PayUntilTheDiskFails(healthy) == 12);
  for (std::uint64_t call = 1; call <= healthy.Calls() + 20; ++call) {
    for (const Loss loss : {Loss::kAll, Loss::kSome, Loss::kRemovalsAndRenamesSurvive}) {
      CAPTURE(call);
      SimulatedDisk disk(call);
      disk.FailCalls(call, UINT64_MAX);
      const std::int64_t confirmed = PayUntilTheDiskFails(disk);
      disk.CutPower(loss);
      disk.StopFailing();
      REQUIRE(GoldOnDisk(disk) >= confirmed);
      REQUIRE(GoldOnDisk(disk) == -GoldOnDisk(disk, Serial{ToNumber(kFirst) + 1}));
    }
  }
}

TEST_CASE(
    "one commit serves all that wait, none is made for nothing, and a failed one is retried") {
  SimulatedDisk disk;
  Database world;
  CHECK_ERROR(world.WhenDurable([](SnapshotNumber) {}), "it is not open");
  world.Open(OnDisk(disk));
  const Ref<Purse> purse = world.Create<Purse>();
  const SnapshotNumber first = CommitOne(world, purse);
  std::vector<SnapshotNumber> told;
  const auto tell = [&](SnapshotNumber number) { told.push_back(number); };
  world.WhenDurable(tell);
  world.Poll();
  CHECK((told == std::vector{first}));

  disk.FailCalls(1, UINT64_MAX);
  for (int i = 0; i < 100; ++i) {
    ++purse.Edit()->gold;
    world.WhenDurable(tell);
  }
  while (world.Status().failures < 2) world.Poll();
  CHECK(told.size() == 1);
  disk.StopFailing();
  while (told.size() == 1) world.Poll();
  CHECK(std::count(told.begin(), told.end(), world.Status().durable) == 100);
  CHECK(world.Status().snapshots == 2);

  // Close also saves what the last callbacks do.
  ++purse.Edit()->gold;
  world.WhenDurable([&](SnapshotNumber) { purse.Edit()->gold = 1000; });
  CHECK(world.Close().Saved());
  CHECK(GoldOnDisk(disk) == 1000);
}

TEST_CASE("a callback that always asks again holds up neither Poll nor Close") {
  SimulatedDisk disk;
  Database world;
  world.Open(OnDisk(disk));
  const Ref<Purse> purse = world.Create<Purse>();
  CommitOne(world, purse);
  int calls = 0;
  const std::function<void(SnapshotNumber)> again = [&](SnapshotNumber) {
    ++calls;
    world.WhenDurable(again);
  };
  world.WhenDurable(again);
  world.Poll();
  world.Poll();
  CHECK(calls == 2);
  CHECK(world.Close().Saved());
}

TEST_CASE(
    "nothing is confirmed on a store that is known to be damaged, until it is saved in full") {
  SimulatedDisk disk;
  Database world;
  world.Open({.directory = "data", .file_system = &disk});
  const Ref<Purse> purse = world.Create<Purse>();
  REQUIRE(world.SaveNow().Saved());
  disk.SetFile("data/base-000001.skb", "rot");
  REQUIRE_FALSE(world.SaveNow().Saved());
  disk.FailCalls(1, UINT64_MAX);
  bool is_confirmed = false;
  std::optional<SnapshotResult> audit;
  world.WhenDurable([&](SnapshotNumber) { is_confirmed = true; });
  world.Poll();
  world.RequestSnapshot({.audit = true}, [&](const SnapshotResult& result) { audit = result; });
  while (!audit) world.Poll();
  CHECK_FALSE(audit->Saved());
  CHECK_FALSE(is_confirmed);
  disk.StopFailing();
  CommitOne(world, purse);
  CHECK(is_confirmed);
  CHECK(GoldOnDisk(disk) == 1);
}

TEST_CASE("thousands of commits make few files, and are left out of the list of snapshots") {
  SimulatedDisk disk;
  Database world;
  world.Open(OnDisk(disk));
  const Ref<Purse> purse = world.Create<Purse>();
  world.SetWallClock([now = WallNow()] { return now; });  // A journal also ends by its age.
  SnapshotNumber in_the_middle{};
  for (int i = 1; i <= 4000; ++i) {
    const SnapshotNumber number = CommitOne(world, purse);
    if (i == 1234) in_the_middle = number;
  }
  REQUIRE(world.Close().Saved());
  detail::StoreReader reader(disk, "data");
  CHECK(reader.Contents().files.size() <= 5);
  CHECK(reader.ListSnapshots().size() <= 9);
  CHECK(reader.ListSnapshots(detail::StoreReader::Quicksaves::kListed).size() == 4001);
  Database earlier;
  earlier.Open({.directory = "data",
                .from = std::to_string(ToNumber(in_the_middle)),
                .read_only = true,
                .file_system = &disk});
  CHECK(earlier.Find<Purse>(kFirst)->gold == 1234);
}

// Stops the thread of that name when it opens a path with that ending, without stopping the disk.
class HoldingDisk final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const std::string& path, Mode mode) override {
    if (path.ends_with(ending) && detail::NameOfThread() == thread && is_armed.exchange(false)) {
      is_holding = true;
      while (is_holding) std::this_thread::yield();
    }
    return disk.Open(path, mode);
  }
  Entry Probe(const std::string& path) override { return disk.Probe(path); }
  std::vector<std::string> List(const std::string& path) override { return disk.List(path); }
  void Rename(const std::string& from, const std::string& to) override { disk.Rename(from, to); }
  void Remove(const std::string& path) override { disk.Remove(path); }
  void MakeDirectory(const std::string& path) override { disk.MakeDirectory(path); }
  void SyncDirectory(const std::string& path) override { disk.SyncDirectory(path); }
  std::unique_ptr<FileLock> TryLock(const std::string& path) override { return disk.TryLock(path); }

  SimulatedDisk disk;
  std::string thread;
  std::string ending;
  std::atomic<bool> is_armed = false;
  std::atomic<bool> is_holding = false;
};

TEST_CASE("commits go on while maintenance is stuck in publishing a manifest") {
  HoldingDisk held;
  held.thread = "sk-compact";
  held.ending = detail::kNewManifestName;
  Database world;
  const detail::AtScopeExit let_go([&] { held.is_holding = false; });
  world.Open({.directory = "data",
              .retention = {.hourly = 0, .daily = 0, .monthly = 0},
              .file_system = &held});
  const Ref<Purse> purse = world.Create<Purse>();
  CommitOne(world, purse);
  CommitOne(world, purse);
  held.is_armed = true;
  world.SetRetention({});  // Maintenance now has restore points to publish.
  REQUIRE(world.SaveNow().Saved());
  while (!held.is_holding) std::this_thread::yield();
  for (int i = 0; i < 20; ++i) CommitOne(world, purse);
  held.is_holding = false;
  REQUIRE(world.Close().Saved());
  CHECK(GoldOnDisk(held.disk) == 22);
  CHECK(detail::StoreReader(held.disk, "data").Contents().points.size() == 3);
}

TEST_CASE("an audit holds up no commit, and still finds and saves what went round Edit") {
  HoldingDisk held;
  held.thread = "sk-audit";
  held.ending = ".skb";
  Database world;
  const detail::AtScopeExit let_go([&] { held.is_holding = false; });
  world.Open({.directory = "data", .file_system = &held});
  std::vector<Ref<Purse>> purses(std::size_t{5} * detail::kPageSlots);
  for (Ref<Purse>& purse : purses) purse = world.Create<Purse>();
  CommitOne(world, purses[0]);
  const_cast<Purse&>(*purses[1]).gold = 7;
  const_cast<Purse&>(*purses.back()).gold = 8;

  held.is_armed = true;
  std::optional<SnapshotResult> audit;
  world.RequestSnapshot({.audit = true}, [&](const SnapshotResult& result) { audit = result; });
  while (!held.is_holding) world.Poll();  // It is reading the store.
  for (std::size_t i = 0; i < 20; ++i) CommitOne(world, purses[100 + i * 1000]);
  held.is_holding = false;
  std::size_t commits = 0;
  for (; !audit; ++commits) {
    world.Delete(purses[20'200 - commits % 100]);
    CommitOne(world, purses[2 + commits * 4999 % 20'000]);
  }
  CHECK(commits >= 2);
  CHECK(audit->missed_changes ==
        std::vector<std::string>{"Purse 0x40000001:1: gold changed without Edit()",
                                 "Purse 0x40004FFF:1: gold changed without Edit()"});
  CHECK(GoldOnDisk(held.disk, purses.back().Id().serial) == 8);
  CHECK(world.SaveNow({.audit = true}).missed_changes.empty());
}

TEST_CASE("saving goes on when the epochs run out, also across a failed snapshot") {
  for (std::uint32_t left = 1; left <= 4; ++left) {
    SimulatedDisk disk;
    Database world;
    world.Open(OnDisk(disk));
    const Ref<Purse> early = world.Create<Purse>();
    const Ref<Purse> failed = world.Create<Purse>();
    REQUIRE(world.SaveNow().Saved());
    detail::Access::State(world)->table.SkipToEpoch(detail::kLastEpoch - left + 1);
    CommitOne(world, early);
    disk.FailCalls(1, UINT64_MAX);
    failed.Edit()->gold = 5;
    CHECK_FALSE(world.SaveNow().Saved());
    disk.StopFailing();
    for (int i = 0; i < 4; ++i) CommitOne(world, early);
    CHECK(detail::Access::State(world)->table.Epoch() < 10);
    CHECK(GoldOnDisk(disk) == 5);
    CHECK(GoldOnDisk(disk, failed.Id().serial) == 5);
    CHECK(world.SaveNow({.audit = true}).missed_changes.empty());
  }
}

}  // namespace
}  // namespace shardkeep::test
