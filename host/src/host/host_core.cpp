// What a host does while its world runs, and how it stops.
#include "host/host_core.h"

#include "admin/update_command.h"
#include "base/concat.h"
#include "base/os/paths.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "engine/directory_of.h"
#include "engine/rescue.h"
#include "engine/transactions.h"
#include "net/service_manager.h"
#include "store/manifest.h"
#include "world/timer_control.h"

namespace shardkeep::detail {

using namespace std::chrono_literals;

World& HostCore::RequireWorld(std::string_view for_what) const {
  if (!IsWorld())
    throw Error(Concat(for_what, " needs a World, and this game has a plain Database"));
  return *as_world_;
}

Exchange& HostCore::RequireExchange() {
  if (!config.exchange) throw CommandError("this world is in no exchange with others");
  if (mode.maintenance) throw CommandError("nothing can leave a world that is in maintenance");
  if (!exchange_ || last_save_) throw CommandError("nothing can leave this world just now");
  return *exchange_;
}

void HostCore::Poll() {
  mailbox->NoteAwake();
  if (last_save_) return;
  if (!TransactionsOf(world).IsInMidChange()) mailbox->RunPosted();
  world.Poll();
  RunConfirmedCallbacks();
}

void HostCore::RunConfirmedCallbacks() {
  if (TransactionsOf(world).IsInMidChange()) return;
  on_disk_.RunConfirmed();
  in_replica_.RunConfirmed();
}

void HostCore::EndTick(std::chrono::milliseconds elapsed, Clock::time_point due,
                       Clock::duration spent_before) {
  mailbox->NoteTick();
  if (!last_save_ && !TransactionsOf(world).IsInMidChange()) mailbox->RunPosted();
  if (last_save_) return;
  if (counters_.ticks.ticks == 0 && new_build_ == nullptr) TellServiceManager("READY=1");
  if (exchange_ && !TransactionsOf(world).IsInMidChange()) exchange_->Update();
  if (!TransactionsOf(world).IsInMidChange() && !old_build_) erasing.Update();
  // Half a tick of slack keeps a snapshot from slipping to the next tick by a rounding.
  RunSchedules(due + elapsed / 2);
  world.EndTick(mode.maintenance ? 0ms : elapsed);
  RunConfirmedCallbacks();

  const Clock::time_point now = counters_.last_tick = Clock::now();
  counters_.ticks.Add(spent_before + (now - due));
  time_of_actions_at_tick_ = actions.Times().Total();
  if (now >= next_housekeeping_) Housekeep(now);
  if (metrics_) metrics_->Publish(Status(), config.every);
  CarryOnDeploy();
}

void HostCore::RunSchedules(Clock::time_point due) {
  for (const SnapshotRequest& request : schedule_->TakeDue(world.WallNow(), due)) {
    Save(request, [this, name = request.name](const SnapshotResult& result) {
      if (!result.Saved()) return schedule_->Retry(name);
      if (name.empty()) return;
      log.Info(Concat("saved snapshot ", result.number, " as ", name));
      replication.UploadAtOnce(world.Status());
      backups_.Start(world, config, name, result.number);
    });
  }
}

void HostCore::Housekeep(Clock::time_point now) {
  next_housekeeping_ = now + 250ms;
  replication.Update(world.Status());
  actions.Housekeep();
  if (metrics_) game_metrics.Read();
  WatchSaving();
  KeepAdminSocket();
}

void HostCore::WatchSaving() {
  ServerStatus status;
  status.snapshots = world.Status();
  const std::string trouble = status.SaveTrouble();
  const bool is_stalled = trouble != status.snapshots.last_error;
  if (!std::exchange(has_logged_stall_, is_stalled) && is_stalled) log.Failure(trouble);
  // Until the rescue has worked, memory has the only copy, and so the game goes on.
  // The system may empty the last resort at a stop, so then the operator decides when that comes.
  const std::string& rescue = status.snapshots.rescued_to;
  if (rescue.empty()) return;
  if (!IsLastResort(rescue)) return RequestStop();
  if (std::exchange(has_logged_last_resort_, true)) return;
  PassOnToRescue(status.snapshots);  // Before the operator is told to copy it.
  log.Failure(status.snapshots.last_error);
}

// The rescue goes on with this world's replica, exchange and backups.
void HostCore::PassOnToRescue(const SnapshotStatus& saves) {
  last_start_.directory = FullPath(saves.rescued_to);
  IfPossible([&] { last_start_.Write(FileSystem::Real(), saves.rescued_to); });
  replication.Finish(saves);
}

void HostCore::WatchReplica() {
  confirmer.CheckReplica();
  if (!replication.IsReplaced() || std::exchange(last_start_.is_replaced, true)) return;
  if (!last_save_) IfPossible([&] { last_start_.Write(*DirectoryOf(world), config.data); });
  RequestStop();
}

std::string HostCore::WhyReplaced() const {
  return Concat(
      replication.Status().value_or(ReplicaStatus()).error,
      "\n  So this server serves nobody. To go on from the replica, pull it into an empty "
      "directory. To keep this directory's history instead, give it a new replica.prefix.");
}

// `rm data/*` takes the socket too. Another thread looks for it, since the disk may be hung.
void HostCore::KeepAdminSocket() {
  if (std::exchange(is_looking_for_socket_, true)) return;
  admin_worker.Submit([this, directory = DirectoryOf(world),
                       path = PathIn(config.data, kSocketName)]() -> Mailbox::Task {
    bool is_gone = false;
    IfPossible([&] { is_gone = directory->Probe(path) == FileSystem::Entry::kAbsent; });
    return [this, is_gone, path] {
      const auto finish = [this, path](bool is_made_again) {
        is_looking_for_socket_ = false;
        if (is_made_again) log.Warning(path + " was deleted, and has been made again");
      };
      if (!is_gone || is_stopping_) return finish(false);
      listener_.ListenAgain(config.data, finish);
    };
  });
}

void HostCore::WhenConfirmed(Confirmation level, std::function<void()> callback) {
  if (!callback) throw Error("WhenConfirmed was given an empty function");
  if (last_save_) throw Error("nothing more can be confirmed, since the host has been closed");
  level = std::max(level, config.confirm);
  if (level == Confirmation::kReplica && !config.replica)
    throw Error("the replica is to confirm this, but the config has no [replica] section");
  // While saving fails even the lowest level waits, and then keeps its order.
  if (level == Confirmation::kNone) {
    holds_unconfirmed_ = confirmer.IsFailing(level) || (holds_unconfirmed_ && !on_disk_.IsEmpty());
    if (!holds_unconfirmed_) return world.AfterCommit(std::move(callback));
  }
  ConfirmedCallbacks& waiting = level == Confirmation::kReplica ? in_replica_ : on_disk_;
  world.AfterCommit([&waiting, callback = std::move(callback)] { waiting.Add(callback); });
}

// Whoever asks may read the snapshot, and take it for the world as this build has it.
void HostCore::Save(const SnapshotRequest& request, Database::SnapshotCallback done) {
  if (IsSavingUpgrade(world) && !is_stopping_ && world.Status().last_error.empty()) {
    saves_after_upgrade_.emplace_back([=, this] { Save(request, done); });
    return;
  }
  world.RequestSnapshot(request, [this, done = std::move(done)](const SnapshotResult& result) {
    NoteResult(result);
    if (done) done(result);
  });
}

// A lasting failure is logged when it starts, every ten seconds after, and when it ends.
void HostCore::NoteResult(const SnapshotResult& result) {
  const ServerStatus status = Status();
  replication.AfterSnapshot(status.snapshots);
  const Clock::time_point now = Clock::now();
  if (result.Saved() && !logged_save_error_.empty())
    log.Info(Concat("saving works again: snapshot ", result.number, " has all that was unsaved"));
  if (!result.Saved() && result.rescued_to.empty() &&
      (logged_save_error_.empty() || now - last_complaint_ >= 10s)) {
    last_complaint_ = now;
    log.Failure(Concat("a snapshot failed: ", result.error,
                       "\nThe game goes on, and saving is retried. The last good save is snapshot ",
                       status.snapshots.durable, ", ", FormatDuration(status.SaveAge()), " old."));
  }
  logged_save_error_ = result.error;
  const std::string& maintenance = status.snapshots.maintenance_error;
  if (!maintenance.empty() && maintenance != logged_maintenance_error_)
    log.Failure("compaction or pruning failed: " + maintenance);
  logged_maintenance_error_ = maintenance;
}

ServerStatus HostCore::Status() const {
  ServerStatus status = counters_;
  status.snapshots = world.Status();
  status.replica = replication.Status();
  if (exchange_) status.exchange = exchange_->Status();
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind)
    status.objects.at(kind) = world.Count(static_cast<EntityKind>(kind));
  status.players = players.Count();
  status.maintenance = mode.maintenance;
  status.undone = actions.UndoneCount();
  if (IsWorld()) status.held_timers = TimerControl(*as_world_).HeldCount();
  status.backup_error = backups_.Failure(config);
  status.erasure = erasing.Status();
  if (IsWorld() && !is_in_act) status.unfinished_updates = DescribeUnfinishedUpdates(*as_world_);
  status.actions = actions.Times().ByAction();
  status.costly = CostliestIn(world);
  status.totals = world.Totals();
  status.game = game_metrics.Latest();
  return status;
}

