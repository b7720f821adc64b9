// Fails every file call in turn, and cuts the power at every one, through a life that has
// snapshots, a ledger, compaction, pruning, kills, going back, and recovery. In a second kind of
// life, the writer and maintenance also interrupt each other between any two calls, as their
// threads do.
#include "base/at_scope_exit.h"
#include "base/whole_file.h"
#include "persist/store/raw_store.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

using detail::Concat;
using Loss = SimulatedDisk::Loss;

constexpr std::array kLosses = {Loss::kAll,          Loss::kSome,
                                Loss::kNamesSurvive, Loss::kRemovalsAndRenamesSurvive,
                                Loss::kNone,         Loss::kWholePages};

struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

// Has two parties take turns on one thread, so that a seed gives the same interleaving in every
// run.
class Interleaver {
 public:
  // With a seed of 0 there are no interruptions.
  Interleaver(SimulatedDisk& disk, unsigned seed) : random_(seed) {
    if (seed != 0) disk.before_call = [this](const std::string& path) { BeforeCall(path); };
  }

  // Runs `step`, with whole runs of `other` between some of its file calls.
  void Run(const std::function<void()>& step, std::function<void()> other) {
    other_ = std::move(other);
    const detail::AtScopeExit finish([this] { other_ = nullptr; });
    step();
  }

  int interruptions = 0;

 private:
  void BeforeCall(const std::string& path) {
    // From the look at the manifest to the sync after the draft's rename, a real thread would have
    // to wait. That includes the check of a new base, between the draft and its rename. It would
    // also wait while the reserve is written or spent.
    has_draft_ = path.ends_with(detail::kNewManifestName) || (has_draft_ && path.ends_with(".skb"));
    const bool has_turn =
        has_draft_ || path.ends_with(detail::kManifestName) || path.ends_with(detail::kReserveName);
    const bool is_publishing = std::exchange(had_turn_, has_turn) || has_turn;
    if (!other_ || is_publishing || random_() % 40 != 0) return;
    ++interruptions;
    const std::function<void()> other = std::exchange(other_, nullptr);
    other();
    other_ = other;
  }

  std::mt19937 random_;
  std::function<void()> other_;
  bool had_turn_ = false;
  bool has_draft_ = false;
};

class Life {
 public:
  explicit Life(std::uint64_t seed, unsigned interleaving = 0)
      : disk(seed), turns(disk, interleaving) {}

  void Live() {
    Process("", 7, true, false);
    Process("", 3, false, false);
    Process(named_ ? "slot" : "", 2, false, true);
    Process("", 1, false, true);
  }

  // One run of a server. A failure of the disk is survived; a wrong world is a Violation.
  void Process(const std::string& from, int snapshots, bool with_full, bool closes) {
    std::optional<RawStore> store;
    try {
      store.emplace(disk, "data", from);
    } catch (const IoError&) {
      return;
    } catch (const Error& error) {
      throw Violation(error.what());
    }
    if (from.empty()) CheckLoaded(store->loaded, store->world);
    store->retention = {std::chrono::milliseconds(1500), 1, 0, 0, 0, 0.05};
    store->keeps_ledger = true;
    // So that the longest run has short journals, and the others have long ones.
    if (!with_full) store->pace = detail::StoreWriter::Pace::kQuicksaves;
    bool has_saved = false;
    const auto maintain = [&] {
      if (has_saved && maintains) compactions += store->Maintain().compactions;
    };
    int extra_snapshots = 0;
    const auto interrupt_maintenance = [&] {
      // Only a few, or compaction could be kept busy for ever.
      if (++extra_snapshots <= 3) Snapshot(*store, extra_snapshots == 2, false);
    };
    for (int i = 0; i < snapshots; ++i) {
      const auto save = [&] {
        if (Snapshot(*store, with_full && i == 5, with_full && i == 2)) has_saved = true;
      };
      turns.Run(save, maintain);
      turns.Run(maintain, interrupt_maintenance);
    }
    if (closes) detail::IfPossible([&] { store->Close(); });
  }

  // With the disk well again: the store opens, is wholly intact, and has lost nothing.
  void CheckStore() {
    disk.StopFailing();
    try {
      if (detail::ClassifyDirectory(disk, "data") == detail::DirectoryState::kNoWorld)
        return CheckLoaded({}, {});
      detail::StoreReader reader(disk, "data");
      const detail::SnapshotView view = reader.Open(reader.Select(""));
      CheckLoaded(view.Info(), ReadRawWorld(view));
      if (ReplayRawLedger(disk, "data") != ReadRawWorld(view))
        throw Violation("the ledger disagrees with the world");
      if (named_ && ReadRawWorld(disk, "data", "slot") != attempts_.at(*named_))
        throw Violation("the named save has changed");
      // The cache is left as it is, for the next start to be misled by.
      for (const detail::FileEntry& file : reader.Contents().files) {
        const std::string damage = reader.Scan(file, detail::ScanDepth::kPayloads).damage;
        if (!damage.empty()) throw Violation(damage);
      }
    } catch (const Error& error) {
      throw Violation(error.what());
    }
  }

  SimulatedDisk disk;
  Interleaver turns;
  std::uint64_t compactions = 0;
  bool maintains = true;

 private:
  bool Snapshot(RawStore& store, bool full, bool named) {
    const auto attempt = static_cast<std::int64_t>(attempts_.size()) + 1;
    const auto serial = static_cast<std::uint32_t>(attempt);
    store.Set(1 + serial % 3, Noise(150, serial));
    store.Set(10 + serial, Concat("made in ", attempt));
    store.Set(8 + serial, "");
    attempts_[attempt] = store.world;
    try {
      const SnapshotNumber number = store.Save(
          Second(attempt), attempt, full,
          named ? std::vector<detail::PointChange>{{"slot"}} : std::vector<detail::PointChange>());
      if (number <= last_number_) throw Violation("a snapshot number was reused");
      last_number_ = number;
      reported_ = attempt;
      if (named) named_ = attempt;
      return true;
    } catch (const IoError&) {
      return false;
    }
  }

