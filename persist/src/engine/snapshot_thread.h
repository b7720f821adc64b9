#pragma once

#include <future>

#include "base/os/doorbell.h"
#include "engine/ledger_scribe.h"
#include "engine/rescue.h"
#include "engine/running_store.h"
#include "engine/sweep.h"

namespace shardkeep::detail {

// What one snapshot does for an audit. Either it does the whole, or the audit takes a step of each
// of the other kinds in turn, with any number of slices.
enum class AuditStep : std::uint8_t {
  kNone,
  kWhole,
  kPrepare,  // Once it is durable, another thread starts to read the store.
  kSlice,    // Compares the objects of `Cut::all_waiting`.
  kLastSlice,
};

// One snapshot. The game thread fills in the first part and gives the job away; it may look again
// once it has the job back.
struct SnapshotJob {
  Cut cut;
  bool full = false;
  bool wants_base = false;  // It is not full, but is to be merged into a base once it is durable.
  AuditStep audit = AuditStep::kNone;
  bool is_quicksave = false;    // Nobody asked for it as a point of history.
  bool has_quicksaves = false;  // This world has such snapshots.
  bool is_awaited = false;      // The game does nothing until it is done, so its core is free.
  bool holds_upkeep = false;
  unsigned cores = 1;
  std::vector<PointChange> point_changes;
  std::vector<Erasure> erasures;
  SnapshotInfo info;
  Retention retention;
  bool retention_is_stated = false;
  LedgerBatch ledger;
  std::optional<LedgerRetention> ledger_retention;
  std::chrono::steady_clock::time_point cut_time;

  SnapshotResult result;
  std::optional<Maintenance::FailedWrite> failed_write;
  bool lost_directory = false;         // This very snapshot found it so.
  MaintenanceThread::ComingBase base;  // If it wants one, and one has been begun.
  Upkeep upkeep;
  Backlog backlog;
  std::vector<RestorePoint> points;
  std::optional<Erasures> listed_erasures;  // If they may have changed.
  std::vector<std::string> notices;
  std::vector<ObjectId> unsavable;

  // Whether it is durable, be it only in a rescue directory.
  [[nodiscard]] bool IsWritten() const { return result.Saved() || !result.rescued_to.empty(); }
};

// Owns a locked store, and the threads that write it. Its methods are the game thread's, and take
// no lock.
class SnapshotThread {
 public:
  SnapshotThread(EntityTable& table, const LedgerTerms* terms, std::unique_ptr<RunningStore> store,
                 RescuePlaces rescue_places, std::function<void()> wake);
  SnapshotThread(const SnapshotThread&) = delete;
  SnapshotThread& operator=(const SnapshotThread&) = delete;
  ~SnapshotThread();

  // One at a time.
  void Start(std::unique_ptr<SnapshotJob> job);

  // The job, if it has finished. With `wait`, a job must have been started.
  std::unique_ptr<SnapshotJob> TakeFinished(bool wait);

  // Whether the audit that was last prepared can compare slices without waiting.
  [[nodiscard]] bool IsAuditReady() const { return audit_is_ready_; }

  // These are only for when no job is in flight. The first two are RunningStore's, and block.
  void Finish();
  const SnapshotInfo& Seal();
  [[nodiscard]] bool NeedsFull() const;
  std::vector<std::string> TakeNotices() { return store_->Contents().TakeNotices(); }

 private:
  enum class Stage : std::uint8_t { kIdle, kStarted, kFinished };

  void Run(const std::stop_token& stop);
  void Save(SnapshotJob& job);
  void Write(SnapshotJob& job, SweepPlan plan, bool& swept);
  void AdvanceAudit(SnapshotJob& job);
  void DropAudit();
  void NoteFailure(const std::exception& error);
  void GiveUp(SnapshotJob& job, const std::exception& error);
  [[nodiscard]] std::uint64_t EstimateSize(const SnapshotJob& job) const;
  void MoveToRescue();
  void FinishRescue(SnapshotJob& job);
  void NoteUnsavable(SnapshotJob& job);
  SnapshotView OpenStoredWorld();
  std::optional<SnapshotView> OpenStoredWorldIfAny();

  EntityTable& table_;
  LedgerScribe scribe_;
  std::unique_ptr<RunningStore> store_;
  RescuePlaces rescue_places_;
  std::string loss_;                       // How the data directory was lost, if it was.
  bool store_is_lost_ = false;             // Until a rescue directory takes its place.
  std::optional<HeldLedger> lost_ledger_;  // Until it has been copied there.
  SerialSet unsaved_;                      // Every serial changed since the last durable snapshot.
  std::function<void()> wake_host_;
  std::uint64_t publishes_seen_ = 0;

  // An audit that is spread over many snapshots: first on its way, and then in use.
  std::atomic<bool> audit_is_ready_ = false;
  std::future<std::unique_ptr<Audit>> coming_audit_;
  std::unique_ptr<Audit> audit_;
  SerialSet changed_during_audit_;

  std::unique_ptr<SnapshotJob> job_;  // The snapshot thread's while `stage_` is kStarted.
  std::atomic<Stage> stage_ = Stage::kIdle;
  Doorbell started_;
  Doorbell finished_;
  std::jthread thread_;
};

}  // namespace shardkeep::detail