std::string HostCore::Reload() {
  if (options.config.empty()) throw UsageError("the server was started without --config");
  if (old_build_) old_build_->NoteReload();
  Config fresh = ReadConfig();
  if (fresh.confirm == Confirmation::kReplica && !config.replica)
    throw UsageError(
        "snapshots.confirm = \"replica\" needs a restart, since the server started with no "
        "replica");
  const std::string scripts = LoadScriptsOf(fresh);
  const bool needs_restart = fresh.data != config.data || fresh.rescue_in != config.rescue_in ||
                             fresh.listen != config.listen || fresh.metrics != config.metrics ||
                             fresh.replica != config.replica || fresh.exchange != config.exchange;
  fresh.data = config.data;
  fresh.rescue_in = config.rescue_in;
  fresh.listen = config.listen;
  fresh.metrics = config.metrics;
  fresh.replica = config.replica;
  fresh.exchange = config.exchange;
  config = std::move(fresh);
  if (const std::string backups = Ties::Of(config).backups;
      std::exchange(last_start_.ties.backups, backups) != backups) {
    admin_worker.Submit(
        [files = DirectoryOf(world), record = last_start_, directory = config.data] {
          IfPossible([&] { record.Write(*files, directory); });
          return [] {};
        });
  }
  ApplyGameSettings(config, options.settings);
  SetTimerRules();
  if (!is_stopping_ && config.retention) world.SetRetention(*config.retention);
  if (!is_stopping_ && config.ledger) world.SetLedgerRetention(*config.ledger);
  schedule_->Reconfigure(config, world.WallNow(), Clock::now());
  return Concat(
      "reloaded ", options.config, scripts.empty() ? "" : "; " + scripts,
      needs_restart
          ? "; a new data directory, address, replica or exchange takes effect at the next start"
          : "");
}

