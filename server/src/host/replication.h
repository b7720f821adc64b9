#pragma once

#include <shardkeep/persist/database.h>

#include "config/config.h"
#include "log.h"
#include "replica/replica.h"

namespace shardkeep::detail {

// A server's dealings with its replica, if it has one, and with a directory that was a standby. The
// game thread's. Call the first three in order.
class Replication {
 public:
  // Throws UsageError if a replica is configured and cannot be had.
  Replication(const Config& config, const Log& log);

  // If the directory is a standby: sends its follower away, fences the old primary, and catches up.
  // A start that is bound to fail throws before the fencing.
  void BeforeLoad(const Registry& types, const OpenOptions& options) const;

  // Before the first snapshot. `on_progress` is called on another thread when ConfirmedSnapshot
  // rises.
  void AfterLoad(std::function<void()> on_progress);

  // A few times a second. Logs each change of state. Commits go up once a second, however many.
  void Update(const SnapshotStatus& saves);

  // The same, after a snapshot that should not wait.
  void UploadAtOnce(const SnapshotStatus& saves);

  // The newest of this server's snapshots that the replica is known to hold.
  [[nodiscard]] SnapshotNumber ConfirmedSnapshot() const;
  [[nodiscard]] bool IsFailing() const;

  // After the last snapshot. Waits a few seconds at most.
  void Finish(const SnapshotStatus& saves);

  [[nodiscard]] std::optional<ReplicaStatus> Status() const;

 private:
  bool TakeoverStep(const std::function<void()>& step) const;  // NOLINT(modernize-use-nodiscard)

  std::string directory_;
  std::optional<ReplicaLocation> location_;
  const Log& log_;
  std::unique_ptr<Replicator> replicator_;
  std::optional<Lineage> lineage_;  // While there is no replicator to have it.
  SnapshotNumber noted_{};
  SnapshotNumber woken_for_{};
  std::chrono::steady_clock::time_point next_wake_;
  ReplicaStatus::State logged_state_ = ReplicaStatus::State::kStarting;
  std::chrono::steady_clock::time_point logged_at_;
};

}  // namespace shardkeep::detail
