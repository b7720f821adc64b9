// Compaction merges a route into one base, or into a delta from an earlier restore point, and lists
// that beside the files that it came from. Pruning
// then publishes a manifest without the files that nothing needs, and only after that removes them.
// The writer goes on meanwhile, so each plan is made on a copy of the manifest, and made again at
// the moment of publishing. A file goes only if a later snapshot, which was the newest when the
// plan was begun, has been read back from the disk, and if its own ledger entries have been
// archived.
#include "store/maintenance.h"

#include <algorithm>

#include "base/invariant.h"
#include "base/time_text.h"
#include "base/whole_file.h"
#include "store/base_writer.h"
#include "store/delta_writer.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

constexpr int kFailuresThatLast = 5;  // With the pauses between them, that is four seconds.

}  // namespace

std::optional<Maintenance::FailedWrite> Maintenance::FailedWrite::Of(const std::exception& error,
                                                                     std::uint64_t bytes) {
  const auto* const failure = dynamic_cast<const IoError*>(&error);
  if (failure == nullptr || !IsLackOfSpace(*failure) || failure->ErrorNumber() == EFBIG)
    return std::nullopt;
  return FailedWrite{bytes, failure->ErrorNumber() != ENOSPC};
}

std::uint64_t Maintenance::SizeOfNewestBase() const {
  const std::optional<Route> route = catalog_.RouteTo(catalog_.Copy().tip);
  return route ? route->base.size : 0;
}

// If making room has not let one snapshot through, something else takes that room, or keeps it.
Shortfall Maintenance::ShortfallAfter(const FailedWrite& failed) const {
  constexpr std::uint64_t kForSmallFiles = std::uint64_t{64} << 10U;
  if (tip_when_room_was_made_ == catalog_.Copy().tip) return {};
  const std::uint64_t free =
      failed.is_by_quota ? 0 : catalog_.Files().FreeBytes(catalog_.Directory());
  const auto lacking = [&](std::uint64_t bytes) { return bytes - std::min(bytes, free); };
  const std::uint64_t base = std::max(SizeOfNewestBase(), failed.bytes);
  return {lacking(failed.bytes), lacking(base + base / 2 + kForSmallFiles)};
}

Maintenance::Outcome Maintenance::Run(Policy policy, const std::stop_token& stop,
                                      std::optional<FailedWrite> failed) {
  Outcome outcome;
  const auto attempt = [&](const auto& work) {
    try {
      work();
    } catch (const std::exception& error) {
      outcome.error = error.what();
      if (!failed) failed = FailedWrite::Of(error, SizeOfNewestBase());
    }
  };
  if (!failed) attempt([&] { CompactOne(policy, stop, outcome); });
  if (failed) attempt([&] { policy.shortfall = ShortfallAfter(*failed); });
  // A full disk lasts until files go. Any other failure may pass, and until then it is better to be
  // over the budget than to drop a whole tree of points.
  policy.can_compact = !failed;
  ForgetSetbacksOfPruned();
  policy.no_base = setbacks_.no_base;
  attempt([&] { ArchiveLedger(policy, stop); });
  const std::uint64_t publishes = catalog_.PublishCount();
  attempt([&] { PruneFiles(policy, outcome); });
  // A point that has just been marked or dropped may have made a base due.
  if (!failed && outcome.error.empty() && outcome.compactions == 0 &&
      catalog_.PublishCount() != publishes)
    attempt([&] { CompactOne(policy, stop, outcome); });
  if (!failed) attempt([&] { outcome.has_more_to_erase = eraser_.Step(stop); });
  attempt([&] { IfPossible([&] { catalog_.KeepReserve(); }); });
  return outcome;
}

void Maintenance::ForgetSetbacksOfPruned() {
  const auto is_gone = [this](SnapshotNumber target) { return !catalog_.RouteTo(target); };
  std::erase_if(setbacks_.no_base, is_gone);
  std::erase_if(setbacks_.no_delta, is_gone);
}

