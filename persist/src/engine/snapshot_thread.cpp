// The hand-over between the game thread and the snapshot thread. `stage_` says who owns the job:
//
//   kIdle       nobody: there is none
//   kStarted    the snapshot thread, from the game thread's Start
//   kFinished   the game thread, once the snapshot is durable or has failed
//
// Only the owner advances the stage, and then rings the other's doorbell. However a job ends, every
// slot that it waited for has been captured, so the barrier's log can be emptied.
#include "engine/snapshot_thread.h"

#include <algorithm>
#include <numeric>

#include "base/at_scope_exit.h"
#include "base/invariant.h"
#include "base/os/threads.h"
#include "base/whole_file.h"
#include "engine/own_records.h"
#include "store/base_writer.h"
#include "store/snapshot.h"

namespace shardkeep::detail {
namespace {

// Makes the stand-ins of one sweep, for any of its threads. It reads the store only if one is
// needed.
class StandInMaker {
 public:
  using OpenStored = std::function<std::optional<SnapshotView>()>;

  StandInMaker(EntityTable& table, OpenStored open) : table_(table), open_(std::move(open)) {}

  std::string Make(ObjectId id) {
    const std::lock_guard lock(mutex_);
    if (!records_) {
      if (const std::optional<SnapshotView> view = open_()) stored_ = Snapshot(*view);
      records_.emplace(table_, table_.layouts, table_.database->Types());
    }
    return table_.stand_ins.Make(id, stored_.Find(id), *records_, table_.layouts);
  }