  void CheckLoaded(const detail::SnapshotInfo& info, const RawWorld& world) const {
    const std::int64_t attempt = info.world_time.time_since_epoch().count();
    if (attempt < reported_)
      throw Violation(
          Concat("attempt ", reported_, " was reported as saved, but ", attempt, " was loaded"));
    if (world != (attempt == 0 ? RawWorld() : attempts_.at(attempt)))
      throw Violation("the world is not one that was ever cut");
  }

  std::map<std::int64_t, RawWorld> attempts_;
  std::int64_t reported_ = 0;
  std::optional<std::int64_t> named_;
  SnapshotNumber last_number_{};
};

std::uint64_t CallsInALife() {
  Life life(1);
  life.Live();
  return life.disk.Calls();
}

// Each returns what went wrong, or nothing.
std::string PowerCutAt(std::uint64_t call, Loss loss, std::uint64_t seed,
                       const std::string& ignored_sync = "", unsigned interleaving = 0) {
  Life life(seed * 100'000 + call, interleaving);
  life.disk.ignored_sync = ignored_sync;
  life.disk.FailCalls(call, UINT64_MAX);
  return ErrorOf([&] {
    life.Live();
    life.disk.CutPower(loss);
    life.CheckStore();
    life.disk.FailCalls(1 + (call * 7 + seed) % 90,
                        UINT64_MAX);  // And again, somewhere in recovery.
    life.Process("", 2, false, false);
    life.disk.CutPower(loss == Loss::kWholePages ? loss : Loss::kSome);
    life.CheckStore();
  });
}

std::string FailureAt(std::uint64_t call, bool for_good, Loss loss,
                      const std::string& ignored_sync = "", unsigned interleaving = 0) {
  Life life(call, interleaving);
  life.disk.ignored_sync = ignored_sync;
  life.disk.FailCalls(call, for_good ? UINT64_MAX : call);
  return ErrorOf([&] {
    life.Live();
    life.CheckStore();
    life.maintains = false;  // A compaction would paper over a recovered frame that is not durable.
    life.Process("", 2, false,
                 false);  // The page cache survives a restart, with all that it hides.
    life.disk.CutPower(loss);
    life.CheckStore();
  });
}

TEST_CASE("the simulated life does compact, prune and go back") {
  Life life(1);
  life.Live();
  const detail::Manifest manifest = detail::StoreReader(life.disk, "data").Contents();
  CHECK(life.compactions >= 2);
  CHECK(manifest.timeline == 2);
  CHECK(manifest.Find("journal-000004.skj") == nullptr);
  CHECK(life.disk.Files().size() == manifest.files.size() + kFilesBesideTheListed);
}

TEST_CASE("a power cut at any call leaves one whole snapshot, no older than the last reported") {
  const std::uint64_t calls = CallsInALife();
  for (std::uint64_t call = 1; call <= calls + 1; ++call) {
    CAPTURE(call);
    for (const Loss loss : kLosses) REQUIRE(PowerCutAt(call, loss, 0) == "");
    for (int seed = 1; seed < Scaled(1, 40); ++seed)
      REQUIRE(PowerCutAt(call, seed % 2 == 0 ? Loss::kWholePages : Loss::kSome,
                         static_cast<std::uint64_t>(seed)) == "");
  }
}

TEST_CASE("any one call may fail, once or for good, and nothing is lost") {
  const std::uint64_t calls = CallsInALife();
  for (std::uint64_t call = 1; call <= calls; ++call) {
    CAPTURE(call);
    REQUIRE(FailureAt(call, false, kLosses.at(call % 2)) == "");
    REQUIRE(FailureAt(call, true, Loss::kAll) == "");
  }
}

TEST_CASE(
    "nothing is lost to a failure or a power cut while the writer and maintenance interleave") {
  for (unsigned turns = 1; turns <= static_cast<unsigned>(Scaled(6, 60)); ++turns) {
    CAPTURE(turns);
    Life life(1, turns);
    life.Live();
    const std::uint64_t calls = life.disk.Calls();
    life.CheckStore();
    REQUIRE(life.turns.interruptions > 5);
    const auto stride = static_cast<unsigned>(Scaled(12, 1));
    for (std::uint64_t call = 1 + turns % stride; call <= calls; call += stride) {
      CAPTURE(call);
      REQUIRE(PowerCutAt(call, kLosses.at(call % kLosses.size()), 0, "", turns) == "");
      REQUIRE(FailureAt(call, false, Loss::kAll, "", turns) == "");
    }
  }
}

TEST_CASE("every sync is needed, so the crash test fails without any one of them") {
  Life life(1);
  life.Live();
  const std::set<std::string> expected = {
      "first .tmp", "first .skb", "first .skj", "later .skj", "recovered .skj",      "first .skd",
      "first .skl", "later .skl", "a new name", "a rename",   "the parent directory"};
  REQUIRE(life.disk.syncs_seen == expected);
  for (const std::string& sync : expected) {
    bool caught = false;
    for (std::uint64_t call = 1; call <= life.disk.Calls() && !caught; ++call) {
      caught = !FailureAt(call, true, Loss::kAll, sync).empty() ||
               !PowerCutAt(call, Loss::kRemovalsAndRenamesSurvive, 0, sync).empty() ||
               !PowerCutAt(call, Loss::kAll, 0, sync).empty();
    }
    CHECK_MESSAGE(caught, sync);
  }
}

}  // namespace
}  // namespace shardkeep::test
