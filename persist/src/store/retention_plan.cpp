#include "store/retention_plan.h"

#include <algorithm>

#include "store/route.h"
#include "store/store_writer.h"

namespace shardkeep::detail {
namespace {

using Kind = RestorePoint::Kind;

// Each restart adds a journal, and a reader holds a route's files open all at once.
constexpr std::size_t kMaxRouteJournals = 16;

std::array<std::pair<Kind, std::uint32_t>, 3> Periods(const Retention& retention) {
  return {{{Kind::kHourly, retention.hourly},
           {Kind::kDaily, retention.daily},
           {Kind::kMonthly, retention.monthly}}};
}

std::int64_t PeriodOf(Kind kind, WallTime time) {
  if (kind == Kind::kHourly)
    return std::chrono::floor<std::chrono::hours>(time).time_since_epoch().count();
  const auto day = std::chrono::floor<std::chrono::days>(time);
  if (kind == Kind::kDaily) return day.time_since_epoch().count();
  const std::chrono::year_month_day date(day);
  return std::int64_t{static_cast<int>(date.year())} * 12 + static_cast<unsigned>(date.month());
}

// What the tip, and every snapshot since `cutoff`, needs.
FileSet NeededByHistory(const Manifest& manifest, WallTime cutoff) {
  FileSet needed;
  needed.AddNeededBy(manifest, manifest.tip);
  for (const FileEntry& file : manifest.files) {
    if (!file.open && file.last_time < cutoff) continue;
    needed.Add(file);
    needed.AddNeededBy(manifest, file.first);
  }
  return needed;
}

FileSet Needed(const Manifest& manifest, WallTime cutoff) {
  FileSet needed = NeededByHistory(manifest, cutoff);
  for (const RestorePoint& point : manifest.points) needed.AddNeededBy(manifest, point.number);
  return needed;
}

std::uint64_t SizeOf(const Manifest& manifest, const FileSet& files) {
  std::uint64_t size = 0;
  for (const FileEntry& file : manifest.files) size += files.Contains(file) ? file.size : 0;
  return size;
}

// Gives up the oldest restore point that is not a slot, or else the oldest file of history.
bool GiveUpOldest(Manifest& manifest, WallTime& cutoff) {
  const auto point = std::find_if(manifest.points.begin(), manifest.points.end(),
                                  [](const RestorePoint& p) { return p.kind != Kind::kSlot; });
  std::optional<WallTime> oldest_file;
  for (const FileEntry& file : manifest.files) {
    if (!file.open && file.last_time >= cutoff)
      oldest_file = std::min(file.last_time, oldest_file.value_or(file.last_time));
  }
  if (point != manifest.points.end() && (!oldest_file || point->time <= *oldest_file)) {
    manifest.points.erase(point);
    return true;
  }
  if (oldest_file) cutoff = *oldest_file + std::chrono::milliseconds(1);
  return oldest_file.has_value();
}

}  // namespace

void MarkPeriods(Manifest& manifest, const Retention& retention) {
  const WallTime now = manifest.TipTime();
  for (const auto& period : Periods(retention)) {
    const Kind kind = period.first;
    const bool marked =
        std::any_of(manifest.points.begin(), manifest.points.end(), [&](const RestorePoint& point) {
          return point.kind == kind && PeriodOf(kind, point.time) == PeriodOf(kind, now);
        });
    if (!marked && period.second > 0) manifest.points.push_back({kind, "", manifest.tip, now});
  }
}

void Prune(Manifest& manifest, const Retention& retention) {
  for (const auto& period : Periods(retention)) {
    const auto is_of_kind = [&](const RestorePoint& point) { return point.kind == period.first; };
    std::int64_t excess =
        std::count_if(manifest.points.begin(), manifest.points.end(), is_of_kind) - period.second;
    std::erase_if(manifest.points,
                  [&](const RestorePoint& point) { return is_of_kind(point) && excess-- > 0; });
  }
  WallTime cutoff = manifest.TipTime() - retention.history;
  FileSet needed = Needed(manifest, cutoff);
  while (retention.disk_budget != 0 && SizeOf(manifest, needed) > retention.disk_budget &&
         GiveUpOldest(manifest, cutoff)) {
    needed = Needed(manifest, cutoff);
  }
  std::erase_if(manifest.files, [&](const FileEntry& file) { return !needed.Contains(file); });
}

std::vector<SnapshotNumber> WantedBases(const Manifest& manifest, const Retention& retention) {
  std::vector<SnapshotNumber> wanted;
  if (const std::optional<Route> tip = FindRoute(manifest, manifest.tip)) {
    const auto sealed = std::find_if(tip->journals.rbegin(), tip->journals.rend(),
                                     [](const FileEntry& f) { return !f.open; });
    const bool is_long = tip->JournalBytes() >= JournalAllowance(tip->base, retention) / 2 ||
                         tip->journals.size() > kMaxRouteJournals;
    if (is_long && sealed != tip->journals.rend()) wanted.push_back(sealed->last);
  }
  // An old point keeps its journals until a base of its own would take less room than they do.
  const FileSet in_history = NeededByHistory(manifest, manifest.TipTime() - retention.history);
  for (const RestorePoint& point : manifest.points) {
    const std::optional<Route> route = FindRoute(manifest, point.number);
    if (!route) continue;
    std::uint64_t held_back = 0;
    for (const FileEntry& journal : route->journals) {
      if (!in_history.Contains(journal)) held_back += journal.size;
    }
    if (held_back > route->base.size) wanted.push_back(point.number);
  }
  return wanted;
}

}  // namespace shardkeep::detail
