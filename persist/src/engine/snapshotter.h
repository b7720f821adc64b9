#pragma once

#include <shardkeep/persist/database.h>

#include <deque>
#include <set>

#include "engine/snapshot_thread.h"
#include "engine/surroundings.h"
#include "engine/transactions.h"

namespace shardkeep::detail {

// The game thread's side of snapshots: it gathers requests, makes the cut and delivers results.
//
// A *quicksave* is a snapshot that only WhenDurable has asked for. One snapshot is in flight at a
// time, and the next serves all that have asked meanwhile, so quicksaves group themselves.
//
// In a world that has quicksaves, none waits for long work. A full snapshot is there an ordinary
// one that maintenance then merges into a base, and an audit is spread over many snapshots.
//
// Every few minutes a *background* audit begins. It causes no snapshot and holds up no quicksave:
// each snapshot that is requested anyway takes it one step further.
class Snapshotter {
 public:
  using DurableCallback = std::function<void(SnapshotNumber)>;
  struct Due {
    DurableCallback callback;
    SnapshotNumber number;
  };

  // `surroundings` must outlive it.
  Snapshotter(EntityTable& table, Transactions& transactions, const Books& books,
              LedgerRecorder& ledger, const Surroundings& surroundings, const OpenOptions& options,
              RescuePlaces rescue_places, std::shared_ptr<LockedDirectory> directory,
              StoreStart start);
  Snapshotter(const Snapshotter&) = delete;
  Snapshotter& operator=(const Snapshotter&) = delete;
  ~Snapshotter() { ledger_.Stop(); }

  void Request(const SnapshotRequest& request, Database::SnapshotCallback done);

  // For a game that will do nothing else until it has the result.
  void RequestAndIdle(const SnapshotRequest& request, Database::SnapshotCallback done);

  void RequestRemoval(const std::string& name, Database::SnapshotCallback done);

  // As in directory_of.h.
  void RequestErasure(Erasure erasure);
  [[nodiscard]] const Erasures& ListedErasures() const { return listed_erasures_; }

  // Each callback comes due, in order, once the world as it is now is durable.
  void AwaitDurability(std::vector<DurableCallback> callbacks);
  std::optional<Due> TakeDue();
  [[nodiscard]] std::size_t DueCount() const { return due_.size(); }
  void WakeIfAnyIsDue() const;

  // Whether there is work that should not wait for the end of the tick.
  [[nodiscard]] bool WantsCutAtOnce() const {
    return WantsQuicksave() || WantsAuditStep() ||
           (HasSomeToSaveAgain() && status_.last_error.empty());
  }
  [[nodiscard]] bool OwesQuicksave() const {
    return has_quicksaves_ && (!IsAllDurable() || !due_.empty());
  }

  // Only while no change is half done. Does nothing unless a snapshot is wanted and none is in
  // flight.
  void CutIfWanted(WorldTime now);

  // Delivers the result of the snapshot in flight, if it has one.
  void Poll(bool wait);

  // Likewise for the oldest full snapshot that was being merged. Returns whether there was one.
  bool DeliverBaseIfMade();

  // Readies the store for the end. Returns an error unless a start
  // would find the last snapshot. More snapshots can follow.
  std::string Finish();

  // Ends what is still waiting, before this is destroyed.
  void Close();

  // --- Passing the world on: see succession.h ---

  void HoldUpkeep(bool is_held) { holds_upkeep_ = is_held; }
  [[nodiscard]] std::string UnfinishedWork() const;
  [[nodiscard]] bool IsAtRest() const;
  const SnapshotInfo& Seal();  // Returns the last snapshot.

  struct Upgraded {
    SerialSet all;
    SerialSet by_hooks;
  };

  // It takes no snapshot until TakeLocks. From then on each saves a few of `upgraded`.
  void AwaitLocks(Upgraded upgraded);
  [[nodiscard]] bool AwaitsLocks() const { return awaits_locks_; }
  void TakeLocks();
  [[nodiscard]] bool HasSomeToSaveAgain() const { return to_save_again_.all.Size() > 0; }
  void MarkSomeToSaveAgain();  // Before a cut, and before the books are settled for that.

