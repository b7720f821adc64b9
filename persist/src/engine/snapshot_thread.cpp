// The hand-over between the game thread and the snapshot thread. `stage_` says who owns the job:
//
//   kIdle       nobody: there is none
//   kStarted    the snapshot thread, from the game thread's Start
//   kFinished   the game thread, once the snapshot is durable or has failed
//
// Only the owner advances the stage, and then rings the other's doorbell. However a job ends, every
// slot that it waited for has been captured, so the barrier's log can be emptied.
#include "engine/snapshot_thread.h"

#include "base/at_scope_exit.h"
#include "base/invariant.h"
#include "base/os/threads.h"
#include "base/whole_file.h"

namespace shardkeep::detail {

SnapshotThread::SnapshotThread(EntityTable& table, FileSystem& files, const std::string& directory,
                               std::unique_ptr<FileLock> lock, StoreStart start,
                               std::function<void()> wake)
    : table_(table),
      lock_(std::move(lock)),
      catalog_(files, directory, start.manifest),
      writer_(catalog_, table.layouts, std::move(start)),
      wake_host_(std::move(wake)),
      maintenance_(catalog_),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void SnapshotThread::Start(std::unique_ptr<SnapshotJob> job) {
  SHARDKEEP_CHECK(stage_ == Stage::kIdle, "the snapshot thread has one job at a time");
  job_ = std::move(job);
  stage_.store(Stage::kStarted, std::memory_order_release);
  started_.Ring();
}

std::unique_ptr<SnapshotJob> SnapshotThread::TakeFinished(bool wait) {
  while (wait && stage_ != Stage::kFinished) finished_.Wait(std::chrono::hours(1));
  if (stage_ != Stage::kFinished) return nullptr;
  stage_ = Stage::kIdle;
  return std::move(job_);
}

void SnapshotThread::Close() {
  maintenance_.Stop();
  thread_.request_stop();
  thread_.join();
  DropAudit();
  IfPossible([&] { writer_.Close(); });  // If not, the next start finds what a crash leaves.
}

void SnapshotThread::Run(const std::stop_token& stop) {
  SetUpThread("sk-snapshot", ThreadRole::kBesideTheGame);
  const std::stop_callback on_stop(stop, [this] { started_.Ring(); });
  for (;;) {
    while (stage_ != Stage::kStarted) {
      if (stop.stop_requested()) return;
      started_.Wait(std::chrono::hours(1));
    }
    Save(*job_);
    stage_ = Stage::kFinished;
    finished_.Ring();
    if (wake_host_) wake_host_();
  }
}

void SnapshotThread::Save(SnapshotJob& job) {
  job.cut.changed.ForEach([&](Serial serial) { unsaved_.Insert(serial); });
  if (coming_audit_.valid() || audit_ != nullptr)
    job.cut.changed.ForEach([&](Serial serial) { changed_during_audit_.Insert(serial); });
  job.cut.changed = {};
  const SweepPlan plan{job.cut, unsaved_, job.full};
  bool swept = false;
  try {
    Write(job, plan, swept);
    AdvanceAudit(job);
    // Last, since the game thread takes a throw above for a failure, and keeps these waiting.
    unsaved_.Clear();
    has_committed_ = true;
  } catch (const std::exception& error) {
    job.result.error = error.what();
    job.next_must_be_full =
        dynamic_cast<const DamageError*>(&error) != nullptr;  // An audit has read the store.
    if (!swept) ReleaseWaiting(table_, plan);
    writer_.Abandon();
    DropAudit();
  }
  job.result.time_to_disk = std::chrono::steady_clock::now() - job.cut_time;
  table_.barrier_log.Reset();
  KickMaintenance(job);
  job.maintenance = maintenance_.Report();
  job.next_must_be_full =
      job.next_must_be_full || writer_.NeedsFull() || job.maintenance.tip_is_damaged;
  job.points = catalog_.Points();
}

// Each run lists the directory and plans afresh, which is too much for every commit.
void SnapshotThread::KickMaintenance(const SnapshotJob& job) {
  const auto now = std::chrono::steady_clock::now();
  if (!has_committed_ || (job.is_commit && now < next_kick_)) return;
  next_kick_ = now + std::chrono::seconds(1);
  maintenance_.Kick(job.retention);
}

void SnapshotThread::AdvanceAudit(SnapshotJob& job) {
  if (job.audit == AuditStep::kLastSlice) {
    job.result.missed_changes = audit_->Findings();
    DropAudit();
  }
  if (job.audit != AuditStep::kPrepare) return;
  coming_audit_ = std::async(std::launch::async, [this] {
    SetUpThread("sk-audit", ThreadRole::kBackground);
    const AtScopeExit tell_the_game([this] {
      audit_is_ready_ = true;
      if (wake_host_) wake_host_();
    });
    return std::make_unique<Audit>(OpenStoredWorld(), table_.layouts, &changed_during_audit_);
  });
}

void SnapshotThread::DropAudit() {
  coming_audit_ = {};  // Waits for its thread.
  audit_.reset();
  audit_is_ready_ = false;
  changed_during_audit_.Clear();
}

void SnapshotThread::Write(SnapshotJob& job, SweepPlan plan, bool& swept) {
  std::optional<Audit> whole_audit;
  if (job.audit == AuditStep::kWhole && !writer_.NeedsFull())
    plan.audit = &whole_audit.emplace(OpenStoredWorld(), table_.layouts, nullptr);
  if (job.audit == AuditStep::kSlice || job.audit == AuditStep::kLastSlice) {
    if (audit_ == nullptr) audit_ = coming_audit_.get();
    plan.audit = audit_.get();
  }
  const auto pace = job.has_commits ? StoreWriter::Pace::kCommits : StoreWriter::Pace::kSnapshots;
  Sweep(table_, plan, writer_.Begin(job.full, job.retention, pace));
  if (whole_audit) job.result.missed_changes = whole_audit->Findings();
  swept = true;
  job.result.bytes = writer_.Commit(job.info, job.point_changes, job.is_commit);
  job.result.number = job.info.number;
  job.result.objects = job.info.records;
  job.result.deletions = job.info.deletions;
}

SnapshotView SnapshotThread::OpenStoredWorld() {
  constexpr int kTries = 3;  // A file may be pruned between reading the manifest and opening it.
  for (int tries = 1;; ++tries) {
    const Manifest manifest = catalog_.Copy();
    try {
      return OpenRoute(catalog_.Files(), catalog_.Directory(), manifest.world,
                       FindRoute(manifest, manifest.tip).value());
    } catch (const DamageError&) {
      if (tries == kTries) throw;
    }
  }
}

}  // namespace shardkeep::detail
