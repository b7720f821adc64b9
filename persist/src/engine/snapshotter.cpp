#include "engine/snapshotter.h"

#include <algorithm>

#include "base/concat.h"
#include "base/invariant.h"
#include "base/words.h"
#include "engine/loader.h"

namespace shardkeep::detail {
namespace {

SnapshotStatus StatusAt(const SnapshotInfo& loaded) {
  SnapshotStatus status;
  status.durable = loaded.number;
  status.durable_at = loaded.time;
  status.durable_since = std::chrono::steady_clock::now();
  status.last_change = loaded.number;
  return status;
}

LedgerRecorder& Started(LedgerRecorder& ledger, const StoreStart& start,
                        const Surroundings& surroundings) {
  ledger.Start(start.previous.ledger, surroundings);
  return ledger;
}

// For a snapshot and for an audit. Whichever ends last calls `done` with both their results in one.
std::pair<Database::SnapshotCallback, Database::SnapshotCallback> AfterBoth(
    Database::SnapshotCallback done) {
  struct Results {
    std::optional<SnapshotResult> snapshot;
    std::optional<SnapshotResult> audit;
    Database::SnapshotCallback done;
  };
  const auto results = std::make_shared<Results>(Results{{}, {}, std::move(done)});
  const auto listener = [&](std::optional<SnapshotResult> Results::* part) {
    return [results, part](const SnapshotResult& result) {
      *results.*part = result;
      auto& [snapshot, audit, tell] = *results;
      if (!snapshot || !audit) return;
      snapshot->missed_changes = audit->missed_changes;
      if (snapshot->Saved()) snapshot->error = audit->error;
      tell(*snapshot);
    };
  };
  return {listener(&Results::snapshot), listener(&Results::audit)};
}

}  // namespace

Snapshotter::Snapshotter(EntityTable& table, Transactions& transactions, const Books& books,
                         LedgerRecorder& ledger, const Surroundings& surroundings,
                         const OpenOptions& options, RescuePlaces rescue_places,
                         std::shared_ptr<LockedDirectory> directory, StoreStart start)
    : table_(table),
      transactions_(transactions),
      books_(books),
      surroundings_(surroundings),
      ledger_(Started(ledger, start, surroundings)),
      directory_(std::move(directory)),
      status_(StatusAt(start.previous)),
      points_(start.manifest.points),
      listed_erasures_(start.manifest.erasures),
      cores_(CoresFor(options)),
      wake_host_(options.wake),
      last_audit_(surroundings.Now()),
      thread_(table, ledger_.terms,
              std::make_unique<RunningStore>(directory_, table.layouts, std::move(start),
                                             surroundings_.Now()),
              std::move(rescue_places), options.wake) {}

void Snapshotter::StateRetention(const Retention& retention) {
  retention_ = retention;
  retention_is_stated_ = true;
}

SnapshotJob& Snapshotter::Wanted(Database::SnapshotCallback done) {
  if (done) waiting_for_next_.push_back(std::move(done));
  if (wanted_ == nullptr) wanted_ = std::make_unique<SnapshotJob>();
  return *wanted_;
}

void Snapshotter::Request(const SnapshotRequest& request, Database::SnapshotCallback done) {
  if (!has_quicksaves_ || (!request.full && !request.audit))
    return RequestInOneCut(request, std::move(done));
  if (!request.full && request.name.empty()) return RequestAudit(std::move(done));

  // A merge sees only the store, so even a full snapshot has an audit look at every object.
  RequestInOneCut({.name = request.name, .keep = request.keep}, nullptr);
  Database::SnapshotCallback on_audit;
  if (request.audit && done) std::tie(done, on_audit) = AfterBoth(std::exchange(done, nullptr));
  RequestAudit(std::move(on_audit));
  wanted_->wants_base = wanted_->wants_base || request.full;
  if (done) (request.full ? waiting_for_next_base_ : waiting_for_next_).push_back(std::move(done));
}

void Snapshotter::RequestAudit(Database::SnapshotCallback done) {
  if (!wanted_audit_) wanted_audit_.emplace();
  if (done) wanted_audit_->push_back(std::move(done));
}

void Snapshotter::RequestInOneCut(const SnapshotRequest& request, Database::SnapshotCallback done) {
  if (!request.name.empty()) CheckRestorePointName(request.name);
  SnapshotJob& job = Wanted(std::move(done));
  job.full = job.full || request.full;
  if (request.audit) job.audit = AuditStep::kWhole;
  if (!request.name.empty()) job.point_changes.push_back({request.name, request.keep});
}

void Snapshotter::RequestAndIdle(const SnapshotRequest& request, Database::SnapshotCallback done) {
  RequestInOneCut(request, std::move(done));
  wanted_->is_awaited = true;
  // Its result must say whether these can be saved by now.
  for (const ObjectId id : std::exchange(unsavable_, {})) {
    if (const Entity* const entity = table_.Resolve(id)) static_cast<void>(Edit(*entity));
  }
}

void Snapshotter::RequestRemoval(const std::string& name, Database::SnapshotCallback done) {
  std::vector<std::string> names;
  for (const RestorePoint& point : points_) {
    if (!point.name.empty()) names.push_back(point.name);
  }
  const bool is_number = std::ranges::any_of(
      points_, [&](const RestorePoint& point) { return Concat(point.number) == name; });
  if (!is_number && std::find(names.begin(), names.end(), name) == names.end()) {
    throw Error(Concat("there is no restore point named \"", Printable(name), "\"",
                       Suggestion(name, names)));
  }
  Wanted(std::move(done)).point_changes.push_back({name, 0, true});
}

void Snapshotter::RequestErasure(Erasure erasure) {
  unsaved_erasures_.push_back(std::move(erasure));
  Wanted(nullptr);
}

// What was loaded may be only in the page cache, until this process has saved once.
bool Snapshotter::IsAllDurable() const {
  return !HasChangedSinceCut() && !status_.in_flight && status_.snapshots > 0 &&
         status_.last_error.empty() && !thread_.NeedsFull();
}

bool Snapshotter::HasChangedSinceCut() const {
  return table_.HasChanged() || !ledger_.IsEmpty() || !unsaved_erasures_.empty();
}

void Snapshotter::AwaitDurability(std::vector<DurableCallback> callbacks) {
  if (callbacks.empty()) return;
  has_quicksaves_ = true;
  // If nothing has changed since the latest cut, that one will do.
  const bool needs_cut = HasChangedSinceCut() || !durable_with_next_.empty();
  for (DurableCallback& callback : callbacks) {
    if (!needs_cut && status_.in_flight) {
      durable_with_current_.push_back(std::move(callback));
    } else if (!needs_cut && IsAllDurable()) {
      due_.push_back({std::move(callback), status_.durable});
    } else {
      durable_with_next_.push_back(std::move(callback));
    }
  }
}

std::optional<Snapshotter::Due> Snapshotter::TakeDue() {
  if (due_.empty()) return std::nullopt;
  Due first = std::move(due_.front());
  due_.pop_front();
  return first;
}

void Snapshotter::WakeIfAnyIsDue() const {
  if (!due_.empty() && wake_host_) wake_host_();
}

bool Snapshotter::WantsQuicksave() const {
  return (!durable_with_next_.empty() || ledger_.WantsCut()) &&
         (status_.last_error.empty() || std::chrono::steady_clock::now() >= next_retry_);
}

bool Snapshotter::WantsAuditStep() const {
  return audit_ && !audit_->is_in_background ? thread_.IsAuditReady() : wanted_audit_.has_value();
}

// A clock that is set back must not put it off.
bool Snapshotter::IsBackgroundAuditDue() const {
  constexpr std::chrono::minutes kPauseBetweenAudits{5};
  return std::chrono::abs(surroundings_.Now() - last_audit_) >= kPauseBetweenAudits;
}

// Returns the serials in which every object must wait.
SerialRange Snapshotter::PlanAuditStep(SnapshotJob& job, bool is_requested) {
  constexpr std::size_t kPagesPerSlice = 1;  // About a millisecond's work.
  if (job.full || job.audit == AuditStep::kWhole) return {};
  const bool has_time = is_requested && !job.is_awaited && status_.last_error.empty();
  if (!audit_ || audit_->is_in_background) {
    if (wanted_audit_ || (!audit_ && has_time && IsBackgroundAuditDue())) {
      const bool is_in_background = !wanted_audit_;
      audit_ = {std::exchange(wanted_audit_, std::nullopt).value_or(Listeners()), is_in_background};
      job.audit = AuditStep::kPrepare;
      return kNoSerials;
    }
    if (!audit_ || !has_time) return kNoSerials;
  }
  if (!thread_.IsAuditReady()) return kNoSerials;
  const SerialRange slice = table_.PagesFrom(audit_->next_serial, kPagesPerSlice);
  audit_->next_serial = slice.end;
  job.audit = slice.end == SerialRange().end ? AuditStep::kLastSlice : AuditStep::kSlice;
  return slice;
}

// A base needs more room than a frame. So it is not chosen while the disk is giving trouble, nor
// for a snapshot that may get no second try, as a named one or the last.
bool Snapshotter::PrefersBase(const SnapshotJob& job) const {
  constexpr std::uint64_t kLeewayWithQuicksaves = 4;  // They would all wait for it.
  Backlog backlog = backlog_;
  if (has_quicksaves_) backlog.journal_bytes /= kLeewayWithQuicksaves;
  return IsBaseDue(backlog, table_.DirtyCount()) && !job.is_awaited && job.point_changes.empty() &&
         status_.maintenance_error.empty() &&
         std::chrono::steady_clock::now() >= no_base_by_choice_until_;
}

void Snapshotter::CutIfWanted(WorldTime now) {
  if (status_.in_flight || awaits_locks_ || (wanted_ == nullptr && !WantsCutAtOnce())) return;
  const auto start = std::chrono::steady_clock::now();
  const bool is_requested = wanted_ != nullptr;
  SnapshotJob& job = Wanted(nullptr);
  job.full =
      job.full || (job.wants_base && job.is_awaited) || thread_.NeedsFull() || PrefersBase(job);
  SHARDKEEP_CHECK(!transactions_.IsOpen(), "no cut falls inside a transaction");
  job.cores = cores_;
  job.cut = table_.BeginSnapshot(PlanAuditStep(job, is_requested));
  job.is_quicksave = !is_requested && !job.full && job.audit != AuditStep::kLastSlice;
  job.has_quicksaves = has_quicksaves_;
  job.holds_upkeep = holds_upkeep_ && !job.wants_base && coming_bases_.empty();
  job.erasures = std::exchange(unsaved_erasures_, {});
  job.cut_time = start;
  job.retention = retention_;
  job.retention_is_stated = retention_is_stated_;
  job.info.time = surroundings_.Now();
  job.info.world_time = now;
  job.info.generation = table_.Generation();
  job.info.alive = table_.SavedCounts();
  transactions_.EnterRestart();
  for (const ConservedTotal& total : books_.Totals())
    job.info.totals.emplace_back(total.name, total.total);
  job.ledger = ledger_.TakeBatch();
  job.ledger_retention = ledger_retention_;
  waiting_for_current_.swap(waiting_for_next_);
  waiting_for_current_base_.swap(waiting_for_next_base_);
  durable_with_current_.swap(durable_with_next_);
  status_.in_flight = true;
  status_.in_flight_since = start;
  thread_.Start(std::move(wanted_));
  last_cut_time_ = std::chrono::steady_clock::now() - start;
  status_.cut_time += last_cut_time_;
}

void Snapshotter::NoteResult(SnapshotJob& job) {
  constexpr std::chrono::milliseconds kPauseAfterFailure{100};
  SnapshotResult& result = job.result;
  result.cut_at = job.info.time;
  result.cut_time = last_cut_time_;
  table_.EndSnapshot(job.IsWritten());
  const bool has_entries = job.info.ledger.newest != job.ledger.position.newest;
  std::string loss = ledger_.EndBatch(
      std::move(job.ledger), job.IsWritten() ? std::optional(job.info.ledger) : std::nullopt);
  if (!loss.empty()) job.notices.push_back(std::move(loss));
  const bool has_found_damage = thread_.NeedsFull() && !job.full;
  // Memory now has the only whole copy, so this does not wait to be asked. A full snapshot that
  // has failed does, or it would be tried again at every tick.
  if (job.lost_directory || has_found_damage) Wanted(nullptr);
  if (!result.rescued_to.empty()) status_.rescued_to = result.rescued_to;
  if (has_found_damage)
    damage_to_mend_ = result.Saved() ? "damage to one of its files" : "this: " + result.error;
  points_ = std::move(job.points);
  if (job.listed_erasures) listed_erasures_ = std::move(*job.listed_erasures);
  if (!job.IsWritten())
    unsaved_erasures_.insert(unsaved_erasures_.begin(), job.erasures.begin(), job.erasures.end());
  backlog_ = job.backlog;
  status_.in_flight = false;
  status_.last_error = result.error;
  status_.maintenance_error = job.upkeep.error;
  is_upkeep_running_ = job.upkeep.is_running;
  status_.compactions = std::max(status_.compactions, job.upkeep.compactions);
  status_.bytes_scrubbed = std::max(status_.bytes_scrubbed, job.upkeep.bytes_scrubbed);
  status_.damage = std::move(job.upkeep.damage);
  std::vector<DurableCallback> served = std::exchange(durable_with_current_, {});
  // A frame is no use on a base that has been found damaged, so then they wait for the full
  // snapshot.
  if (!result.Saved() || thread_.NeedsFull()) {
    durable_with_next_.insert(durable_with_next_.begin(), std::make_move_iterator(served.begin()),
                              std::make_move_iterator(served.end()));
    served.clear();
  }
  if (!result.Saved()) {
    ++status_.failures;
    next_retry_ = std::chrono::steady_clock::now() + kPauseAfterFailure;
    no_base_by_choice_until_ = next_retry_ + std::chrono::minutes(1);
    return;
  }
  // The first of a run differs at least in who wrote it.
  const bool is_idle = result.objects + result.deletions == 0 && job.point_changes.empty() &&
                       job.erasures.empty() && !has_entries;
  if (!is_idle || status_.snapshots == 0) status_.last_change = result.number;
  if (job.full && !damage_to_mend_.empty()) {
    job.notices.push_back(Concat("the whole world has been saved afresh from memory, as snapshot ",
                                 result.number, ", because of ",
                                 std::exchange(damage_to_mend_, "")));
  }
  ++status_.snapshots;
  status_.durable_since = job.cut_time;
  status_.durable = result.number;
  status_.durable_at = result.cut_at;
  status_.objects_written += result.objects;
  status_.bytes_written += result.bytes;
  for (DurableCallback& callback : served) due_.push_back({std::move(callback), result.number});
}

// Adds the callbacks of an audit that has ended with this snapshot.
void Snapshotter::NoteAudit(SnapshotJob& job, Listeners& callbacks) {
  SnapshotResult& result = job.result;
  if (!job.IsWritten()) result.missed_changes.clear();  // The next audit finds them again.
  for (const std::string& finding : result.missed_changes)
    job.notices.push_back(Concat("audit: ", finding, "; it is saved now"));
  status_.missed_changes += result.missed_changes.size();
  const bool has_ended = job.audit == AuditStep::kLastSlice || job.audit == AuditStep::kWhole;
  if (has_ended && result.Saved()) ++status_.audits;
  if (has_ended || (audit_ && !result.Saved())) last_audit_ = surroundings_.Now();
  if (audit_ && job.audit != AuditStep::kWhole)
    std::ranges::copy(result.missed_changes, std::back_inserter(audit_->findings));
  // Any failure ends an audit, as it does one that takes a single snapshot.
  if (audit_ && (job.audit == AuditStep::kLastSlice || !result.Saved())) {
    result.missed_changes = std::move(audit_->findings);
    callbacks.insert(callbacks.end(), audit_->callbacks.begin(), audit_->callbacks.end());
    audit_.reset();
  }
  if (wanted_audit_ && !result.Saved()) {
    callbacks.insert(callbacks.end(), wanted_audit_->begin(), wanted_audit_->end());
    wanted_audit_.reset();
  }
}

// Adds the callbacks that wait for this snapshot's base, unless that is yet to come.
void Snapshotter::NoteBase(SnapshotJob& job, Listeners& callbacks) {
  Listeners waiting = std::exchange(waiting_for_current_base_, {});
  if (job.base.valid()) {
    SnapshotResult result = job.result;
    result.objects = job.info.alive[0] + job.info.alive[1] + job.info.alive[2];
    result.deletions = 0;
    coming_bases_.push_back(
        {job.base, result, job.cut_time, job.point_changes, std::move(waiting)});
    return;
  }
  // With damage found, the next snapshot is a full one.
  Listeners& list = job.result.Saved() && !job.full ? waiting_for_next_ : callbacks;
  list.insert(list.end(), waiting.begin(), waiting.end());
}

SnapshotResult Snapshotter::ResultOf(const ComingBase& base) {
  const Maintenance::Outcome& outcome = base.outcome.get();
  SnapshotResult result = base.result;
  result.bytes = outcome.base_bytes;
  result.time_to_disk = std::chrono::steady_clock::now() - base.cut_time;
  result.disk_is_full = outcome.lacks_room;
  if (!outcome.error.empty())
    result.error =
        Concat("snapshot ", result.number, " is saved, but not in full: ", outcome.error);
  return result;
}

// If the files cannot be merged, memory has the only whole copy, and the world is saved from there.
void Snapshotter::DeliverBase() {
  const ComingBase base = std::move(coming_bases_.front());
  coming_bases_.pop_front();
  const SnapshotResult result = ResultOf(base);
  if (!result.Saved() && !result.disk_is_full) {
    for (const Database::SnapshotCallback& done : base.callbacks) Wanted(done);
    SnapshotJob& again = Wanted(nullptr);
    again.full = true;
    for (PointChange change : base.point_changes) {
      change.instead_of = result.number;
      if (!change.remove) again.point_changes.push_back(change);
    }
    damage_to_mend_ = "this: " + base.outcome.get().error;
    return;
  }
  if (result.Saved()) status_.bytes_written += result.bytes;
  if (!result.Saved() && base.callbacks.empty()) return surroundings_.Notify(result.error);
  for (const Database::SnapshotCallback& done : base.callbacks) done(result);
}

bool Snapshotter::DeliverBaseIfMade() {
  if (coming_bases_.empty() ||
      coming_bases_.front().outcome.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return false;
  DeliverBase();
  return true;
}

void Snapshotter::Poll(bool wait) {
  const std::unique_ptr<SnapshotJob> job = status_.in_flight ? thread_.TakeFinished(wait) : nullptr;
  if (job == nullptr) return;
  const bool was_failing = !status_.last_error.empty();
  NoteResult(*job);
  Listeners callbacks = std::exchange(waiting_for_current_, {});
  NoteAudit(*job, callbacks);
  NoteBase(*job, callbacks);
  unsavable_.insert(job->unsavable.begin(), job->unsavable.end());
  for (const std::string& cause : job->result.unsavable)
    job->notices.push_back(cause + "\n  The rest of the world is saved, and what can be of this.");
  if (!job->result.Saved() && !was_failing && !job->is_quicksave && callbacks.empty())
    job->notices.push_back("a snapshot failed: " + job->result.error);
  // A notice or a callback may close the Database, and so destroy this.
  const Surroundings& surroundings = surroundings_;
  for (const std::string& notice : job->notices) surroundings.Notify(notice);
  for (const Database::SnapshotCallback& done : callbacks) done(job->result);
}

std::string Snapshotter::Finish() {
  if (status_.in_flight) return "the callback of each snapshot starts another";
  if (thread_.NeedsFull()) return "a file that the newest snapshot needs is damaged";
  for (const ComingBase& base : coming_bases_) base.outcome.wait();
  std::string failure;
  try {
    thread_.Finish();
  } catch (const Error& error) {
    status_.last_error = failure = error.what();
    if (thread_.NeedsFull()) damage_to_mend_ = "this: " + failure;
  }
  for (const std::string& notice : thread_.TakeNotices()) surroundings_.Notify(notice);
  return failure;
}

std::string Snapshotter::UnfinishedWork() const {
  if (!status_.last_error.empty()) return "saving to work again";
  if (HasSomeToSaveAgain()) return "the last upgrade to be saved";
  if (!coming_bases_.empty()) return "a full snapshot";
  if (wanted_audit_ || (audit_ && !audit_->is_in_background)) return "an audit";
  return is_upkeep_running_ ? "a compaction" : "";
}

bool Snapshotter::IsAtRest() const {
  return IsAllDurable() && wanted_ == nullptr && durable_with_next_.empty() && due_.empty();
}

const SnapshotInfo& Snapshotter::Seal() {
  SHARDKEEP_CHECK(IsAtRest(), "a store is sealed only if it has all of the world");
  return thread_.Seal();
}

void Snapshotter::AwaitLocks(Upgraded upgraded) {
  awaits_locks_ = true;
  to_save_again_ = std::move(upgraded);
}

void Snapshotter::TakeLocks() {
  if (!directory_->TakeLocks())
    throw Error(directory_->Path() + " has been taken by another process");
  awaits_locks_ = false;

  // After a crash the hooks run again, on the objects that have not been saved since. That is
  // harmless, unless this start has moved something out of those and into others.
  if (table_.DirtyCount() > 0)
    to_save_again_.by_hooks.ForEach([&](Serial serial) { table_.EditIfThere(serial); });
}

// An audit would take the rest for missed changes, and a restore point should need no upgrade.
void Snapshotter::MarkSomeToSaveAgain() {
  constexpr std::size_t kPagesAtOnce = 2;
  if (!HasSomeToSaveAgain() || status_.in_flight || awaits_locks_) return;
  const bool needs_all =
      wanted_audit_ || (wanted_ != nullptr &&
                        (wanted_->audit != AuditStep::kNone || !wanted_->point_changes.empty()));
  const SerialRange range =
      table_.PagesFrom(next_to_save_again_, needs_all ? SIZE_MAX : kPagesAtOnce);
  to_save_again_.all.ForEachIn(range, [&](Serial serial) { table_.EditIfThere(serial); });
  next_to_save_again_ = range.end;
  if (range.end == SerialRange().end) {
    to_save_again_ = {};
    Wanted(nullptr);
  }
}

void Snapshotter::Close() {
  for (const ComingBase& base : std::exchange(coming_bases_, {})) {
    for (const Database::SnapshotCallback& done : base.callbacks) done(ResultOf(base));
  }
  Listeners unserved = std::exchange(wanted_audit_, std::nullopt).value_or(Listeners());
  if (audit_) unserved.insert(unserved.end(), audit_->callbacks.begin(), audit_->callbacks.end());
  SnapshotResult result;
  result.error = "the world was closed before its audit had finished";
  for (const Database::SnapshotCallback& done : unserved) done(result);
}

SnapshotStatus Snapshotter::Status() const {
  SnapshotStatus status = status_;
  status.dirty_objects = table_.DirtyCount();
  status.barrier_copies = table_.barrier_copies;
  status.barrier_time = table_.barrier_time;
  return status;
}

}  // namespace shardkeep::detail
