#include "host/snapshot_schedule.h"

#include <utility>

namespace shardkeep::detail {
namespace {

// A smaller step back is waited out, so that nothing runs twice. A larger one is a correction,
// after which runs planned by the wrong clock could be years away.
constexpr std::chrono::hours kClockCorrection{3};

}  // namespace

SnapshotSchedule::SnapshotSchedule(const Config& config, const std::vector<RestorePoint>& points,
                                   WallTime last_save, WallTime wall_now, Steady steady_now)
    : every_(config.every),
      next_(steady_now + config.every),
      last_audit_(steady_now),
      latest_wall_(last_save) {
  // What a wrong clock has dated in the future tells nothing of when a run is due.
  const auto is_credible = [&](WallTime time) { return time <= wall_now + kClockCorrection; };
  if (!is_credible(last_save)) latest_wall_ = wall_now;
  Reconfigure(config, latest_wall_, steady_now);
  for (const RestorePoint& point : points) {
    const auto named = named_.find(point.name);
    if (named != named_.end() && point.kind == RestorePoint::Kind::kSeries &&
        is_credible(point.time))
      named->second.next = named->second.schedule.cron.Next(point.time);
  }
}

void SnapshotSchedule::Reconfigure(const Config& config, WallTime wall_now, Steady steady_now) {
  if (config.every != every_) next_ = steady_now + config.every;
  every_ = config.every;
  audit_every_ = config.audit_every;
  const std::map<std::string, Named> before = std::exchange(named_, {});
  for (const Schedule& schedule : config.schedules) {
    const auto old = before.find(schedule.name);
    const bool same = old != before.end() &&
                      old->second.schedule.cron.Expression() == schedule.cron.Expression() &&
                      old->second.schedule.cron.Zone() == schedule.cron.Zone();
    named_.emplace(schedule.name,
                   Named{schedule, same ? old->second.next : schedule.cron.Next(wall_now),
                         same && old->second.failed});
  }
}

std::vector<SnapshotRequest> SnapshotSchedule::TakeDue(WallTime wall_now, Steady steady_now) {
  std::vector<SnapshotRequest> due;
  const bool regular = steady_now >= next_;
  if (regular) {
    next_ = next_ + every_ > steady_now ? next_ + every_ : steady_now + every_;
    due.emplace_back();
  }
  if (audit_every_ && steady_now >= last_audit_ + *audit_every_) {
    last_audit_ = steady_now;
    due.emplace_back().audit = true;
  }
  const bool corrected = wall_now < latest_wall_ - kClockCorrection;
  latest_wall_ = corrected ? wall_now : std::max(latest_wall_, wall_now);
  for (auto& [name, named] : named_) {
    if (corrected) named.next = named.schedule.cron.Next(wall_now);
    if (wall_now < named.next && !(named.failed && regular)) continue;
    if (wall_now >= named.next) named.next = named.schedule.cron.Next(wall_now);
    named.failed = false;
    due.push_back({false, false, name, named.schedule.keep});
  }
  return due;
}

void SnapshotSchedule::Retry(const std::string& name) {
  if (const auto named = named_.find(name); named != named_.end()) named->second.failed = true;
}

}  // namespace shardkeep::detail
