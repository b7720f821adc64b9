#pragma once

#include <shardkeep/persist/database.h>

#include "config/config.h"
#include "host/background_worker.h"
#include "log.h"
#include "store/manifest.h"

namespace shardkeep::detail {

// The directories of that world's backups by those schedules. It is not for the game thread.
std::vector<std::string> ListScheduledBackups(const std::vector<Schedule>& schedules,
                                              const WorldId& world);

// Copies the runs of schedules that have a `backup_to`, on a thread of its own, since the other
// disk may be slow. Its methods are the game thread's.
class ScheduledBackups {
 public:
  ScheduledBackups(Mailbox& mailbox, const Log& log) : log_(log), worker_(mailbox) {}

  // Backs up a durable snapshot, and then removes that schedule's backups beyond its `backup_keep`.
  void Start(Database& world, const Config& config, const std::string& schedule_name,
             SnapshotNumber number);

  // At the end, which waits for the backup that is being written and drops those behind it.
  void TellOfUnfinished() const;

  [[nodiscard]] bool IsBusy() const { return !unfinished_.empty(); }

  // Why a schedule's latest backup failed, or that one is overdue; empty if all is well.
  [[nodiscard]] std::string Failure(const Config& config) const;

 private:
  const Log& log_;
  std::map<std::string, std::string> failures_;                   // By schedule.
  std::deque<std::chrono::steady_clock::time_point> unfinished_;  // When each was asked for.
  BackgroundWorker worker_;
};

}  // namespace shardkeep::detail
