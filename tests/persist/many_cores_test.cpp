// Saving on several threads, and under more change than compaction can follow.
#include <set>

#include "base/os/control_groups.h"
#include "persist/cells.h"
#include "persist/store/raw_store.h"

namespace shardkeep::test {
namespace {

constexpr std::size_t kEnoughToShare = 20'000;
constexpr std::size_t kEnoughForALongSweep = 70'000;

// Notes which threads have serialized one.
struct Witness : Cell {
  SHARDKEEP_PERSISTENT(Witness, "Witness");
  void Serialize(GenericWriter& w) const override {
    Cell::Serialize(w);
    w.Flag(NoteThread());
  }
  [[nodiscard]] bool NoteThread() const {
    serialized_on = std::this_thread::get_id();
    while (awaited != nullptr && awaited->serialized_on.load() == std::thread::id())
      std::this_thread::yield();
    return false;
  }

  mutable std::atomic<std::thread::id> serialized_on;
  mutable const Witness* awaited = nullptr;  // It holds its thread until that one has had its turn.
};

OpenOptions OnFourCores(SimulatedDisk& disk) {
  OpenOptions options = On(disk);
  options.cores = 4;
  return options;
}

TEST_CASE("a sweep on several threads gives the world at its cut, also after failures") {
  std::mt19937 random(1);
  SimulatedDisk disk;
  Database database;
  database.Open(OnFourCores(disk));
  std::vector<Ref<Cell>> cells(kEnoughForALongSweep);
  for (Ref<Cell>& cell : cells) cell = database.Create<Cell>();
  REQUIRE(database.SaveNow().Saved());
  for (int round = 0; round < Scaled(4, 40); ++round) {
    CAPTURE(round);
    for (const Ref<Cell>& cell : cells) ++cell.Edit()->value;
    const bool fails = round % 4 == 1;
    const Copy at_cut = fails ? Copy() : CopyOf(database);
    if (fails) cells[random() % cells.size()].Edit()->value = kOutOfMemory;
    std::optional<SnapshotResult> result;
    database.RequestSnapshot({.full = round % 4 == 3}, [&](const auto& done) { result = done; });
    for (database.EndTick(); !result; database.EndTick()) {
      for (int i = 0; i < 100; ++i) Churn(database, cells, random);
    }
    if (fails) {
      CHECK_CONTAINS(result->error, "bad_alloc");
    } else {
      REQUIRE((Load(disk) == at_cut));
    }
  }
  CHECK(database.Status().barrier_copies > 0);
}

TEST_CASE("the threads of a sweep work at the same time, and the order is kept") {
  SimulatedDisk disk;
  Database database;
  database.Open(OnFourCores(disk));
  const Ref<Witness> first = database.Create<Witness>();
  for (std::size_t i = 0; i < detail::kPageSlots; ++i) database.Create<Cell>();
  const Ref<Witness> later = database.Create<Witness>();
  for (std::size_t i = 0; i < kEnoughToShare; ++i) database.Create<Cell>();
  first->awaited = later.Get();
  REQUIRE(database.SaveNow().Saved());
  CHECK(first->serialized_on.load() != later->serialized_on.load());
  CHECK((Load(disk) == CopyOf(database)));
}

TEST_CASE("the ledger gets what each of the sweep's threads has serialized") {
  SimulatedDisk disk;
  Database database;
  database.Open(OnFourCores(disk));
  database.SetLedgerFilter([](const TransactionInfo&, bool) { return true; });
  std::vector<Ref<Cell>> cells(kEnoughToShare);
  for (Ref<Cell>& cell : cells) cell = database.Create<Cell>();
  std::multiset<std::string> expected;
  for (std::size_t i = 0; i < cells.size(); i += 1000) {
    database.Transact({}, [&] { cells[i].Edit()->text = *expected.insert(std::to_string(i)); });
  }
  REQUIRE(database.SaveNow().Saved());
  detail::StoreReader reader(disk, "data");
  std::multiset<std::string> found;
  detail::LedgerView(reader, reader.Open(reader.Select("")).Info())
      .ForEach({}, [&](const detail::LedgerEntry& entry) {
        const std::string& after = entry.changes.at(0).cells.at(0).after.bytes;
        found.emplace(detail::Decoder(detail::AsBytes(after)).Text());
      });
  CHECK(found == expected);
}

TEST_CASE("a base is due when most of a large world has changed, or the journal is too long") {
  constexpr std::uint64_t kMiB = 1U << 20U;
  // The sizes are in MiB, and the last frame had 100 records.
  const auto is_due = [](std::uint64_t base, std::uint64_t journal, std::uint64_t allowance,
                         std::uint64_t frame, std::uint64_t changed) {
    return detail::IsBaseDue({base * kMiB, journal * kMiB, allowance * kMiB, frame * kMiB, 100},
                             changed);
  };
  CHECK(is_due(100, 80, 400, 80, 100));
  CHECK(!is_due(100, 80, 400, 80, 50));
  CHECK(!is_due(100, 1, 400, 1, 1'000'000));  // Many small objects beside a few large ones.
  CHECK(!is_due(100, 387, 400, 10, 100));
  CHECK(is_due(100, 388, 400, 10, 100));
  CHECK(!is_due(100, 500, 400, 10, 0));
  CHECK(!is_due(100, 50, 1, 10, 100));
  CHECK(!is_due(1, 8, 4, 1, 100));
}

TEST_CASE("a world that all changes gets a base for each frame, where a failure would do no harm") {
  const TempDir dir;
  Database database;
  database.Open({.directory = dir / "data", .retention = {.journal_multiple = 100}});
  std::vector<Ref<Cell>> cells(20);
  for (Ref<Cell>& cell : cells) cell = database.Create<Cell>();
  const auto change_all = [&, seed = std::make_shared<std::uint64_t>()] {
    const std::string noise = Noise(std::size_t{1} << 20U, ++*seed);
    for (const Ref<Cell>& cell : cells) cell.Edit()->text = noise;
  };
  const auto is_base = [&](const SnapshotResult& result) {
    REQUIRE(result.Saved());
    const detail::StoreReader reader(FileSystem::Real(), dir / "data");
    return detail::FindRoute(reader.Contents(), result.number).value().journals.empty();
  };
  const auto save = [&](const SnapshotRequest& request = {}) {
    change_all();
    std::optional<SnapshotResult> result;
    database.RequestSnapshot(request, [&](const SnapshotResult& done) { result = done; });
    while (!result) database.EndTick();
    return *result;
  };
  REQUIRE(is_base(save()));
  CHECK(!is_base(save()));
  CHECK(is_base(save()));
  CHECK(!is_base(save()));
  CHECK(!is_base(save({.name = "kept"})));
  change_all();
  CHECK(!is_base(database.SaveNow()));

  cells[0].Edit()->value = kOutOfMemory;
  REQUIRE(!save().Saved());
  cells[0].Edit()->value = 0;
  CHECK(!is_base(save()));
  CHECK(!is_base(save()));
}

TEST_CASE("a container's quota of cores is the least of its own group's and those above") {
  const TempDir dir;
  const auto cores = [&](std::string_view membership) {
    WriteFile(dir / "cgroup", membership);
    return detail::CoresOfQuota(dir / "cgroup", dir / "fs").value_or(0);
  };
  WriteFile(dir / "fs/pod/cpu.max", "250000 100000\n");
  WriteFile(dir / "fs/pod/game/cpu.max", "max 100000\n");
  WriteFile(dir / "fs/pod/small/cpu.max", "50000 100000\n");
  CHECK(cores("0::/pod/game\n") == 3);
  CHECK(cores("0::/pod/small\n") == 1);
  CHECK(cores("0::/\n") == 0);

  WriteFile(dir / "fs/cpu/cpu.cfs_quota_us", "-1\n");
  WriteFile(dir / "fs/cpu/cpu.cfs_period_us", "100000\n");
  const std::string version_1 = "5:cpuset:/pod\n4:cpu,cpuacct:/docker/unseen\n";
  CHECK(cores(version_1) == 0);
  WriteFile(dir / "fs/cpu/cpu.cfs_quota_us", "400000\n");
  CHECK(cores(version_1) == 4);
  CHECK(!detail::CoresOfQuota(dir / "absent", dir / "fs"));
}

TEST_CASE("the memory that is left is the least that any control group allows, with cached files") {
  const TempDir dir;
  const auto left = [&](std::string_view membership) {
    WriteFile(dir / "cgroup", membership);
    return detail::MemoryLeftOfQuota(dir / "cgroup", dir / "fs");
  };
  WriteFile(dir / "fs/pod/memory.max", "1000\n");
  WriteFile(dir / "fs/pod/memory.current", "900\n");
  WriteFile(dir / "fs/pod/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n");
  WriteFile(dir / "fs/pod/game/memory.max", "max\n");
  WriteFile(dir / "fs/pod/game/memory.current", "700\n");
  CHECK(left("0::/pod/game\n") == 400);
  CHECK(!left("0::/\n"));

  WriteFile(dir / "fs/memory/memory.limit_in_bytes", "500\n");
  WriteFile(dir / "fs/memory/memory.usage_in_bytes", "450\n");
  WriteFile(dir / "fs/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 20\n");
  CHECK(left("4:memory:/docker/unseen\n") == 70);
}

}  // namespace
}  // namespace shardkeep::test
