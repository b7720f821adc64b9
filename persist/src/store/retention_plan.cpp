#include "store/retention_plan.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "store/store_writer.h"

namespace shardkeep::detail {
namespace {

using Kind = RestorePoint::Kind;

bool IsUpgradePin(const RestorePoint& point) {
  return point.kind == Kind::kSlot && point.name == Concat(kBeforeUpgrade, point.number);
}

// A sort of restore point of which Retention keeps so many.
struct CountedPoints {
  Kind kind;
  std::uint32_t Retention::* count;

  [[nodiscard]] bool Includes(const RestorePoint& point) const {
    return kind == Kind::kSlot ? IsUpgradePin(point) : point.kind == kind;
  }
  [[nodiscard]] std::vector<RestorePoint> In(const Manifest& manifest) const {
    std::vector<RestorePoint> points = manifest.points;
    std::erase_if(points, [&](const RestorePoint& point) { return !Includes(point); });
    return points;
  }
};
constexpr std::array<CountedPoints, 4> kCountedPoints = {{{Kind::kHourly, &Retention::hourly},
                                                          {Kind::kDaily, &Retention::daily},
                                                          {Kind::kMonthly, &Retention::monthly},
                                                          {Kind::kSlot, &Retention::upgrades}}};

std::int64_t PeriodOf(Kind kind, WallTime time) {
  if (kind == Kind::kHourly)
    return std::chrono::floor<std::chrono::hours>(time).time_since_epoch().count();
  const auto day = std::chrono::floor<std::chrono::days>(time);
  if (kind == Kind::kDaily) return day.time_since_epoch().count();
  const std::chrono::year_month_day date(day);
  return std::int64_t{static_cast<int>(date.year())} * 12 + static_cast<unsigned>(date.month());
}

// Whether the writer may have made it. Only such a file has recent history, or entries to archive.
bool IsOfHistory(const FileEntry& file) {
  return file.kind == FileKind::kBase || file.kind == FileKind::kJournal;
}

FileSet Needed(const Manifest& manifest, SnapshotNumber history_start) {
  FileSet needed = NeededByHistory(manifest, history_start);
  for (const RestorePoint& point : manifest.points) needed.AddNeededBy(manifest, point.number);
  return needed;
}

std::uint64_t SizeOf(const Manifest& manifest, const FileSet& files) {
  std::uint64_t size = 0;
  for (const FileEntry& file : manifest.files) size += files.Contains(file) ? file.size : 0;
  return size;
}

// Dropping the oldest point of a tree frees nothing until the next has a base. The budget counts on
// that, or it would drop the whole tree. These are the routes that such a base will replace.
std::vector<Route> RoutesAwaitingBases(const Manifest& manifest, const Policy& policy,
                                       SnapshotNumber history_start) {
  if (!policy.can_compact) return {};
  std::vector<Route> routes =
      RoutesFromDroppedBases(manifest, NeededByHistory(manifest, history_start));
  std::erase_if(routes, [&](const Route& route) {
    return route.Chain().empty() || policy.no_base.contains(route.target);
  });
  return routes;
}

bool FitsBudget(const Manifest& manifest, const Policy& policy, SnapshotNumber history_start) {
  if (policy.retention.disk_budget == 0) return true;
  std::uint64_t size = SizeOf(manifest, Needed(manifest, history_start));
  if (size <= policy.retention.disk_budget) return true;
  for (const Route& route : RoutesAwaitingBases(manifest, policy, history_start)) {
    for (const FileEntry& file : route.journals)
      size -= file.kind == FileKind::kDelta ? file.size : 0;
  }
  return size <= policy.retention.disk_budget;
}

bool IsAmong(const RestorePoint& point, const std::vector<RestorePoint>& points) {
  return std::ranges::any_of(points, [&](const RestorePoint& other) {
    return other.kind == point.kind && other.number == point.number && other.name == point.name;
  });
}

// Gives up the oldest restore point that `may_go`, or else the oldest file of history. Returns
// false if there is neither.
bool GiveUpOldest(Manifest& manifest, const std::function<bool(const RestorePoint&)>& may_go,
                  SnapshotNumber& history_start, std::vector<RestorePoint>& dropped) {
  const auto point = std::ranges::find_if(manifest.points, may_go);
  std::optional<SnapshotNumber> oldest_file;
  for (const FileEntry& file : manifest.files) {
    if (IsOfHistory(file) && !file.open && file.last >= history_start)
      oldest_file = std::min(file.last, oldest_file.value_or(file.last));
  }
  if (point != manifest.points.end() && (!oldest_file || point->number <= *oldest_file)) {
    dropped.push_back(*point);
    manifest.points.erase(point);
    return true;
  }
  if (oldest_file) history_start = *oldest_file + 1;
  return oldest_file.has_value();
}

bool CountsInBudget(const RestorePoint& point) {
  return point.kind != Kind::kSlot || IsUpgradePin(point);
}

// Returns the points that it has given up. Nobody asked for those one by one.
std::vector<RestorePoint> MakeRoom(Manifest& manifest, Shortfall shortfall,
                                   SnapshotNumber& history_start) {
  constexpr std::size_t kNewestKept = 3;
  std::set<SnapshotNumber> old;
  for (const RestorePoint& point : manifest.points) {
    if (point.name.empty()) old.insert(point.number);
  }
  for (std::size_t i = 0; i < kNewestKept && !old.empty(); ++i) old.erase(std::prev(old.end()));
  const auto may_go = [&](const RestorePoint& point) {
    return point.name.empty() && old.contains(point.number);
  };
  Manifest trial = manifest;
  SnapshotNumber start = history_start;
  const std::uint64_t size = SizeOf(trial, Needed(trial, start));
  std::uint64_t freed = 0;
  std::vector<RestorePoint> dropped;
  while (freed < shortfall.to_compact && GiveUpOldest(trial, may_go, start, dropped))
    freed = size - SizeOf(trial, Needed(trial, start));
  if (freed == 0 || freed < shortfall.to_go_on) return {};
  // A point that later ones stand on would go in vain.
  const FileSet needed = Needed(trial, start);
  std::erase_if(dropped, [&](const RestorePoint& point) {
    return std::ranges::all_of(FilesNeededBy(trial, point.number),
                               [&](const FileEntry& file) { return needed.Contains(file); });
  });
  std::erase_if(manifest.points, [&](const RestorePoint& point) {
    return point.name.empty() &&
           std::ranges::find(dropped, point.number, &RestorePoint::number) != dropped.end();
  });
  history_start = start;
  return dropped;
}

// Returns the points that it has given up, of those in `established`. One that there was no room to
// make is no loss.
std::vector<RestorePoint> MeetBudget(Manifest& manifest, const Policy& policy,
                                     const std::vector<RestorePoint>& established,
                                     SnapshotNumber& history_start) {
  std::vector<RestorePoint> points = manifest.points;
  std::vector<RestorePoint> dropped;
  while (!FitsBudget(manifest, policy, history_start)) {
    if (!GiveUpOldest(manifest, CountsInBudget, history_start, dropped)) break;
  }
  if (dropped.empty()) return {};

  // A point whose files all stay would go in vain, unless that is what makes a base due.
  const FileSet needed = Needed(manifest, history_start);
  FileSet replaced;
  for (const Route& route : RoutesAwaitingBases(manifest, policy, history_start))
    replaced.Add(route.base);
  const auto stays = [&](const FileEntry& file) {
    return needed.Contains(file) && !replaced.Contains(file);
  };
  std::erase_if(dropped, [&](const RestorePoint& point) {
    return IsAmong(point, established) &&
           std::ranges::all_of(FilesNeededBy(manifest, point.number), stays);
  });
  std::erase_if(points, [&](const RestorePoint& point) { return IsAmong(point, dropped); });
  manifest.points = std::move(points);
  std::erase_if(dropped, [&](const RestorePoint& point) { return !IsAmong(point, established); });
  return dropped;
}

void MarkPeriods(Manifest& manifest, const Retention& retention) {
  const WallTime now = manifest.TipTime();
  for (const CountedPoints& sort : kCountedPoints) {
    if (sort.kind == Kind::kSlot || retention.*sort.count == 0) continue;
    const bool is_marked = std::ranges::any_of(manifest.points, [&](const RestorePoint& point) {
      return point.kind == sort.kind && PeriodOf(sort.kind, point.time) == PeriodOf(sort.kind, now);
    });
    if (!is_marked) manifest.points.push_back({sort.kind, "", manifest.tip, now});
  }
}

// Whether a wrong clock has dated it, to judge by the points of its sort and the newest snapshot.
bool IsOutOfOrder(const std::vector<RestorePoint>& points, std::size_t index, WallTime now) {
  const bool is_last = index + 1 == points.size();
  const WallTime before = index == 0 ? WallTime::min() : points[index - 1].time;
  const WallTime after = is_last ? now : points[index + 1].time;
  const WallTime time = points[index].time;
  if (is_last && time > now) return true;
  return before <= after && (time < before || time > after);
}

// Whether there is one too many only because the newest follows a gap. The clock may have leapt,
// and may yet leap back, so that point takes no other's place until its period is over.
bool HasOneOnTrial(const std::vector<RestorePoint>& points, std::uint32_t count) {
  if (points.size() != count + 1U || count == 0 || points.back().kind == Kind::kSlot) return false;
  const Kind kind = points.back().kind;
  return PeriodOf(kind, points.back().time) != PeriodOf(kind, points[count - 1].time) + 1;
}

// Of the points of one sort: which must go next, if there are too many.
std::optional<RestorePoint> ExcessPoint(const std::vector<RestorePoint>& points,
                                        std::uint32_t count, WallTime now) {
  if (points.size() <= count) return std::nullopt;
  const Kind kind = points.back().kind;
  if (kind == Kind::kSlot) return points.front();
  if (HasOneOnTrial(points, count) && PeriodOf(kind, points.back().time) == PeriodOf(kind, now))
    return std::nullopt;
  for (std::size_t index = points.size(); index-- > 0;) {
    if (IsOutOfOrder(points, index, now)) return points[index];
  }
  return points.front();
}

// Returns what it drops, unless that only ends a trial.
std::vector<RestorePoint> DropBeyondCounts(Manifest& manifest, const Retention& retention) {
  std::vector<RestorePoint> dropped;
  for (const CountedPoints& sort : kCountedPoints) {
    const std::uint32_t count = retention.*sort.count;
    const bool is_turnover = HasOneOnTrial(sort.In(manifest), count);
    while (const auto excess = ExcessPoint(sort.In(manifest), count, manifest.TipTime())) {
      std::erase_if(manifest.points, [&](const RestorePoint& point) {
        return sort.Includes(point) && point.number == excess->number;
      });
      if (!is_turnover) dropped.push_back(*excess);
    }
  }
  return dropped;
}

// How long before the newest snapshot each ledger file ends. It is summed from one dated snapshot
// to the next, and a step counts for at most two days. So neither downtime nor a leap of the clock
// empties the ledger.
std::map<SnapshotNumber, std::chrono::milliseconds> LedgerAges(const Manifest& manifest) {
  constexpr std::chrono::milliseconds kLongestStep = std::chrono::days(2);
  std::map<SnapshotNumber, WallTime, std::greater<>> times;
  for (const RestorePoint& point : manifest.points) times[point.number] = point.time;
  for (const FileEntry& file : manifest.files) {
    if (file.first <= file.last) times[file.last] = file.last_time;
  }
  std::map<SnapshotNumber, std::chrono::milliseconds> ages;
  std::chrono::milliseconds age{};
  WallTime later = manifest.TipTime();
  for (const auto& [number, time] : times) {
    ages[number] = age += std::clamp(std::exchange(later, time) - time, {}, kLongestStep);
  }
  return ages;
}

// Returns the files that only the budget has dropped.
std::vector<FileKey> PruneLedger(Manifest& manifest) {
  const auto [keep, budget] = manifest.ledger_retention;
  std::vector<FileEntry> files = manifest.files;
  std::erase_if(files, [](const FileEntry& file) { return file.kind != FileKind::kLedger; });
  if (files.empty()) return {};
  std::ranges::sort(files, std::greater(), &FileEntry::first);
  const std::map<SnapshotNumber, std::chrono::milliseconds> ages = LedgerAges(manifest);
  FileSet doomed;
  std::uint64_t size = 0;
  std::vector<FileKey> young;
  for (const FileEntry& file : files) {
    size += file.size;
    const bool is_too_old = ages.at(file.last) > keep;
    const bool is_over_budget = budget != 0 && size > budget;
    if (is_too_old || is_over_budget) doomed.Add(file);
    if (is_over_budget && !is_too_old) young.push_back(file.key);
  }
  manifest.archived = manifest.Archived();
  std::erase_if(manifest.files, [&](const FileEntry& file) { return doomed.Contains(file); });
  return young;
}

std::string_view LabelOf(const RestorePoint& point) {
  if (point.kind == Kind::kHourly) return "hourly";
  if (point.kind == Kind::kDaily) return "daily";
  if (point.kind == Kind::kMonthly) return "monthly";
  return point.name;
}

}  // namespace

FileSet NeededByHistory(const Manifest& manifest, SnapshotNumber start) {
  FileSet needed;
  needed.AddNeededBy(manifest, manifest.tip);
  for (const FileEntry& file : manifest.files) {
    if (!IsOfHistory(file) || (!file.open && file.last < start)) continue;
    needed.Add(file);
    needed.AddNeededBy(manifest, file.first);
  }
  return needed;
}

std::vector<Route> RoutesFromDroppedBases(const Manifest& manifest, const FileSet& history) {
  std::set<SnapshotNumber> numbers;
  for (const RestorePoint& point : manifest.points) numbers.insert(point.number);
  FileSet bases_in_use = history;
  std::vector<Route> routes;
  for (const SnapshotNumber number : numbers) {
    const std::optional<Route> route = FindRoute(manifest, number);
    if (!route || bases_in_use.Contains(route->base)) continue;
    bases_in_use.Add(route->base);
    if (!route->journals.empty()) routes.push_back(*route);
  }
  return routes;
}

bool IsOverBudget(const Manifest& manifest, const Retention& retention, std::uint64_t with_more) {
  std::uint64_t size = with_more;
  for (const FileEntry& file : manifest.files)
    size += file.kind == FileKind::kLedger ? 0 : file.size;
  return retention.disk_budget != 0 && size > retention.disk_budget;
}

Dropped Prune(Manifest& manifest, const Policy& policy, SnapshotNumber archived) {
  const Retention& retention = policy.retention;
  Dropped dropped;
  dropped.beyond_count = DropBeyondCounts(manifest, retention);
  const std::vector<RestorePoint> points_before = manifest.points;
  MarkPeriods(manifest, retention);
  DropBeyondCounts(manifest, retention);

  SnapshotNumber history_start = policy.history_start;
  if (policy.shortfall.to_compact != 0)
    dropped.for_room = MakeRoom(manifest, policy.shortfall, history_start);
  dropped.over_budget = MeetBudget(manifest, policy, points_before, history_start);
  const FileSet needed = Needed(manifest, history_start);
  dropped.young_ledger = PruneLedger(manifest);
  std::erase_if(manifest.files, [&](const FileEntry& file) {
    if (needed.Contains(file) || file.kind == FileKind::kLedger) return false;
    if (!IsOfHistory(file)) return true;
    if (file.last > archived) return false;
    if (file.last >= policy.history_start) dropped.young_history.push_back(file.key);
    return true;
  });
  SnapshotNumber oldest{UINT64_MAX};
  for (const FileEntry& file : manifest.files) oldest = std::min(oldest, file.first);
  std::erase_if(manifest.erasures.list, [&](const Erasure& erasure) {
    return erasure.is_done_everywhere && erasure.through < oldest;
  });
  return dropped;
}

void CoverPoints(Retention& retention, const Manifest& manifest) {
  for (const CountedPoints& sort : kCountedPoints) {
    const std::vector<RestorePoint> points = sort.In(manifest);
    std::uint32_t& count = retention.*sort.count;
    if (!HasOneOnTrial(points, count))
      count = std::max(count, static_cast<std::uint32_t>(points.size()));
  }
}

std::string DescribePoints(const std::vector<RestorePoint>& points) {
  constexpr std::size_t kMostNamed = 50;
  std::vector<std::string> parts;
  for (const RestorePoint& point : std::span(points).first(std::min(points.size(), kMostNamed))) {
    parts.push_back(
        Concat(LabelOf(point), " (snapshot ", point.number, ", ", FormatTime(point.time), ")"));
  }
  if (points.size() > kMostNamed)
    parts.push_back(Concat("and ", points.size() - kMostNamed, " more"));
  return Join(parts, ", ");
}

Backlog BacklogOf(const std::optional<Route>& tip, const Retention& retention) {
  if (!tip) return {};
  return {tip->base.size, tip->JournalBytes(), JournalAllowance(tip->base, retention)};
}

bool IsBaseDue(const Backlog& backlog, std::uint64_t changed) {
  // Compaction catches up with this much in a moment, and at no cost to the game.
  constexpr std::uint64_t kLeastBytes = std::uint64_t{16} << 20U;
  if (changed == 0 || backlog.frame_records == 0) return false;
  const std::uint64_t percent = std::min<std::uint64_t>(100 * changed / backlog.frame_records, 150);
  const std::uint64_t next_frame = backlog.frame_bytes * percent / 100;
  const std::uint64_t most_of_a_base = std::max(backlog.base_bytes / 4 * 3, kLeastBytes);
  return std::min(backlog.frame_bytes, next_frame) >= most_of_a_base ||
         backlog.journal_bytes + next_frame + next_frame / 4 >  // In case it is larger.
             std::max({backlog.allowance, backlog.base_bytes, kLeastBytes});
}

}  // namespace shardkeep::detail