void HostCore::RequestStop(Database::SnapshotCallback done) {
  if (done) on_stopped_.push_back(std::move(done));
  is_stopping_ = true;
  mailbox->Wake();
}

void HostCore::WarnUnlessClosed() const noexcept {
  if (last_save_) return;
  log.Failure(
      Concat("the Host is destroyed with no call of its Close(), so it takes no last snapshot; the "
             "newest is ",
             world.Status().durable));
}

// Lets the last changes be made.
void HostCore::WindDown() {
  if (std::exchange(has_wound_down_, true)) return;
  if (old_build_) old_build_->GiveUpForStop();
  for (const auto& save : std::exchange(saves_after_upgrade_, {})) save();
  mailbox->RunPosted();
  if (exchange_) exchange_->Update();  // Answers those who wait for a receipt.
  erasing.Update();                    // And those who wait for an erasure.
  players.DismissAll();
  if (options.on_shutdown) actions.Run({"shutdown"}, options.on_shutdown);
  mailbox->RunPosted();  // The hook may have finished replies that were put off.
  players.FinishCommands();
  confirmer.Stop();
  // So that the last snapshot has what they change. If this one fails, that one says so.
  if (!on_disk_.IsEmpty()) static_cast<void>(world.SaveNow());
  RunConfirmedCallbacks();
}

// Adds the next step to its error.
void HostCore::LogLastSave(SnapshotResult& result) const {
  if (result.Saved()) return log.Info(Concat("saved snapshot ", result.number, " and stopped"));
  if (result.rescued_to.empty() && !result.unsavable.empty()) return log.Failure(result.error);
  if (result.rescued_to.empty()) {
    result.error = Concat("the last save failed: ", result.error, "\n  The ",
                          FormatDuration(Status().SaveAge()), " of play since snapshot ",
                          world.Status().durable, " is unsaved.");
  } else if (IsLastResort(result.rescued_to)) {
    result.error += "\n  If it is still there, move it to a safe place and serve it.";
  } else if (mode.serve_command.empty()) {
    result.error += "\n  No play is lost. To go on from there, make it the data directory.";
  } else {
    result.error += Concat("\n  No play is lost. To go on from there: ", mode.serve_command,
                           " --data ", ShellWord(result.rescued_to),
                           options.config.empty() ? "" : " --config " + ShellWord(options.config));
  }
  log.Failure(result.error);
}

SnapshotResult HostCore::Close() {
  if (last_save_ && (last_save_->Saved() || !last_save_->rescued_to.empty())) return *last_save_;
  if (TransactionsOf(world).IsInMidChange())
    throw Error(
        "a Host cannot be closed inside a transaction, or while an Editor is alive; call "
        "RequestStop");
  is_stopping_ = true;
  log.Info("stopping");
  TellServiceManager("STOPPING=1");
  listener_.StopListening();
  SnapshotResult result;
  try {
    if (!must_not_save_.empty()) throw Error(must_not_save_);
    WindDown();
    result = world.Close();
  } catch (const std::exception& error) {
    result.error = must_not_save_ = error.what();
  }
  LogLastSave(result);
  last_save_ = result;
  if (const SnapshotStatus saves = world.Status(); saves.rescued_to.empty()) {
    replication.Finish(saves);
  } else {
    PassOnToRescue(saves);
  }
  const std::string why_replaced = replication.IsReplaced() ? WhyReplaced() : "";
  backups_.TellOfUnfinished();
  confirmer.CheckReplica();
  if (result.Saved()) {
    on_disk_.RunAfterLastSnapshot(world);
    in_replica_.RunAfterLastSnapshot(world);
  }
  if (result.Saved()) {  // Whoever hears that it has stopped may start the next server at once.
    replication.ReleaseDirectory();
    metrics_.reset();
  }
  if (result.Saved() && !why_replaced.empty()) log.Failure(result.error = why_replaced);
  for (const Database::SnapshotCallback& done : std::exchange(on_stopped_, {})) done(result);
  return result;
}

}  // namespace shardkeep::detail
