#pragma once

#include "base/os/doorbell.h"
#include "engine/maintenance_thread.h"
#include "engine/sweep.h"
#include "store/store_writer.h"

namespace shardkeep::detail {

// One snapshot. The game thread fills in the first part and gives the job away; it may look again
// once it has the job back.
struct SnapshotJob {
  Cut cut;
  bool full = false;
  bool audit = false;
  std::vector<PointChange> point_changes;
  SnapshotInfo info;
  Retention retention;
  std::chrono::steady_clock::time_point cut_time;

  SnapshotResult result;
  bool next_must_be_full = false;
  Maintenance::Outcome maintenance;
  std::vector<RestorePoint> points;
};

// Owns a locked store, and the threads that write it. Its methods are the game thread's, and take
// no lock.
class SnapshotThread {
 public:
  SnapshotThread(EntityTable& table, FileSystem& files, const std::string& directory,
                 std::unique_ptr<FileLock> lock, StoreStart start, std::function<void()> wake);

  // One at a time.
  void Start(std::unique_ptr<SnapshotJob> job);

  // The job, if it has finished. With `wait`, a job must have been started.
  std::unique_ptr<SnapshotJob> TakeFinished(bool wait);

  // With no job in flight: stops the threads and seals the journal.
  void Close();

 private:
  enum class Stage : std::uint8_t { kIdle, kStarted, kFinished };

  void Run(const std::stop_token& stop);
  void Save(SnapshotJob& job);
  void Write(SnapshotJob& job, SweepPlan plan, bool& swept);
  SnapshotView OpenStoredWorld();

  EntityTable& table_;
  std::unique_ptr<FileLock> lock_;
  Catalog catalog_;
  StoreWriter writer_;
  SerialSet unsaved_;  // Every serial changed since the last durable snapshot.
  bool has_committed_ = false;
  std::function<void()> wake_host_;
  MaintenanceThread maintenance_;

  std::unique_ptr<SnapshotJob> job_;  // The snapshot thread's while `stage_` is kStarted.
  std::atomic<Stage> stage_ = Stage::kIdle;
  Doorbell started_;
  Doorbell finished_;
  std::jthread thread_;
};

}  // namespace shardkeep::detail
