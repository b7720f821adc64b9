#include "host/replication.h"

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
    : directory_(config.data), location_(config.replica), log_(log) {
  if (location_) AsUsage("", CheckCanReplicate);
}

void Replication::BeforeLoad(const Registry& types, const OpenOptions& options) const {
  FileSystem& files = FileSystem::Real();
  const auto is_standby = [&] {
    return ReadStandby(files, directory_).value_or(Manifest()).tip != SnapshotNumber{};
  };
  if (!is_standby()) return;
  const auto judge = [&] {
    StoreReader reader(files, directory_);
    JudgeSchema(reader.Open(reader.Select(options.from)), types, options);
  };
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
  if (can_catch_up) {
    TakeoverStep([&] { PullTip(*lock, *location_); });
    judge();  // The primary may have had a newer build since the last pull.
    TakeoverStep([&] {
      const Takeover done = FenceAndCatchUp(*lock, *location_);
      log_.Info(Concat("taking over ", location_->Text(), " at snapshot ", done.tip));
      if (!done.history_error.empty())
        log_.Warning("some older snapshots are left in the replica only: " + done.history_error);
    });
  }
  lock->SyncDirectory(directory_);  // The follower may have been killed just before it did.
  RemoveUnlistedDownloads(*lock, directory_, ReadStandby(*lock, directory_).value());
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

void Replication::AfterLoad(std::function<void()> on_progress) {
  // Also with no replica, so that the record is right if one is configured later.
  Lineage lineage(FileSystem::Real(), directory_);
  if (location_) {
    replicator_ =
        Replicator::Start(directory_, std::move(lineage), *location_, std::move(on_progress));
  } else {
    lineage_.emplace(std::move(lineage));
  }
}

void Replication::UploadAtOnce(const SnapshotStatus& saves) {
  next_wake_ = {};
  Update(saves);
}

SnapshotNumber Replication::ConfirmedSnapshot() const {
  return replicator_ == nullptr ? SnapshotNumber{} : replicator_->Confirmed();
}

bool Replication::IsFailing() const { return replicator_ != nullptr && replicator_->IsStuck(); }

void Replication::Update(const SnapshotStatus& saves) {
  const bool has_saved = std::exchange(noted_, saves.durable) != saves.durable;
  // This writes at most once, and only after a start on a disk that was full.
  if (has_saved && lineage_) IfPossible([&] { lineage_->Flush(); });
  if (replicator_ == nullptr) return;
  if (has_saved) replicator_->NoteDurable(saves.durable, saves.durable_at);
  const ReplicaStatus status = replicator_->Status();
  const auto now = std::chrono::steady_clock::now();
  if (woken_for_ != saves.durable && now >= next_wake_) {
    woken_for_ = saves.durable;
    next_wake_ =
        now + 1100ms;  // So that with a snapshot every second, commits add no wake of their own.
    replicator_->Wake();
  }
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
    log_.Failure(Concat("replication has stopped: ", status.error,
                        "\nThe game goes on, but is saved on this machine only."));
}

void Replication::Finish(const SnapshotStatus& saves) {
  if (replicator_ == nullptr) return;
  UploadAtOnce(saves);
  replicator_->Finish(3s);
  Update(saves);
  const ReplicaStatus status = replicator_->Status();
  if (status.state == State::kRefused) return;
  if (status.snapshot == saves.durable)
    return log_.Info(Concat("the replica has snapshot ", status.snapshot));
  log_.Warning(Concat("the replica is ", FormatDuration(status.lag),
                      " behind; it catches up at the next start"));
}

std::optional<ReplicaStatus> Replication::Status() const {
  return replicator_ == nullptr ? std::nullopt : std::optional(replicator_->Status());
}

}  // namespace shardkeep::detail
