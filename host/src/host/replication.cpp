#include "host/replication.h"

#include <thread>
#include <utility>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "engine/loader.h"
#include "replica/standby.h"
#include "store/store_reader.h"

namespace shardkeep::detail {

using namespace std::chrono_literals;
using State = ReplicaStatus::State;

Replication::Replication(const Config& config, const Log& log)
    : config_(config), directory_(config.data), location_(config.replica), log_(log) {
  if (location_) AsUsage("", CheckCanReplicate);
}

void Replication::BeforeLoad(const Registry& types, OpenOptions& options, bool restores_copy) {
  FileSystem& files = FileSystem::Real();
  const auto is_standby = [&] {
    return ReadStandby(files, directory_).value_or(Manifest()).tip != SnapshotNumber{};
  };
  const auto judge = [&] {
    StoreReader reader(files, directory_);
    const SnapshotNumber selected = reader.Select(options.from);
    reader.RefuseWideGap(selected);
    JudgeSchema(options.from.empty() ? reader.Open(selected) : reader.OpenVerified(selected), types,
                options);
    return selected;
  };
  if (restores_copy && location_) {
    options.from = Concat(judge());
    SnapshotNumber in_replica{};  // An earlier takeover may have leapt as this one would.
    try {
      in_replica = NewestInReplica(*location_);
    } catch (const Error& error) {
      log_.Warning(Concat("the replica cannot be read yet: ", error.what()));
    }
    log_.Warning(Concat("snapshots go on from number ",
                        PrepareBlindTakeover(*LockDirectory(files, directory_), in_replica),
                        ", and this server takes the replica over"));
  }
  if (!is_standby()) return;
  try {
    judge();
  } catch (const DamageError& error) {
    if (!location_) throw;
    log_.Warning(Concat("the standby is damaged, and is mended from the replica: ", error.what()));
  }
  const bool can_catch_up =
      location_ && TakeoverStep([&] { CheckTakeover(directory_, *location_); });
  const std::shared_ptr<LockedDirectory> lock = LockStandby(files, directory_);
  if (!is_standby()) return;
  bool has_caught_up = false;
  if (can_catch_up) {
    TakeoverStep([&] { PullTip(*lock, *location_); });
    judge();  // The primary may have had a newer build since the last pull.
    has_caught_up = TakeoverStep([&] {
      const Takeover done = FenceAndCatchUp(*lock, *location_);
      has_stopped_primary_ = true;
      log_.Info(Concat("taking over ", location_->Text(), " at snapshot ", done.tip));
      if (!done.history_error.empty())
        log_.Warning("some older snapshots are left in the replica only: " + done.history_error);
    });
  }
  lock->SyncDirectory(directory_);  // The follower may have been killed just before it did.
  const Manifest standby = ReadStandby(*lock, directory_).value();
  RemoveUnlistedDownloads(*lock, directory_, standby);
  if (location_ && !has_caught_up) {
    if (options.from.empty()) options.from = Concat(standby.tip);
    log_.Warning(Concat("snapshots go on from number ", PrepareBlindTakeover(*lock),
                        ", and this server takes the replica over as soon as it can"));
  }
}

// A store that is down or damaged is what a standby is for. But wrong keys or a wrong prefix would
// leave the primary writing beside this server, with nobody the wiser.
bool Replication::TakeoverStep(const std::function<void()>& step) const {
  std::string cause;
  try {
    step();
    return true;
  } catch (const UnavailableError& error) {
    cause = error.what();
  } catch (const DamageError& error) {
    cause = error.what();
  } catch (const IoError&) {
    throw;
  } catch (const Error& error) {
    throw Error(Concat("the standby cannot take over: ", error.what(),
                       "\n  Check [replica] and the keys. To serve it as a world apart, start it "
                       "once without [replica]."));
  }
  log_.Warning("the standby could not catch up with the replica, and goes on with what it has: " +
               cause);
  return false;
}

void Replication::AfterLoad(std::shared_ptr<FileSystem> directory,
                            std::function<void()> on_progress) {
  locked_directory_ = std::move(directory);
  noted_ = {};
  // Also with no replica, so that the record is right if one is configured later.
  Lineage lineage(*locked_directory_, directory_);
  if (location_) {
    replicator_ = Replicator::Start(locked_directory_, directory_, std::move(lineage), *location_,
                                    std::move(on_progress));
  } else {
    lineage_.emplace(std::move(lineage));
  }
}

void Replication::AwaitFirstAnswer() const {
  const Instant deadline = std::chrono::steady_clock::now() + 2s;
  while (replicator_ != nullptr && replicator_->Status().state == State::kStarting &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(2ms);
}

void Replication::AfterSnapshot(const SnapshotStatus& saves) {
  quicksaves_wait_until_ = {};
  Update(saves);
}

void Replication::UploadChanges(const SnapshotStatus& saves) {
  NoteSaves(saves);
  if (sent_ < last_change_) StartUpload();
}

void Replication::UploadAtOnce(const SnapshotStatus& saves) {
  NoteSaves(saves);
  if (sent_ < noted_) StartUpload();
}

SnapshotNumber Replication::ConfirmedSnapshot() const {
  if (replicator_ == nullptr) return {};
  const SnapshotNumber stored = replicator_->Confirmed();
  return stored != SnapshotNumber{} && stored >= last_change_ ? std::max(stored, noted_) : stored;
}

bool Replication::IsFailing() const { return replicator_ != nullptr && replicator_->IsStuck(); }

void Replication::NoteSaves(const SnapshotStatus& saves) {
  constexpr std::size_t kMostUnsent = 10'000;
  // What was loaded is not known to be on the disk until this run has saved.
  if (saves.snapshots == 0 || std::exchange(noted_, saves.durable) == saves.durable) return;
  const Instant cut_before = std::exchange(noted_cut_, saves.durable_since);
  // This writes at most once, and only after a start on a disk that was full.
  if (lineage_)
    IfPossible([&] {
      lineage_->Flush();
      lineage_.reset();
    });
  if (replicator_ == nullptr) return;
  replicator_->NoteDurable(noted_);
  while (!unsent_.empty() && unsent_.front().number <= replicator_->Confirmed())
    unsent_.pop_front();
  if (std::exchange(last_change_, saves.last_change) == saves.last_change) return;
  if (unsent_.size() < kMostUnsent) unsent_.push_back({last_change_, cut_before});
  unsent_.back().number = last_change_;
}

void Replication::StartUpload() {
  if (replicator_ == nullptr) return;
  sent_ = noted_;
  sent_at_ = std::chrono::steady_clock::now();
  // So that with a snapshot every second, quicksaves add no upload of their own.
  quicksaves_wait_until_ = sent_at_ + 1100ms;
  replicator_->Upload();
}

void Replication::Update(const SnapshotStatus& saves) {
  // Even an idle world has a clock, and restore points that come and go.
  constexpr std::chrono::minutes kIdleUploadEvery{10};
  NoteSaves(saves);
  if (replicator_ == nullptr) return;
  const Instant now = std::chrono::steady_clock::now();
  const bool is_allowed = sent_ == SnapshotNumber{} || now - sent_at_ >= config_.replica_every;
  const bool has_changes = sent_ < last_change_ && now >= quicksaves_wait_until_;
  if (is_allowed && (has_changes || (sent_ < noted_ && now - sent_at_ >= kIdleUploadEvery)))
    StartUpload();
  LogState();
}

void Replication::LogState() {
  const ReplicaStatus status = replicator_->Status();
  const Instant now = std::chrono::steady_clock::now();
  if (std::exchange(logged_takeover_, status.left_by_takeover) != status.left_by_takeover &&
      !status.left_by_takeover.empty()) {
    log_.Warning(
        "the replica keeps play that a takeover during an outage left behind; to see it: pull "
        "--at " +
        status.left_by_takeover);
  }
  if (logged_state_ != State::kFailing) failing_since_ = now;
  const bool is_reminder_due = status.state == State::kFailing && now - logged_at_ >= 1min;
  if (std::exchange(logged_state_, status.state) == status.state && !is_reminder_due) return;
  logged_at_ = now;
  if (status.state == State::kOk)
    log_.Info(
        Concat("replicating to ", location_->Text(), ", which has snapshot ", status.snapshot));
  if (status.state == State::kFailing)
    log_.Failure(Concat("replication is failing: ", status.error,
                        "\nThe game and its local saves go on, and the upload is retried."));
  if (status.state == State::kRefused)
    log_.Failure(
        Concat("replication has stopped: ", status.error,
               IsReplaced() ? "" : "\nThe game goes on, but is saved on this machine only."));
}

void Replication::Finish(const SnapshotStatus& saves) {
  if (replicator_ == nullptr) return;
  if (!saves.rescued_to.empty()) {
    replicator_->Finish(0s);
    return IfPossible([&] { replicator_->PassOnTo(saves.rescued_to); });
  }
  UploadAtOnce(saves);
  replicator_->Finish(3s);
  LogState();
  const ReplicaStatus status = Status().value();
  if (status.state == State::kRefused) return;
  if (status.snapshot == saves.durable)
    return log_.Info(Concat("the replica has snapshot ", status.snapshot));
  log_.Warning(Concat("the replica is ", FormatDuration(status.lag),
                      " behind; it catches up at the next start"));
}

void Replication::ReleaseDirectory() {
  was_replaced_ = IsReplaced();
  replicator_.reset();
  lineage_.reset();
  locked_directory_.reset();
}

std::optional<ReplicaStatus> Replication::Status() const {
  using std::chrono::floor;
  if (replicator_ == nullptr) return std::nullopt;
  ReplicaStatus status = replicator_->Status();
  const auto oldest =
      std::ranges::upper_bound(unsent_, replicator_->Confirmed(), {}, &Unsent::number);
  if (oldest != unsent_.end())
    status.lag = floor<std::chrono::milliseconds>(noted_cut_ - oldest->play_since);
  status.usual_lag = config_.every + config_.replica_every;
  if (status.state == State::kFailing && logged_state_ == State::kFailing)
    status.failing_for =
        floor<std::chrono::seconds>(std::chrono::steady_clock::now() - failing_since_);
  return status;
}

}  // namespace shardkeep::detail
