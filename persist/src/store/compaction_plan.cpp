#include "store/compaction_plan.h"

#include <algorithm>
#include <map>

#include "store/store_writer.h"

namespace shardkeep::detail {
namespace {

// Each restart adds a journal, and a reader holds a route's files open all at once.
constexpr std::size_t kMaxRouteJournals = 16;
// Enough for the default retention's 5 monthly, 30 daily and 23 hourly points in a row.
constexpr std::size_t kMaxChainFiles = 64;
constexpr std::uint64_t kMaxChainBytesInBases = 2;

// A snapshot that is kept as a restore point, and whose files are here.
struct KeptSnapshot {
  RestorePoint point;  // Of those that keep it, the one that lasts longest.
  Route route;
  bool is_in_history = false;  // Recent history needs all of its files anyway.

  [[nodiscard]] bool HasBase() const { return route.journals.empty(); }
  [[nodiscard]] bool IsInJournal() const { return route.Last().kind == FileKind::kJournal; }
};

// Only their order means anything.
int LifetimeOf(RestorePoint::Kind kind) {
  constexpr std::array kShortestFirst = {RestorePoint::Kind::kHourly, RestorePoint::Kind::kDaily,
                                         RestorePoint::Kind::kSeries, RestorePoint::Kind::kMonthly,
                                         RestorePoint::Kind::kSlot};
  return static_cast<int>(std::ranges::find(kShortestFirst, kind) - kShortestFirst.begin());
}

// A point with a name may be removed at any time, so only its own sort stands on it. It may itself
// be kept for any time, so otherwise it stands on a monthly one.
bool MayStandOn(const RestorePoint& child, const RestorePoint& parent) {
  if (parent.kind == RestorePoint::Kind::kSlot) return child.kind == parent.kind;
  if (parent.kind == RestorePoint::Kind::kSeries)
    return child.kind == parent.kind && child.name == parent.name;
  return parent.kind == RestorePoint::Kind::kMonthly ||
         LifetimeOf(parent.kind) >= LifetimeOf(child.kind);
}

int HalfYearOf(WallTime time) {
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time));
  return 2 * static_cast<int>(date.year()) + (date.month() >= std::chrono::July ? 1 : 0);
}

// Oldest first.
std::vector<KeptSnapshot> KeptSnapshots(const Manifest& manifest, const FileSet& history) {
  std::map<SnapshotNumber, RestorePoint> points;
  for (const RestorePoint& point : manifest.points) {
    RestorePoint& longest = points.try_emplace(point.number, point).first->second;
    if (LifetimeOf(point.kind) > LifetimeOf(longest.kind)) longest = point;
  }
  std::vector<KeptSnapshot> kept;
  for (const auto& [number, point] : points) {
    std::optional<Route> route = FindRoute(manifest, number);
    if (!route) continue;
    const bool is_in_history = std::ranges::all_of(
        route->Files(), [&](const FileEntry& file) { return history.Contains(file); });
    kept.push_back({point, std::move(*route), is_in_history});
  }
  return kept;
}

// If damage to one file would take all of these: the one that should get a base for that reason.
// It is one that lasts long, so that this is seldom needed.
std::optional<SnapshotNumber> SecondRootAmong(const std::vector<const KeptSnapshot*>& kept) {
  if (kept.empty() || kept.back()->point.time - kept.front()->point.time < std::chrono::hours(1))
    return std::nullopt;
  std::map<FileKey, std::size_t> users;
  bool is_one_needed_by_all = false;
  for (const KeptSnapshot* const snapshot : kept) {
    for (const FileEntry& file : snapshot->route.Files()) {
      if (++users[file.key] == kept.size()) is_one_needed_by_all = true;
    }
  }
  if (!is_one_needed_by_all) return std::nullopt;
  const auto lifetime_and_number = [](const KeptSnapshot* snapshot) {
    return std::pair(LifetimeOf(snapshot->point.kind), snapshot->point.number);
  };
  return std::ranges::max(std::span(kept).subspan(1), {}, lifetime_and_number)->point.number;
}

// The points in history have the newest base only for a while, so the older ones are judged by
// themselves too.
std::optional<SnapshotNumber> SecondRoot(const std::vector<KeptSnapshot>& kept) {
  std::vector<const KeptSnapshot*> all;
  std::vector<const KeptSnapshot*> older;
  for (const KeptSnapshot& snapshot : kept) {
    all.push_back(&snapshot);
    if (!snapshot.is_in_history) older.push_back(&snapshot);
  }
  const std::optional<SnapshotNumber> root = SecondRootAmong(older);
  return root ? root : SecondRootAmong(all);
}