  void StateRetention(const Retention& retention);
  void StateLedgerRetention(const LedgerRetention& retention) { ledger_retention_ = retention; }
  void InheritRetention(const Retention& retention) { retention_ = retention; }

  [[nodiscard]] const std::shared_ptr<LockedDirectory>& Directory() const { return directory_; }
  [[nodiscard]] SnapshotStatus Status() const;
  [[nodiscard]] const std::vector<RestorePoint>& Points() const { return points_; }

 private:
  using Listeners = std::vector<Database::SnapshotCallback>;

  // An audit that is spread over many snapshots.
  struct AuditProgress {
    Listeners callbacks;
    bool is_in_background = false;
    std::uint64_t next_serial = 0;
    std::vector<std::string> findings{};
  };

  // A full snapshot that is durable, but has yet to be merged.
  struct ComingBase {
    MaintenanceThread::ComingBase outcome;
    SnapshotResult result;
    std::chrono::steady_clock::time_point cut_time;
    std::vector<PointChange> point_changes;
    Listeners callbacks;
  };

  SnapshotJob& Wanted(Database::SnapshotCallback done);
  void RequestInOneCut(const SnapshotRequest& request, Database::SnapshotCallback done);
  void RequestAudit(Database::SnapshotCallback done);
  void NoteBase(SnapshotJob& job, Listeners& callbacks);
  void DeliverBase();
  static SnapshotResult ResultOf(const ComingBase& base);
  [[nodiscard]] bool PrefersBase(const SnapshotJob& job) const;
  [[nodiscard]] bool IsAllDurable() const;
  [[nodiscard]] bool HasChangedSinceCut() const;
  [[nodiscard]] bool WantsQuicksave() const;
  [[nodiscard]] bool WantsAuditStep() const;
  [[nodiscard]] bool IsBackgroundAuditDue() const;
  SerialRange PlanAuditStep(SnapshotJob& job, bool is_requested);
  void NoteAudit(SnapshotJob& job, Listeners& callbacks);
  void NoteResult(SnapshotJob& job);

  EntityTable& table_;
  Transactions& transactions_;
  const Books& books_;
  const Surroundings& surroundings_;
  LedgerRecorder& ledger_;
  std::optional<LedgerRetention> ledger_retention_;
  std::shared_ptr<LockedDirectory> directory_;
  Retention retention_;
  bool retention_is_stated_ = false;
  SnapshotStatus status_;
  std::vector<RestorePoint> points_;
  Erasures listed_erasures_;
  std::vector<Erasure> unsaved_erasures_;  // But for those of the snapshot in flight.
  unsigned cores_;
  Backlog backlog_;
  std::chrono::steady_clock::time_point no_base_by_choice_until_;
  std::string damage_to_mend_;  // What to give as the cause, once that has been done.
  std::unique_ptr<SnapshotJob> wanted_;
  Listeners waiting_for_next_;
  Listeners waiting_for_current_;
  Listeners waiting_for_next_base_;
  Listeners waiting_for_current_base_;
  std::deque<ComingBase> coming_bases_;
  std::chrono::nanoseconds last_cut_time_{};

  std::function<void()> wake_host_;
  bool has_quicksaves_ = false;  // WhenDurable has been used.
  std::vector<DurableCallback> durable_with_next_;
  std::vector<DurableCallback> durable_with_current_;
  std::deque<Due> due_;
  std::chrono::steady_clock::time_point next_retry_;

  std::optional<Listeners> wanted_audit_;
  std::optional<AuditProgress> audit_;
  WallTime last_audit_;

  std::set<ObjectId> unsavable_;  // Since the last snapshot that the game waited for.

  bool holds_upkeep_ = false;
  bool is_upkeep_running_ = false;
  bool awaits_locks_ = false;
  Upgraded to_save_again_;
  std::uint64_t next_to_save_again_ = 0;

  SnapshotThread thread_;
};

}  // namespace shardkeep::detail
