#pragma once

#include <shardkeep/persist/database.h>

#include "engine/snapshot_thread.h"

namespace shardkeep::detail {

// The game thread's side of snapshots: it gathers requests, makes the cut and delivers results.
class Snapshotter {
 public:
  Snapshotter(EntityTable& table, const OpenOptions& options, FileSystem& files,
              std::unique_ptr<FileLock> lock, StoreStart start);

  void Request(const SnapshotRequest& request, Database::SnapshotCallback done);
  void RequestRemoval(const std::string& name, Database::SnapshotCallback done);

  // Between ticks only. Does nothing unless a snapshot is wanted and none is in flight.
  void CutIfWanted(WorldTime now);

  // Delivers the result of the snapshot in flight, if it has one.
  void Poll(bool wait);
  void Close() { thread_.Close(); }

  [[nodiscard]] bool MustBeFull() const { return must_be_full_; }
  [[nodiscard]] SnapshotStatus Status() const;
  [[nodiscard]] const std::vector<RestorePoint>& Points() const { return points_; }

  Retention retention;

 private:
  SnapshotJob& Wanted(Database::SnapshotCallback done);

  EntityTable& table_;
  SnapshotStatus status_;
  std::vector<RestorePoint> points_;
  bool must_be_full_;
  std::unique_ptr<SnapshotJob> wanted_;
  std::vector<Database::SnapshotCallback> waiting_for_next_;
  std::vector<Database::SnapshotCallback> waiting_for_current_;
  std::chrono::nanoseconds last_cut_time_{};
  SnapshotThread thread_;
};

}  // namespace shardkeep::detail
