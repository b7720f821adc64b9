#include "engine/running_store.h"

#include "base/whole_file.h"
#include "store/stored_retention.h"

namespace shardkeep::detail {
namespace {

// Each start adds a journal. So many mean that no run has lived until its compaction was done.
bool IsInCrashLoop(const Manifest& manifest) {
  constexpr std::size_t kMostJournals = 32;
  const std::optional<Route> route = FindRoute(manifest, manifest.tip);
  return route && route->journals.size() > kMostJournals;
}

// The game and the sweep have one each.
unsigned SpareOf(unsigned cores) { return std::max(cores, 3U) - 2; }

}  // namespace

RunningStore::RunningStore(std::shared_ptr<LockedDirectory> directory, LayoutTable& layouts,
                           StoreStart start, WallTime now)
    : directory_(std::move(directory)),
      catalog_(*directory_, directory_->Path(), start.manifest, start.stored_manifest),
      history_(start.manifest, now),
      writer_(catalog_, layouts, std::move(start)),
      held_ledger_(directory_) {}

HeldLedger RunningStore::TakeLedger() {
  held_ledger_.Follow(catalog_.Copy());
  return held_ledger_;
}

Upkeep RunningStore::FollowUp(const Attempt& attempt) {
  if (attempt.is_written && attempt.retention_is_stated) RememberRetention(attempt.retention);
  if (const std::uint64_t count = catalog_.PublishCount();
      std::exchange(publishes_followed_, count) != count)
    held_ledger_.Follow(catalog_.Copy());
  if (maintenance_ && attempt.holds_upkeep) maintenance_->RequestStop();
  if (maintenance_ &&
      (attempt.holds_upkeep ? maintenance_->HasEnded() : maintenance_->IsStopping()))
    StopUpkeep();
  if (writer_.AllowsMaintenance() && !attempt.holds_upkeep) Kick(attempt);
  if (maintenance_) upkeep_ = maintenance_->Report();
  Upkeep report = upkeep_;
  report.is_running = maintenance_.has_value();
  upkeep_.tip_is_damaged = false;
  return report;
}

// If it fails, the next snapshot tries again.
void RunningStore::RememberRetention(const Retention& retention) {
  if (retention == remembered_) return;
  IfPossible([&] {
    StoreRetention(*directory_, Path(), retention);
    remembered_ = retention;
  });
}

void RunningStore::Kick(const Attempt& attempt) {
  const auto now = std::chrono::steady_clock::now();
  const bool is_first = !last_kicked_with_;
  const bool is_urgent = attempt.removes_points || attempt.retention != last_kicked_with_;
  // Each run lists the directory and plans afresh, which is too much for every quicksave.
  const bool is_first_failure = attempt.failed && !std::exchange(has_lacked_room_, true);
  if (!attempt.failed) has_lacked_room_ = false;
  if (attempt.is_small_quicksave && !is_urgent && !is_first_failure && now < next_kick_) return;
  next_kick_ = now + std::chrono::seconds(1);
  last_kicked_with_ = attempt.retention;
  if (attempt.is_written) {
    history_.Note(writer_.Last(), std::chrono::floor<std::chrono::milliseconds>(now - started_));
  }
  const bool must_wait = is_first && IsInCrashLoop(catalog_.Copy());
  if (!maintenance_) maintenance_.emplace(catalog_, upkeep_);
  backlog_ = BacklogOf(catalog_.RouteTo(writer_.Last()), attempt.retention);
  maintenance_->Kick(
      {attempt.retention, history_.Start(attempt.retention.history), SpareOf(attempt.cores)},
      is_urgent || attempt.failed, attempt.failed);
  if (must_wait) maintenance_->AwaitRun();
}

MaintenanceThread::ComingBase RunningStore::RequestBase(unsigned cores,
                                                        std::function<void()> on_done) {
  writer_.LeaveJournal();
  if (!maintenance_) maintenance_.emplace(catalog_, upkeep_);
  return maintenance_->RequestBase(writer_.Last(), SpareOf(cores), std::move(on_done));
}

void RunningStore::StopUpkeep() {
  if (!maintenance_) return;
  maintenance_->Stop();
  upkeep_ = maintenance_->Report();
  maintenance_.reset();
}

void RunningStore::RefuseDamagedTip() {
  if (std::exchange(upkeep_.tip_is_damaged, false))
    throw DamageError("a file that the newest snapshot needs is damaged");
}

const SnapshotInfo& RunningStore::Seal() {
  StopUpkeep();
  RefuseDamagedTip();
  writer_.Close();
  return writer_.LastInfo();
}

void RunningStore::Finish() {
  StopUpkeep();
  RefuseDamagedTip();
  IfPossible([&] { writer_.Close(); });  // If not, the next start finds what a crash leaves.
  writer_.RehearseStart();
}

}  // namespace shardkeep::detail
