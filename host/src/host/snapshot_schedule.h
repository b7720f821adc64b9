#pragma once

#include <map>

#include "config/config.h"

namespace shardkeep::detail {

// Decides when snapshots are due. The clocks are passed in, and it does no I/O.
class SnapshotSchedule {
 public:
  using Steady = std::chrono::steady_clock::time_point;

  // `last_save` is when the loaded snapshot was cut. A named run that has come due since its latest
  // restore point, or else since then, is made up once.
  SnapshotSchedule(const Config& config, const std::vector<RestorePoint>& points,
                   WallTime last_save, WallTime wall_now, Steady steady_now);

  // A schedule that has not changed keeps its next run.
  void Reconfigure(const Config& config, WallTime wall_now, Steady steady_now);

  std::vector<SnapshotRequest> TakeDue(WallTime wall_now, Steady steady_now);

  // Has a named run that failed go again, with the next regular snapshot.
  void Retry(const std::string& name);

 private:
  struct Named {
    Schedule schedule;
    WallTime next;
    bool failed = false;
  };

  std::chrono::milliseconds every_;
  std::optional<std::chrono::milliseconds> audit_every_;
  Steady next_;
  Steady last_audit_;
  WallTime latest_wall_;
  std::map<std::string, Named> named_;
};

}  // namespace shardkeep::detail
