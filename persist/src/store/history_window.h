#pragma once

#include <deque>

#include "store/manifest.h"

namespace shardkeep::detail {

// Tells which snapshots are recent. Their own times cannot, since a clock can be set. So it counts
// the time that this process has spent saving, and a server that is down, or cannot save, ages
// nothing out.
class HistoryWindow {
 public:
  // The snapshots of earlier runs have only their times to go by. Each gets the lesser of its ages
  // by `now` and by the newest snapshot, since either clock may be the wrong one.
  HistoryWindow(const Manifest& manifest, WallTime now);

  // `running_time` is by a steady clock, since this was made. Not every snapshot need be noted.
  void Note(SnapshotNumber number, std::chrono::milliseconds running_time);

  // No snapshot below this number is within `history` of the latest that was noted.
  SnapshotNumber Start(std::chrono::milliseconds history);

 private:
  struct Mark {
    SnapshotNumber number;
    std::chrono::milliseconds running_time;  // Negative for an earlier run's.
  };

  std::deque<Mark> marks_;  // In order of number.
  std::chrono::milliseconds latest_{};
  SnapshotNumber start_{};
};

}  // namespace shardkeep::detail