void Maintenance::CompactOne(const Policy& policy, const std::stop_token& stop, Outcome& outcome) {
  const Manifest manifest = catalog_.Copy();
  std::uint64_t free_bytes = 0;
  IfPossible([&] { free_bytes = catalog_.Files().FreeBytes(catalog_.Directory()); });
  while (!stop.stop_requested()) {
    const std::optional<Compaction> next = NextCompaction(manifest, policy, setbacks_, free_bytes);
    if (!next) return;
    if (!next->parent) {
      const auto should_stop = [&] { return stop.stop_requested() || IsOvertaken(next->target); };
      return Compact(manifest, FindRoute(manifest, next->target).value(), policy.workers,
                     should_stop, outcome);
    }
    if (MakeDelta(manifest, *next, stop)) {
      // It may have been a second root, and must not go back and forth as the budget is crossed.
      if (IsOverBudget(manifest, policy.retention)) setbacks_.no_delta.insert(next->target);
      ++outcome.compactions;
      return;
    }
    setbacks_.no_delta.insert(next->target);
  }
}

// Returns false if it would be too large, or is stopped. The point's own files will go, so those of
// its parent are first read from the disk: nothing is ever built on damage.
bool Maintenance::MakeDelta(const Manifest& manifest, const Compaction& plan,
                            const std::stop_token& stop) {
  FileSystem& files = catalog_.Files();
  const std::string& directory = catalog_.Directory();
  const std::function<bool()> should_stop = [&] { return stop.stop_requested(); };
  try {
    const Route to_parent = FindRoute(manifest, plan.parent.value()).value();
    const SnapshotView parent = OpenRoute(files, directory, manifest.world, to_parent);
    const SnapshotView target =
        OpenRoute(files, directory, manifest.world, FindRoute(manifest, plan.target).value());
    if (!IsDeltaWorthWriting(parent, target, plan.most_bytes, should_stop)) return false;
    for (FileEntry file : to_parent.Files()) {
      file.open = false;  // The writer may be adding to it.
      const FileScan scan = ScanFile(files, directory, manifest.world, file, ScanDepth::kDisk);
      if (!scan.damage.empty()) throw DamageError(scan.damage);
    }
    NewFile delta(catalog_, FileKind::kDelta, target.Info().timeline, plan.target);
    if (!WriteDelta(catalog_, delta, parent, target, should_stop)) return false;
    delta.Publish([](Manifest&) {});
    return true;
  } catch (const IoError&) {
    throw;  // It may pass.
  } catch (const Error&) {
    setbacks_.no_delta.insert(plan.target);
    throw;
  }
}

Maintenance::Outcome Maintenance::MakeBase(SnapshotNumber target, unsigned workers,
                                           const std::stop_token& stop) {
  Outcome outcome;
  try {
    const Manifest manifest = catalog_.Copy();
    const std::optional<Route> route = FindRoute(manifest, target);
    if (!route) throw Error(Concat("snapshot ", target, " is no longer kept"));
    outcome.base_bytes = route->base.size;
    if (route->base.last == target) return outcome;
    Compact(manifest, *route, workers, [&] { return stop.stop_requested(); }, outcome);
    if (outcome.compactions == 0) throw Error("the world was closed before its base was written");
  } catch (const std::exception& error) {
    outcome.error = error.what();
    outcome.lacks_room = FailedWrite::Of(error, 0).has_value();
  }
  return outcome;
}