class CompactionPlanner {
 public:
  CompactionPlanner(const Manifest& manifest, const Policy& policy, const Setbacks& setbacks,
                    std::uint64_t free_bytes)
      : manifest_(manifest),
        retention_(policy.retention),
        setbacks_(setbacks),
        free_bytes_(free_bytes),
        tip_(FindRoute(manifest, manifest.tip)),
        history_(NeededByHistory(manifest, policy.history_start)),
        kept_(KeptSnapshots(manifest, history_)),
        from_dropped_bases_(RoutesFromDroppedBases(manifest, history_)) {}

  [[nodiscard]] std::optional<Compaction> Next() const {
    if (const auto base = BaseOf(TargetForTip())) return base;
    // Oldest first, so that a parent has the route that it will keep.
    for (const KeptSnapshot& snapshot : kept_) {
      if (const auto compaction = ToLetGoOfFiles(snapshot)) return compaction;
    }
    if (HasRoomToSpare()) {
      if (const auto base = BaseOf(SecondRoot(kept_))) return base;
    }
    // Newest first, so that a second root stays where it is.
    for (auto snapshot = kept_.rbegin(); snapshot != kept_.rend(); ++snapshot) {
      if (!snapshot->HasBase()) continue;
      if (const auto delta = DeltaOf(*snapshot)) return delta;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::optional<Compaction> BaseOf(std::optional<SnapshotNumber> target) const {
    if (!target || setbacks_.no_base.contains(*target)) return std::nullopt;
    return Compaction{*target};
  }

  [[nodiscard]] std::optional<SnapshotNumber> TargetForTip() const {
    if (!tip_) return std::nullopt;
    const auto sealed = std::find_if(tip_->journals.rbegin(), tip_->journals.rend(),
                                     [](const FileEntry& file) { return !file.open; });
    // It has deltas in a directory that was pulled as of an old restore point.
    const bool is_long = tip_->JournalBytes() >= JournalAllowance(tip_->base, retention_) / 2 ||
                         tip_->journals.size() > kMaxRouteJournals || !tip_->Chain().empty();
    if (!is_long || sealed == tip_->journals.rend()) return std::nullopt;
    return sealed->last;
  }

  [[nodiscard]] bool HasRoomToSpare() const {
    constexpr std::uint64_t kFreeBases = 4;  // The newest snapshot's own files come first.
    const std::uint64_t base = tip_ ? tip_->base.size : 0;
    const bool is_disk_tight = free_bytes_ != 0 && free_bytes_ / kFreeBases < base;
    return !is_disk_tight && !IsOverBudget(manifest_, retention_, base);
  }

  [[nodiscard]] std::optional<Compaction> ToLetGoOfFiles(const KeptSnapshot& snapshot) const {
    if (snapshot.HasBase()) return std::nullopt;
    if (snapshot.IsInJournal()) {
      if (const auto delta = DeltaOf(snapshot)) return delta;
    }
    const bool begins_half_year =
        HalfYearOf(snapshot.route.base.last_time) != HalfYearOf(snapshot.point.time);
    const bool is_due = ((begins_half_year || StandsOnRemovedSave(snapshot)) && HasRoomToSpare()) ||
                        HoldsBackMoreThanABase(snapshot) || HasOutlivedItsBase(snapshot);
    return is_due ? BaseOf(snapshot.point.number) : std::nullopt;
  }

  // What a removed save held is to leave the disk. A delta cannot be replaced under its own name,
  // so the point gets a base first, and from that a delta if it has another parent. A series that
  // only turns over loses its oldest point, and that is left to HasOutlivedItsBase.
  [[nodiscard]] bool StandsOnRemovedSave(const KeptSnapshot& snapshot) const {
    const FileEntry& last = snapshot.route.Last();
    const std::vector<RestorePoint>& points = manifest_.points;
    if (last.kind != FileKind::kDelta ||
        std::ranges::find(points, last.predecessor, &RestorePoint::number) != points.end())
      return false;
    const RestorePoint& point = snapshot.point;
    if (point.kind != RestorePoint::Kind::kSeries) return point.kind == RestorePoint::Kind::kSlot;
    return std::ranges::any_of(points, [&](const RestorePoint& other) {
      return other.kind == point.kind && other.name == point.name &&
             other.number < last.predecessor;
    });
  }

  [[nodiscard]] bool HoldsBackMoreThanABase(const KeptSnapshot& snapshot) const {
    const Route& route = snapshot.route;
    std::uint64_t held_back = 0;
    for (const FileEntry& journal : std::span(route.journals).subspan(route.Chain().size())) {
      if (!history_.Contains(journal)) held_back += journal.size;
    }
    return held_back > route.base.size;
  }

  // A base in the place of the old one is not written for a trifle. But what a dropped snapshot
  // held is not to be kept for long, either.
  [[nodiscard]] bool HasOutlivedItsBase(const KeptSnapshot& snapshot) const {
    constexpr std::chrono::days kLongestKept{27};  // Less than any month.
    const Route& route = snapshot.route;
    if (std::ranges::find(from_dropped_bases_, route.target, &Route::target) ==
        from_dropped_bases_.end())
      return false;
    return route.JournalBytes() >= route.base.size / 4 ||
           manifest_.TipTime() - route.base.last_time >= kLongestKept ||
           (!route.Chain().empty() && IsOverBudget(manifest_, retention_));
  }

  [[nodiscard]] const KeptSnapshot* ParentOf(const KeptSnapshot& child) const {
    const KeptSnapshot* newest = nullptr;
    for (const RestorePoint& point : manifest_.points) {
      if (point.number >= child.point.number || !MayStandOn(child.point, point)) continue;
      const auto parent = std::ranges::find(
          kept_, point.number, [](const KeptSnapshot& snapshot) { return snapshot.point.number; });
      if (parent == kept_.end() || parent->route.Last().timeline != child.route.Last().timeline ||
          HalfYearOf(parent->route.base.last_time) != HalfYearOf(child.point.time))
        continue;
      if (newest == nullptr || newest->point.number < point.number) newest = &*parent;
    }
    return newest;
  }

  // Later points may stand on this one already, so it is judged by the store that it would give.
  [[nodiscard]] std::optional<Compaction> DeltaOf(const KeptSnapshot& snapshot) const {
    const SnapshotNumber target = snapshot.point.number;
    if (snapshot.is_in_history || setbacks_.no_delta.contains(target)) return std::nullopt;
    const KeptSnapshot* const parent = ParentOf(snapshot);
    if (parent == nullptr) return std::nullopt;
    const FileEntry delta{.kind = FileKind::kDelta,
                          .first = target,
                          .last = target,
                          .predecessor = parent->point.number,
                          .last_time = snapshot.point.time};
    if (manifest_.Find(delta.Name()) != nullptr) return std::nullopt;  // It leads from nowhere.
    Manifest trial = manifest_;
    trial.files.push_back(delta);
    const std::vector<KeptSnapshot> after = KeptSnapshots(trial, history_);
    if (snapshot.HasBase() && SecondRoot(after) && !IsOverBudget(manifest_, retention_))
      return std::nullopt;

    std::uint64_t most_bytes = snapshot.route.base.size / 4 * 3;
    for (const KeptSnapshot& other : after) {
      const std::span<const FileEntry> chain = other.route.Chain();
      if (std::ranges::find(chain, delta.key, &FileEntry::key) == chain.end()) continue;
      const std::uint64_t allowance = kMaxChainBytesInBases * other.route.base.size;
      if (chain.size() > kMaxChainFiles || TotalSize(chain) >= allowance) return std::nullopt;
      most_bytes = std::min(most_bytes, allowance - TotalSize(chain));
    }
    return Compaction{target, parent->point.number, most_bytes};
  }

  const Manifest& manifest_;
  const Retention& retention_;
  const Setbacks& setbacks_;
  std::uint64_t free_bytes_;
  std::optional<Route> tip_;
  FileSet history_;
  std::vector<KeptSnapshot> kept_;
  std::vector<Route> from_dropped_bases_;
};

}  // namespace

std::optional<Compaction> NextCompaction(const Manifest& manifest, const Policy& policy,
                                         const Setbacks& setbacks, std::uint64_t free_bytes) {
  return CompactionPlanner(manifest, policy, setbacks, free_bytes).Next();
}

}  // namespace shardkeep::detail
