#pragma once

#include <shardkeep/persist/database.h>

#include <deque>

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
  // A start that is bound to fail throws before the fencing. If the replica cannot be reached, it
  // sets `options.from`. So it does if it `restores_copy`, which then takes the replica over.
  void BeforeLoad(const Registry& types, OpenOptions& options, bool restores_copy);
  [[nodiscard]] bool HasStoppedPrimary() const { return has_stopped_primary_; }

  // Before the first snapshot; or after a deploy, once the old build has let go. `on_progress` is
  // called on another thread when ConfirmedSnapshot rises.
  void AfterLoad(std::shared_ptr<FileSystem> directory, std::function<void()> on_progress);

  // A few times a second. Logs each change of state. What has changed goes up as `replica.every`
  // allows, and quicksaves once a second at most. A world in which nothing changes goes up rarely.
  void Update(const SnapshotStatus& saves);

  // The same, after a scheduled snapshot, which need not wait for that second to pass.
  void AfterSnapshot(const SnapshotStatus& saves);

  // The same, when somebody waits: for the latest change, or for the latest snapshot.
  void UploadChanges(const SnapshotStatus& saves);
  void UploadAtOnce(const SnapshotStatus& saves);

  // The newest of this server's snapshots that the replica is known to hold, or to hold all the
  // changes of.
  [[nodiscard]] SnapshotNumber ConfirmedSnapshot() const;
  [[nodiscard]] bool IsFailing() const;

  // Whether another server has the replica now, so that nothing which is done here will last.
  [[nodiscard]] bool IsReplaced() const {
    return was_replaced_ || (replicator_ != nullptr && replicator_->IsReplaced());
  }

  // After the first snapshot. Gives the store a moment to say whether this one is replaced.
  void AwaitFirstAnswer() const;

  // After the last snapshot. Waits a few seconds at most.
  void Finish(const SnapshotStatus& saves);

  // After Finish, or for a deploy. Stops uploading, and gives up its share of the data directory's
  // lock.
  void ReleaseDirectory();

  [[nodiscard]] std::optional<ReplicaStatus> Status() const;

 private:
  bool TakeoverStep(const std::function<void()>& step) const;  // NOLINT(modernize-use-nodiscard)

  using Instant = std::chrono::steady_clock::time_point;

  // A snapshot with changes, and when the one before it was cut.
  struct Unsent {
    SnapshotNumber number;
    Instant play_since;
  };

  void NoteSaves(const SnapshotStatus& saves);
  void StartUpload();
  void LogState();

  const Config& config_;
  std::string directory_;
  std::optional<ReplicaLocation> location_;
  const Log& log_;
  std::shared_ptr<FileSystem> locked_directory_;
  std::unique_ptr<Replicator> replicator_;
  std::optional<Lineage> lineage_;  // While there is no replicator to have it.
  bool was_replaced_ = false;       // By the time that the replicator ended.
  bool has_stopped_primary_ = false;
  SnapshotNumber noted_{};
  Instant noted_cut_ = std::chrono::steady_clock::now();
  SnapshotNumber last_change_{};
  std::deque<Unsent> unsent_;
  SnapshotNumber sent_{};
  Instant sent_at_;
  Instant quicksaves_wait_until_;
  Instant failing_since_;
  ReplicaStatus::State logged_state_ = ReplicaStatus::State::kStarting;
  Instant logged_at_;
  std::string logged_takeover_;
};

}  // namespace shardkeep::detail