 private:
  EntityTable& table_;
  OpenStored open_;
  std::mutex mutex_;
  Snapshot stored_;
  std::optional<OwnRecords> records_;
};

}  // namespace

SnapshotThread::SnapshotThread(EntityTable& table, const LedgerTerms* terms,
                               std::unique_ptr<RunningStore> store, RescuePlaces rescue_places,
                               std::function<void()> wake)
    : table_(table),
      scribe_(table.layouts, terms),
      store_(std::move(store)),
      rescue_places_(std::move(rescue_places)),
      wake_host_(std::move(wake)),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

SnapshotThread::~SnapshotThread() {
  thread_.request_stop();
  started_.Ring();
}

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

void SnapshotThread::Finish() {
  SHARDKEEP_CHECK(stage_ == Stage::kIdle, "the store is the snapshot thread's while it has a job");
  try {
    store_->Finish();
  } catch (const Error& error) {
    NoteFailure(error);
    throw;
  }
}

const SnapshotInfo& SnapshotThread::Seal() {
  SHARDKEEP_CHECK(stage_ == Stage::kIdle, "the store is the snapshot thread's while it has a job");
  try {
    return store_->Seal();
  } catch (const Error& error) {
    NoteFailure(error);
    throw;
  }
}

bool SnapshotThread::NeedsFull() const {
  SHARDKEEP_CHECK(stage_ == Stage::kIdle, "the store is the snapshot thread's while it has a job");
  return store_->Writer().NeedsFull();
}

// A file in the way spoils only that attempt. Other damage is to what the next would stand on, and
// a full snapshot mends that, or finds that the directory is lost.
void SnapshotThread::NoteFailure(const std::exception& error) {
  const bool is_damage = dynamic_cast<const DamageError*>(&error) != nullptr &&
                         dynamic_cast<const NameTakenError*>(&error) == nullptr;
  if (is_damage || dynamic_cast<const DirectoryLostError*>(&error) != nullptr)
    store_->Writer().RequireFull();
}

// A small quicksave is mostly waiting, for the game and then for the disk. While those come, the
// thread does not also wait its turn for a core.
void SnapshotThread::Run(const std::stop_token& stop) {
  constexpr std::size_t kMostObjectsOfBriefQuicksave = 512;
  SetUpThread("sk-snapshot", ThreadRole::kBesideTheGame);
  bool is_prompt = false;
  for (;;) {
    while (stage_ != Stage::kStarted) {
      if (stop.stop_requested()) return;
      started_.Wait(std::chrono::hours(1));
    }
    const bool is_brief = job_->is_quicksave && job_->audit == AuditStep::kNone &&
                          job_->cut.changed.Size() <= kMostObjectsOfBriefQuicksave;
    if (is_brief != is_prompt) {
      is_prompt = is_brief;
      SetThreadRole(is_prompt ? ThreadRole::kPrompt : ThreadRole::kBesideTheGame);
      if (!is_prompt) std::this_thread::yield();  // It may have woken on the game's core.
    }
    Save(*job_);
    stage_ = Stage::kFinished;
    finished_.Ring();
    if (wake_host_) wake_host_();
  }
}

void SnapshotThread::Save(SnapshotJob& job) {
  constexpr std::uint64_t kMostBytesOfSmallQuicksave = std::uint64_t{1} << 20U;
  job.cut.changed.ForEach([&](Serial serial) { unsaved_.Insert(serial); });
  if (coming_audit_.valid() || audit_ != nullptr)
    job.cut.changed.ForEach([&](Serial serial) { changed_during_audit_.Insert(serial); });
  const unsigned workers = job.is_awaited ? job.cores : std::max(job.cores - 1, 1U);
  const SweepPlan plan{.cut = job.cut, .changed = unsaved_, .full = job.full, .workers = workers};
  bool swept = false;
  try {
    const DirtyList in_order_of_change = std::exchange(job.cut.changed, {});
    if (!job.is_awaited) CaptureBusiest(table_, plan, in_order_of_change);
    if (store_is_lost_) MoveToRescue();
    store_->Directory().RequireHeld();
    Write(job, plan, swept);
    AdvanceAudit(job);
    if (!loss_.empty()) FinishRescue(job);
    // Last, since the game thread takes a throw above for a failure, and keeps these waiting.
    unsaved_.Clear();
  } catch (const std::exception& error) {
    if (!swept) ReleaseWaiting(table_, plan);
    table_.saved_copies.StartOver(job.cut.objects);
    GiveUp(job, error);
  }
  job.result.time_to_disk = std::chrono::steady_clock::now() - job.cut_time;
  table_.barrier_log.Reset();
  table_.saved_copies.Trim();
  NoteUnsavable(job);
  if (!store_is_lost_) {
    job.upkeep = store_->FollowUp(
        {.retention = job.retention,
         .retention_is_stated = job.retention_is_stated,
         .is_written = job.IsWritten(),
         .is_small_quicksave = job.is_quicksave && job.result.bytes < kMostBytesOfSmallQuicksave,
         .holds_upkeep = job.holds_upkeep,
         .cores = job.cores,
         .removes_points = std::ranges::any_of(job.point_changes, &PointChange::remove),
         .failed = job.failed_write});
    job.backlog = store_->LatestBacklog();
    if (!job.full) {
      job.backlog.frame_bytes = job.result.bytes;
      job.backlog.frame_records = job.result.objects + job.result.deletions;
    }
  }
  if (store_is_lost_ || job.upkeep.tip_is_damaged) store_->Writer().RequireFull();
  if (job.wants_base && !job.full && job.result.Saved() && store_->Writer().AllowsMaintenance())
    job.base = store_->RequestBase(job.cores, wake_host_);
  job.points = store_->Contents().Points();
  if (const std::uint64_t count = store_->Contents().PublishCount();
      std::exchange(publishes_seen_, count) != count)
    job.listed_erasures = store_->Contents().Copy().erasures;
  job.notices = TakeNotices();
}

void SnapshotThread::NoteUnsavable(SnapshotJob& job) {
  constexpr std::size_t kMostNamed = 100;
  for (auto& [id, cause] : table_.stand_ins.TakeCauses()) {
    if (!job.IsWritten()) return;
    job.unsavable.push_back(id);
    if (job.result.unsavable.size() < kMostNamed) job.result.unsavable.push_back(std::move(cause));
  }
}

void SnapshotThread::GiveUp(SnapshotJob& job, const std::exception& error) {
  store_->Writer().Abandon();
  DropAudit();
  if (dynamic_cast<const DirectoryLostError*>(&error) != nullptr) {
    job.lost_directory = store_is_lost_ = true;
    if (loss_.empty()) loss_ = error.what();
  }
  const bool hides_loss = !loss_.empty() && loss_ != error.what();
  job.result.error = hides_loss ? Concat(loss_, "; and ", error.what()) : error.what();
  NoteFailure(error);
  const auto* const io_error = dynamic_cast<const IoError*>(&error);
  if (io_error == nullptr || store_is_lost_) return;
  if (!loss_.empty() && store_->Contents().Copy().tip == SnapshotNumber{}) {
    rescue_places_.GiveUp(store_->Directory());  // Its disk may be full, and another's not.
    store_is_lost_ = true;
    return;
  }
  job.result.disk_is_full = IsLackOfSpace(*io_error);
  job.failed_write = Maintenance::FailedWrite::Of(error, EstimateSize(job));
  try {
    if (job.result.disk_is_full) store_->Writer().RemovePoints(job.point_changes);
  } catch (const Error& refusal) {
    job.result.error += Concat("; ", refusal.what());
  }
}

// As if all objects were of one size.
std::uint64_t SnapshotThread::EstimateSize(const SnapshotJob& job) const {
  const std::uint64_t base = store_->LatestBacklog().base_bytes;
  const std::uint64_t objects =
      std::accumulate(job.info.alive.begin(), job.info.alive.end(), std::uint64_t{1});
  std::uint64_t changed = 1;
  unsaved_.ForEach([&](Serial /*serial*/) { ++changed; });
  return job.full ? base : std::min(base, (base / objects + 1) * changed);
}

void SnapshotThread::MoveToRescue() {
  if (store_->Contents().Copy().tip != SnapshotNumber{}) lost_ledger_ = store_->TakeLedger();
  store_ = std::make_unique<RunningStore>(rescue_places_.Make(), table_.layouts,
                                          store_->Writer().StartElsewhere(), WallTime());
  store_is_lost_ = false;
}

// The world comes first, so the ledger follows once a snapshot is safe.
void SnapshotThread::FinishRescue(SnapshotJob& job) {
  Catalog& catalog = store_->Contents();
  if (job.full) MarkFinished(catalog.Files(), store_->Path());
  if (std::optional<HeldLedger> ledger = std::exchange(lost_ledger_, std::nullopt))
    ledger->CopyTo(catalog, table_.layouts.From(0), job.ledger.position);
  job.result.error =
      Concat(loss_, "; the world has been saved in ", store_->Path(), " instead",
             IsLastResort(store_->Path())
                 ? "\n  That is a temporary directory, which may be emptied when this "
                   "process ends. Copy it elsewhere first."
                 : "");
  job.result.rescued_to = store_->Path();
  DropAudit();
}

void SnapshotThread::AdvanceAudit(SnapshotJob& job) {
  if (job.audit == AuditStep::kLastSlice) DropAudit();
  if (job.audit != AuditStep::kPrepare) return;
  DropAudit();  // One that is asked for takes the place of one in the background.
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
  StoreWriter& writer = store_->Writer();
  std::optional<Audit> whole_audit;
  if (job.audit == AuditStep::kWhole && !writer.NeedsFull())
    plan.audit = &whole_audit.emplace(OpenStoredWorld(), table_.layouts, nullptr);
  if (job.audit == AuditStep::kSlice || job.audit == AuditStep::kLastSlice) {
    if (audit_ == nullptr) audit_ = coming_audit_.get();
    plan.audit = audit_.get();
  }
  const auto pace =
      job.has_quicksaves ? StoreWriter::Pace::kQuicksaves : StoreWriter::Pace::kSnapshots;
  if (job.ledger_retention) {
    store_->Contents().Note([stated = *job.ledger_retention](Manifest& manifest) {
      manifest.ledger_retention = stated;
    });
  }
  FrameWriter& frame = writer.Begin(job.full, job.retention, pace);
  writer.ListErasures(job.erasures);
  plan.awaited = scribe_.Prepare(job.ledger);
  plan.show = [this](std::size_t place, const Sketch& sketch) { scribe_.Show(place, sketch); };
  StandInMaker stand_ins(table_, [this] { return OpenStoredWorldIfAny(); });
  plan.stand_in_for = [&](ObjectId id) { return stand_ins.Make(id); };
  Sweep(table_, plan, frame);
  if (plan.audit != nullptr) job.result.missed_changes = plan.audit->TakeFindings();
  swept = true;
  scribe_.Write(job.ledger, frame, job.info);
  job.result.bytes = writer.Complete(job.info, job.point_changes, job.is_quicksave);
  job.result.number = job.info.number;
  job.result.objects = job.info.records;
  job.result.deletions = job.info.deletions;
}

// A new store has none, and a damaged one is about to be replaced.
std::optional<SnapshotView> SnapshotThread::OpenStoredWorldIfAny() {
  const Manifest manifest = store_->Contents().Copy();
  if (!FindRoute(manifest, manifest.tip)) return std::nullopt;
  try {
    return OpenStoredWorld();
  } catch (const DamageError&) {
    return std::nullopt;
  }
}

SnapshotView SnapshotThread::OpenStoredWorld() {
  constexpr int kTries = 3;  // A file may be pruned between reading the manifest and opening it.
  const Catalog& catalog = store_->Contents();
  for (int tries = 1;; ++tries) {
    const Manifest manifest = catalog.Copy();
    try {
      return OpenRoute(catalog.Files(), catalog.Directory(), manifest.world,
                       FindRoute(manifest, manifest.tip).value());
    } catch (const DamageError&) {
      if (tries == kTries) throw;
    }
  }
}

}  // namespace shardkeep::detail