void Maintenance::Compact(const Manifest& manifest, const Route& route, unsigned workers,
                          const std::function<bool()>& should_stop, Outcome& outcome) {
  try {
    const SnapshotView view =
        OpenRoute(catalog_.Files(), catalog_.Directory(), manifest.world, route);
    NewFile base(catalog_, FileKind::kBase, view.Info().timeline, route.target, NewFileKey(false),
                 view.Info().format);
    if (!WriteBase(catalog_, base, view, Counts::kMustMatch, workers, should_stop)) return;
    base.Publish([&](Manifest& next) {
      std::erase_if(next.files, [&](const FileEntry& file) {
        return file.kind == FileKind::kDelta && file.last == route.target;
      });
    });
    verified_.insert(base.entry.key);
    outcome.base_bytes = base.entry.size;
  } catch (const NameTakenError&) {
    setbacks_.no_base.insert(route.target);
    throw;
  } catch (const DamageError&) {
    setbacks_.no_base.insert(route.target);
    const std::vector<FileEntry> tip = FilesNeededBy(manifest, manifest.tip);
    outcome.tip_is_damaged =
        outcome.tip_is_damaged || (!tip.empty() && tip.front().key == route.base.key);
    throw;
  }
  ++outcome.compactions;
}

// Whether a full snapshot has since made a base of `target` pointless.
bool Maintenance::IsOvertaken(SnapshotNumber target) const {
  const Manifest manifest = catalog_.Copy();
  const std::optional<Route> tip = FindRoute(manifest, manifest.tip);
  return tip && tip->base.last > target &&
         std::ranges::find(manifest.points, target, &RestorePoint::number) == manifest.points.end();
}

// It waits until it has to, so that a ledger file grows in few, large steps.
void Maintenance::ArchiveLedger(const Policy& policy, const std::stop_token& stop) {
  const Manifest manifest = catalog_.Copy();
  const std::vector<FileEntry> waiting = FilesToArchive(manifest);
  if (waiting.empty()) return;
  Manifest pruned = manifest;
  Prune(pruned, policy);
  const auto last_doomed = std::find_if(waiting.rbegin(), waiting.rend(),
                                        [&](const auto& file) { return !pruned.Lists(file.key); });
  if (last_doomed == waiting.rend() && !SlowsQueries(waiting)) return;
  try {
    archive_.Add(waiting, stop);
    archive_failures_ = 0;
  } catch (const Error& error) {
    // The world's own saving comes first. A budget and remove-save are how an operator frees a
    // disk.
    const auto* const failure = dynamic_cast<const IoError*>(&error);
    const bool would_free_a_base = std::ranges::any_of(waiting, [&](const FileEntry& file) {
      return file.kind == FileKind::kBase && !pruned.Lists(file.key);
    });
    const bool is_full = failure != nullptr && IsLackOfSpace(*failure);
    const bool lasts = ++archive_failures_ >= kFailuresThatLast;
    const bool is_pressing =
        IsOverBudget(manifest, policy.retention)
            ? is_full || lasts
            : is_full && lasts && (would_free_a_base || policy.shortfall.to_go_on > 0);
    if (!is_pressing || last_doomed == waiting.rend()) throw;
    catalog_.Note([last = last_doomed->last](Manifest& next) { next.archived = last; });
    catalog_.Tell(Concat("to free the disk, the ledger loses the entries of snapshots ",
                         waiting.front().first, " to ", last_doomed->last,
                         ", which could not be archived: ", error.what()));
  }
}

bool Maintenance::IsVerified(const FileEntry& file) const {
  return file.open || verified_.contains(file.key);
}

void Maintenance::ReadBackTip(const Manifest& manifest) {
  for (const FileEntry& file : FilesNeededBy(manifest, manifest.tip)) {
    // One that was read back before may have been deleted since.
    const ScanDepth depth = IsVerified(file) ? ScanDepth::kFileHeader : ScanDepth::kDisk;
    const FileScan scan =
        ScanFile(catalog_.Files(), catalog_.Directory(), manifest.world, file, depth);
    if (!scan.damage.empty()) throw DamageError(scan.damage);
    if (!file.open) verified_.insert(file.key);
  }
}

