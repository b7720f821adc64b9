// A power cut may spoil the whole sector that is being written. No confirmed commit goes with it.
#include "persist/store/raw_store.h"
#include "store/salvage.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

// Commits of all sizes: many to a sector, some that outgrow the room, and runs of large ones.
class Committer {
 public:
  Committer(std::uint64_t seed, std::uint64_t disk_seed) : disk(disk_seed), random_(seed) {}

  // One run of a server, which ends at the first failure.
  void Run(int commits, bool closes) {
    try {
      RawStore store(disk, "data");
      CheckLoaded(store.loaded, store.world);
      store.pace = detail::StoreWriter::Pace::kQuicksaves;
      for (int i = 0; i < commits; ++i) Commit(store);
      if (closes) store.Close();
    } catch (const IoError&) {
      return;
    }
  }

  void CheckStore() {
    disk.StopFailing();
    if (detail::ClassifyDirectory(disk, "data") == detail::DirectoryState::kNoWorld)
      return CheckLoaded({}, {});
    detail::StoreReader reader(disk, "data");
    const detail::SnapshotView view = reader.Open(reader.Select(""));
    CheckLoaded(view.Info(), ReadRawWorld(view));
  }

  SimulatedDisk disk;

 private:
  void Commit(RawStore& store) {
    constexpr std::array<std::size_t, 8> kMostBytes = {50, 50, 200, 200, 900, 900, 5000, 40'000};
    const std::size_t size = 1 + random_() % kMostBytes.at(random_() % kMostBytes.size());
    store.Set(static_cast<std::uint32_t>(1 + random_() % 3), Noise(size, random_()));
    const std::int64_t attempt = std::ssize(attempts_);
    attempts_.push_back(store.world);
    store.Save(Second(0), attempt);
    confirmed_ = attempt;
  }

  void CheckLoaded(const detail::SnapshotInfo& info, const RawWorld& world) const {
    const std::int64_t attempt = info.world_time.time_since_epoch().count();
    REQUIRE(attempt >= confirmed_);
    REQUIRE((world == attempts_.at(static_cast<std::size_t>(attempt))));
  }

  std::mt19937_64 random_;
  std::vector<RawWorld> attempts_ = std::vector<RawWorld>(1);
  std::int64_t confirmed_ = 0;
};

TEST_CASE("a power cut that spoils whole sectors loses no commit, nor does one in the recovery") {
  for (std::uint64_t seed = 1; seed <= static_cast<std::uint64_t>(Scaled(3, 60)); ++seed) {
    bool has_finished = false;
    for (std::uint64_t call = 1; !has_finished; ++call) {
      CAPTURE(seed);
      CAPTURE(call);
      Committer committer(seed, seed * 10'000 + call);
      committer.disk.FailCalls(call, UINT64_MAX);
      committer.Run(30, true);
      has_finished = committer.disk.Calls() < call;
      // Or else the process has only been killed, and the cache is still there.
      if (call % 3 != 0) committer.disk.CutPower(SimulatedDisk::Loss::kWholePages);
      committer.CheckStore();
      committer.disk.FailCalls(20 + (call * 7 + seed) % 70, UINT64_MAX);
      committer.Run(3, false);
      committer.disk.CutPower(SimulatedDisk::Loss::kWholePages);
      committer.CheckStore();
    }
  }
}

// A base, and an open journal of thirteen small commits, which are all in its first sector.
RawWorld ThirteenCommits(SimulatedDisk& disk) {
  RawStore store(disk, "data");
  for (std::uint32_t i = 0; i <= 13; ++i) {
    store.Set(1 + i, Noise(50, i));
    store.Save(Second(i));
  }
  return store.world;
}

TEST_CASE("a journal whose only sector is zeroed is mended by a start, and is whole from then on") {
  SimulatedDisk disk;
  const std::string path = "data/journal-000002.skj";
  const RawWorld world = ThirteenCommits(disk);
  const std::string frames = disk.Files().at(path).substr(0, detail::StoreFile(disk, path).Size());
  disk.SetFile(path,
               disk.Files().at(path).replace(0, detail::kSectorBytes, detail::kSectorBytes, '\0'));
  CHECK(ReadRawWorld(disk, "data") == world);
  detail::Salvage(disk, "data", "rescued");
  CHECK(ReadRawWorld(disk, "rescued") == world);
  RawStore(disk, "data").Save(Second(20));
  CHECK(disk.Files().at(path).starts_with(frames));
}

TEST_CASE("a sector that the disk refuses is read from its copy, and a start writes all of it") {
  SimulatedDisk disk;
  const std::string path = "data/journal-000002.skj";
  const RawWorld world = ThirteenCommits(disk);
  const std::string sector = disk.Files().at(path).substr(0, detail::kSectorBytes);
  disk.SetFile(path,
               disk.Files().at(path).replace(0, detail::kSectorBytes, detail::kSectorBytes, '\0'));
  SUBCASE("with the header") { disk.bad_sector = {path, 0}; }
  SUBCASE("with a frame") { disk.bad_sector = {path, 1000}; }
  CHECK(ReadRawWorld(disk, "data") == world);
  disk.before_write = [&](const std::string& written) {
    if (written == path) disk.bad_sector = {};
  };
  RawStore(disk, "data").Save(Second(20));
  CHECK(disk.Files().at(path).starts_with(sector));
  CHECK(ReadRawWorld(disk, "data") == world);
}

TEST_CASE("a sector that the disk refuses is damage if a commit went on from its copy") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  for (std::uint32_t i = 1; i <= 3; ++i) {
    store.Set(i, Noise(2500, i));
    store.Save(Second(i));
  }
  disk.bad_sector = {"data/journal-000002.skj", 1000};
  CHECK_ERROR(ReadRawWorld(disk, "data"), "near byte");
}

TEST_CASE("the copies of another journal are not taken for this one's") {
  SimulatedDisk disk;
  SimulatedDisk other_disk;
  const std::string path = "data/journal-000002.skj";
  const RawWorld world = ThirteenCommits(disk);
  ThirteenCommits(other_disk);
  const std::string other = other_disk.Files().at(path);
  disk.SetFile(path, disk.Files().at(path) + other.substr(other.size() - 2 * detail::kSectorBytes));
  CHECK(ReadRawWorld(disk, "data") == world);
}

TEST_CASE("small commits take one sync each, and next to no bytes beside their own") {
  constexpr std::uint64_t kCommits = 3000;
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.pace = detail::StoreWriter::Pace::kQuicksaves;
  store.Save(Second(0));
  store.Save(Second(0));
  const std::uint64_t syncs_before = disk.FileSyncs();
  for (std::uint64_t i = 0; i < kCommits; ++i) {
    store.Set(1, Noise(1 + i % 80, i));
    store.Save(Second(0));
  }
  CHECK(disk.FileSyncs() - syncs_before <= kCommits + 8);  // The others make room.
  store.Close();
  const detail::StoreReader reader(disk, "data");
  const detail::FileEntry& journal = reader.Contents().files.back();
  std::uint64_t in_frames = 0;
  for (const detail::Frame& frame : reader.Scan(journal, detail::ScanDepth::kHeaders).frames)
    in_frames += frame.end - frame.begin;
  CHECK(disk.Files().at("data/" + journal.Name()).size() < in_frames + in_frames / 100);
}

TEST_CASE("large commits take one sync each too, and salvage passes over their gaps") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.pace = detail::StoreWriter::Pace::kQuicksaves;
  store.keeps_ledger = true;
  store.retention = {std::chrono::milliseconds(1), 0, 0, 0};
  const auto commit = [&](std::uint32_t i) {
    for (std::uint32_t serial = 1; serial <= 200; ++serial)
      store.Set(serial, Noise(100, std::uint64_t{1000} * i + serial));
    store.Save(Second(std::min(i, 1U)), 0, i <= 1);
  };
  for (std::uint32_t i = 0; i < 3; ++i) commit(i);
  REQUIRE(store.Maintain().error == "");  // It archives the first base's entries.
  const std::uint64_t syncs_before = disk.FileSyncs();
  for (std::uint32_t i = 3; i < 23; ++i) commit(i);
  CHECK(disk.FileSyncs() - syncs_before == 20);
  store.Close();
  REQUIRE(disk.Files().at("data/ledger-000001.skl").back() == detail::kGapFiller);
  disk.Remove("data/manifest");
  const detail::SalvageReport report = detail::Salvage(disk, "data", "rescued");
  CHECK(report.damage.size() == 1);  // The manifest.
  CHECK(report.ledger_gaps.empty());
  CHECK(ReplayRawLedger(disk, "rescued") == store.world);
}

}  // namespace
}  // namespace shardkeep::test