void Maintenance::PruneFiles(const Policy& policy, Outcome& outcome) {
  const Manifest before = catalog_.Copy();
  Manifest after = before;
  Prune(after, policy, before.Archived());
  const bool drops_files = after.files.size() != before.files.size();
  try {
    if (drops_files) ReadBackTip(before);
  } catch (const DamageError&) {
    outcome.tip_is_damaged = true;
    throw;
  }
  if (FormatManifest(after) != FormatManifest(before)) {
    Dropped dropped;
    // The writer may have moved on meanwhile, so the plan is made again under the lock.
    const Catalog::Change prune = [&](Manifest& manifest) {
      const std::vector<FileEntry> tip = FilesNeededBy(manifest, manifest.tip);
      const std::vector<FileEntry> files = manifest.files;
      dropped = Prune(manifest, policy, manifest.Archived());
      if (!drops_files || tip.empty()) {
        manifest.files = files;
      } else if (!std::ranges::all_of(tip, [&](const auto& file) { return IsVerified(file); })) {
        // What was read back stays. But a writer that is always ahead must not stop all pruning.
        std::vector<FileEntry> kept = files;
        std::erase_if(kept, [&](const FileEntry& file) {
          return before.Lists(file.key) && !after.Lists(file.key) && !manifest.Lists(file.key);
        });
        manifest.files = std::move(kept);
      }
      // A file that was spared is told of by the run that does drop it. The ledger's are spared
      // only if a new budget has come meanwhile, and that is not told of until it is met.
      const auto is_spared = [&](FileKey key) { return manifest.Lists(key); };
      std::erase_if(dropped.young_history, is_spared);
      if (std::ranges::any_of(dropped.young_ledger, is_spared)) dropped.young_ledger.clear();
      SHARDKEEP_CHECK(tip.empty() || FindRoute(manifest, manifest.tip),
                      "pruning keeps the newest snapshot");
    };
    if (drops_files) {
      catalog_.PublishToFreeSpace(prune);
    } else {
      catalog_.Publish(prune);
    }
    TellOf(dropped, policy);
    if (drops_files && policy.shortfall.to_compact != 0) {
      Manifest planned = before;
      Prune(planned, policy);
      const bool some_wait_for_archiving = planned.files.size() < after.files.size();
      if (!some_wait_for_archiving) tip_when_room_was_made_ = before.tip;
    }
    std::erase_if(verified_, [&](FileKey key) { return !before.Lists(key); });
  }
  archive_.LetGoIfPruned();
  catalog_.RemoveUnlisted();
}

void Maintenance::TellOf(const Dropped& dropped, const Policy& policy) {
  const Retention& retention = policy.retention;
  if (!dropped.for_room.empty()) {
    catalog_.Tell("the disk is full, so these restore points have given way: " +
                  DescribePoints(dropped.for_room));
  }
  if (!dropped.beyond_count.empty()) {
    catalog_.Tell("the retention policy has dropped these restore points: " +
                  DescribePoints(dropped.beyond_count));
  }
  const std::string budget = Concat("the disk budget of ", retention.disk_budget, " bytes");
  if (!dropped.over_budget.empty()) {
    catalog_.Tell(
        Concat(budget, " has dropped these restore points: ", DescribePoints(dropped.over_budget)));
  }
  // These go on with every file, so they are not said each time.
  const auto now = std::chrono::steady_clock::now();
  if (!dropped.young_ledger.empty() && now >= next_word_of_ledger_) {
    next_word_of_ledger_ = now + std::chrono::hours(1);
    catalog_.Tell("ledger.disk_budget is dropping entries that are younger than ledger.keep");
  }
  if (dropped.young_history.empty() || now < next_word_of_budget_) return;
  next_word_of_budget_ = now + std::chrono::hours(1);
  std::vector<RestorePoint> slots = catalog_.Points();
  std::erase_if(slots,
                [](const RestorePoint& point) { return point.kind != RestorePoint::Kind::kSlot; });
  catalog_.Tell(
      Concat(policy.shortfall.to_compact != 0 ? "a full disk" : budget,
             " is dropping snapshots that are younger than the history of ",
             FormatDuration(retention.history),
             slots.empty() ? "" : "; these named saves keep their room: ", DescribePoints(slots)));
}

}  // namespace shardkeep::detail
