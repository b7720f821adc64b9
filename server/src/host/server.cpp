#include "host/server.h"

#include "admin/admin_session.h"
#include "admin/timer_commands.h"
#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "engine/directory_of.h"
#include "engine/transactions.h"
#include "host/player_session.h"
#include "host/world_setup.h"
#include "net/service_manager.h"
#include "store/manifest.h"

namespace shardkeep::detail {
namespace {

using namespace std::chrono_literals;

// Descriptors that players can never take, so that saving always has some.
constexpr std::size_t kReservedFiles = 256;

}  // namespace

Config ServeOptions::LoadSettings() const {
  Config config = config_path.empty() ? Config() : LoadConfig(config_path);
  if (!data.empty()) config.data = data;
  if (!rescue_in.empty()) config.rescue_in = rescue_in;
  if (port) config.listen.port = *port;
  const std::size_t files = RaiseFileLimit();
  config.max_connections = static_cast<std::uint32_t>(
      std::min<std::size_t>(config.max_connections, files - std::min(kReservedFiles, files / 2)));
  return config;
}

Server::Server(const Game& its_game, ServeOptions options)
    : game(its_game), config(options.LoadSettings()), options_(std::move(options)) {
  CheckConfirmations(config);
}

// The loop, which owns the sessions, outlives what their held output listens to.
Server::~Server() {
  loop.StopListening();
  for (PlayerSession* session : sessions) session->GiveUpOnOutput();
}

// `settings` may be a reload's, and the replica is always the one that the server started with.
void Server::CheckConfirmations(const Config& settings) const {
  if (config.replica) return;
  if (settings.confirm == Confirmation::kReplica)
    throw UsageError(
        "snapshots.confirm = \"replica\" needs a restart, since the server started with no "
        "replica");
  for (const auto& [name, command] : Access::State(game).commands) {
    if (command.options.confirm == Confirmation::kReplica)
      throw UsageError(
          Concat("the command ", name,
                 " is confirmed by the replica, but the config has no [replica] section"));
  }
}

int Server::Run() {
  loop.OnSignals([this](EventLoop::Signal signal) {
    if (signal == EventLoop::Signal::kStop) return Shutdown();
    try {
      log.Info(Reload());
    } catch (const Error& error) {
      log.Failure(
          Concat("the config was not reloaded, and the old settings stay:\n", error.what()));
    }
  });
  // A server of release 1.0 whose lock file has been deleted can be known only by its socket.
  if (IsServed(config.data)) {
    throw Error(Concat(config.data,
                       " is in use by another server\n  To ask it: shardkeep admin --data ",
                       ShellWord(config.data), " status"));
  }
  // Ports are taken before the load, so that a busy one fails at once and writes nothing.
  Address address;
  try {
    address = loop.Bind(config.listen);
  } catch (const IoError& error) {
    throw Error(Concat(error.what(), "\n  Nothing was changed. Choose another port with --port."));
  }
  if (config.metrics) metrics_.emplace(*config.metrics);
  const LoadReport report = Load();
  schedule_.emplace(config, shard.RestorePoints(), report.is_new ? WallNow() : report.saved_at,
                    WallNow(), EventLoop::Clock::now());

  ListenForAdmin(EventLoop::IfTaken::kReplace);
  loop.Listen(PlayerSession::kLimits, [this](LineConnection& connection) {
    return std::make_shared<PlayerSession>(*this, connection);
  });
  if (metrics_) log.Info(Concat("metrics at http://", metrics_->Bound().Text(), "/metrics"));
  if (!address.IsLoopback())
    log.Warning("the player protocol is plain text, passwords included; put it behind a TLS proxy");
  if (options_.maintenance)
    log.Warning(
        "in maintenance: time stands still, no timer or system runs, and no player is let in");
  log.Info("listening on " + address.Text());
  TellServiceManager("READY=1");
  try {
    Tick(EventLoop::Clock::now());
    loop.Run();
  } catch (const std::exception& error) {
    log.Failure(Concat(error.what(),
                       "\nThe server stops with no further snapshot, since a change may be half "
                       "done. The last save stands."));
    return 1;
  }
  return SaveForTheLastTime();
}

LoadReport Server::Load() {
  OpenOptions open;
  open.directory = config.data;
  open.from = options_.from;
  open.drop_newer_fields = options_.drop_newer_fields;
  open.rescue_in = config.rescue_in;
  open.on_notice = [this](const std::string& notice) { log.Warning(notice); };
  open.services = game.services;
  open.wake = [this] { loop.Post([this] { shard.Poll(); }); };
  replication.BeforeLoad(shard.Types(), open, options_.takeover_file);
  LoadReport report = shard.Open(open);
  if (config.retention) shard.SetRetention(*config.retention);
  log.Info(report.is_new
               ? "starting a new world in " + config.data
               : Concat("loaded snapshot ", report.snapshot, ": ", report.objects, " objects"));
  for (const std::string& line : DescribeLoad(report)) log.Warning(line);
  for (const std::string& line : PrepareWorld(game, shard)) log.Info(line);
  HoldTimers();
  replication.AfterLoad(DirectoryOf(shard),
                        [this] { loop.Post([this] { confirmer.CheckReplica(); }); });
  SaveForTheFirstTime(report);
  // Only now, so that a takeover which fails after fencing the primary can be tried again.
  if (!options_.takeover_file.empty())
    IfPossible([&] { FileSystem::Real().Remove(options_.takeover_file); });
  return report;
}

void Server::SaveForTheFirstTime(const LoadReport& report) {
  SnapshotResult first = shard.SaveNow();
  if (!first.Saved() && !first.disk_is_full) first = shard.SaveNow();  // In other files.
  // A full disk can be freed while the game goes on, and maintenance lets nobody play. But a start
  // that must not be repeated needs its snapshot.
  const bool can_wait =
      (first.disk_is_full || options_.maintenance) && !report.is_new && report.pinned.empty();
  if (!first.Saved() && !can_wait) throw Error("cannot write the first snapshot: " + first.error);
  NoteResult(first);
}

void Server::HoldTimers() {
  for (const std::string& text : options_.hold_timers) {
    const TimerOwners owners = AsUsage("--hold-timers: ", [&] { return TimerOwners(shard, text); });
    std::size_t count = 0;
    shard.ForEach<GameObject>([&](const GameObject& object) {
      if (owners.Contains(object)) count += timers.HoldAllOf(object, "held by --hold-timers");
    });
    log.Warning(Concat("holding ", count, " timers of ", Printable(text), "; see: admin timers"));
  }
}

std::optional<ActionFailure> Server::Act(const Action& action, const std::function<void()>& body) {
  std::optional<ActionFailure> failure = actions_.Run(action, body);
  confirmer.CommitSoon();
  return failure;
}

std::optional<ActionFailure> Server::ActConfirmed(const Action& action, Confirmation level,
                                                  const std::function<void()>& body) {
  const AtScopeExit restore(
      [this, outer = std::exchange(action_level_, level)] { action_level_ = outer; });
  return Act(action, [&] {
    const std::uint64_t changes = shard.ChangeCount();
    const std::uint64_t splits = TransactionsOf(shard).SplitCount();
    body();
    // What came before a SaveNow cannot be undone any more, so then the reply waits instead.
    const bool is_whole = TransactionsOf(shard).SplitCount() == splits;
    if (is_whole && shard.ChangeCount() != changes && confirmer.IsFailing(level))
      throw CannotConfirm();
  });
}

void Server::RunTimersAndSystems() {
  const auto guard = [this](const GameObject& owner, const std::string& name,
                            const std::function<void()>& fire) -> std::optional<std::string> {
    const std::optional<ActionFailure> failure =
        Act({.name = "timer " + name, .actor = RefTo(owner), .kind = Action::Kind::kTimer}, fire);
    return failure ? std::optional(failure->cause) : std::nullopt;
  };
  timers.RunDue(WallNow(), EventLoop::Clock::now() + config.timer_budget, guard);
  int number = 0;
  for (const GameTables::SystemSpec& system : Access::State(game).systems) {
    ++number;
    Action action{"system " + (system.options.name.empty() ? Concat(number) : system.options.name)};
    if (!system.options.undo) action.kind = Action::Kind::kWithoutUndo;
    Act(action, [&] { system.run(shard); });
  }
}

void Server::Tick(EventLoop::Clock::time_point due) {
  if (stopping_) return;
  if (!options_.maintenance) RunTimersAndSystems();
  // Half a tick of slack keeps a snapshot from slipping to the next tick by a rounding.
  for (const SnapshotRequest& request : schedule_->TakeDue(WallNow(), due + config.tick / 2)) {
    Save(request, [this, name = request.name](const SnapshotResult& result) {
      if (!result.Saved()) return schedule_->Retry(name);
      if (name.empty()) return;
      log.Info(Concat("saved snapshot ", result.number, " as ", name));
      replication.UploadAtOnce(shard.Status());
      backups_.Start(shard, config, name, result.number);
    });
  }
  shard.EndTick(options_.maintenance ? 0ms : config.tick);

  const EventLoop::Clock::time_point now = counters_.last_tick = EventLoop::Clock::now();
  counters_.ticks.Add(now - due);
  if (now >= next_housekeeping_) Housekeep(now);
  if (metrics_) metrics_->Publish(Status(), config.every);
  const EventLoop::Clock::time_point next =
      std::max(due + config.tick, now);  // Lost ticks are not made up.
  loop.At(next, [this, next] { Tick(next); });
}

void Server::Housekeep(EventLoop::Clock::time_point now) {
  next_housekeeping_ = now + 250ms;
  replication.Update(shard.Status());
  for (PlayerSession* session : sessions) session->Housekeep(now);
  actions_.Housekeep();
  WatchSaving();
  KeepAdminSocket();
  if (now < next_login_amnesty_) return;
  next_login_amnesty_ = now + 1min;
  failed_logins.clear();
}

void Server::WatchSaving() {
  ServerStatus status;
  status.snapshots = shard.Status();
  const std::string trouble = status.SaveTrouble();
  const bool is_stalled = trouble != status.snapshots.last_error;
  if (!std::exchange(has_logged_stall_, is_stalled) && is_stalled) log.Failure(trouble);
  // Until the rescue has worked, memory has the only copy, and so the game goes on.
  if (!status.snapshots.rescued_to.empty()) Shutdown();
}

void Server::ListenForAdmin(EventLoop::IfTaken if_taken) {
  loop.ListenLocal(
      config.data, std::string(kSocketName), if_taken, kAdminLimits,
      [this](LineConnection& connection) { return MakeAdminSession(*this, connection); });
}

// `rm data/*` takes the socket too. Another thread looks for it, since the disk may be hung.
void Server::KeepAdminSocket() {
  if (std::exchange(is_looking_for_socket_, true)) return;
  admin_worker.Submit([this, directory = DirectoryOf(shard),
                       path = PathIn(config.data, kSocketName)]() -> EventLoop::Task {
    bool is_gone = false;
    IfPossible([&] { is_gone = directory->Probe(path) == FileSystem::Entry::kAbsent; });
    return [this, is_gone, path] {
      is_looking_for_socket_ = false;
      if (!is_gone || stopping_) return;
      IfPossible([&] {
        ListenForAdmin(EventLoop::IfTaken::kFail);
        log.Warning(path + " was deleted, and has been made again");
      });
    };
  });
}

void Server::Save(const SnapshotRequest& request, Database::SnapshotCallback done) {
  shard.RequestSnapshot(
      request, [this, audit = request.audit, done = std::move(done)](const SnapshotResult& result) {
        NoteResult(result);
        if (audit && result.Saved()) {
          ++counters_.audits;
          counters_.missed_changes += result.missed_changes.size();
          for (const std::string& finding : result.missed_changes) log.Failure("audit: " + finding);
        }
        if (done) done(result);
      });
}

// A lasting failure is logged when it starts, every ten seconds after, and when it ends.
void Server::NoteResult(const SnapshotResult& result) {
  const ServerStatus status = Status();
  replication.AfterSnapshot(status.snapshots);
  const EventLoop::Clock::time_point now = EventLoop::Clock::now();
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

ServerStatus Server::Status() const {
  ServerStatus status = counters_;
  status.snapshots = shard.Status();
  status.replica = replication.Status();
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind)
    status.objects.at(kind) = shard.Count(static_cast<EntityKind>(kind));
  status.connections = sessions.size();
  status.players = shard.OnlineCount();
  status.maintenance = options_.maintenance;
  status.undone = actions_.UndoneCount();
  status.held_timers = timers.HeldCount();
  status.backup_error = backups_.Failure(config);
  status.totals = shard.Totals();
  return status;
}

std::string Server::Reload() {
  if (options_.config_path.empty()) throw UsageError("the server was started without --config");
  Config fresh = options_.LoadSettings();
  CheckConfirmations(fresh);
  const bool needs_restart = fresh.data != config.data || fresh.rescue_in != config.rescue_in ||
                             fresh.listen != config.listen || fresh.metrics != config.metrics ||
                             fresh.replica != config.replica;
  fresh.data = config.data;
  fresh.rescue_in = config.rescue_in;
  fresh.listen = config.listen;
  fresh.metrics = config.metrics;
  fresh.replica = config.replica;
  config = std::move(fresh);
  if (!stopping_ && config.retention) shard.SetRetention(*config.retention);
  schedule_->Reconfigure(config, WallNow(), EventLoop::Clock::now());
  return Concat("reloaded ", options_.config_path,
                needs_restart
                    ? "; a new data directory, address or replica takes effect at the next start"
                    : "");
}

void Server::Shutdown(Database::SnapshotCallback done) {
  if (done) on_stopped_.push_back(std::move(done));
  if (!std::exchange(stopping_, true)) loop.Stop();
}

int Server::SaveForTheLastTime() {
  constexpr int kTries = 3;
  log.Info("stopping");
  TellServiceManager("STOPPING=1");
  loop.StopListening();
  SnapshotResult result;
  try {
    for (PlayerSession* session : sessions) session->Dismiss("the server is stopping");
    confirmer.Stop();
    result = shard.Close();
    for (int tries = 1; tries < kTries && !result.Saved() && result.rescued_to.empty(); ++tries) {
      std::this_thread::sleep_for(200ms);
      result = shard.Close();
    }
  } catch (const std::exception& error) {
    result.error = error.what();
  }
  if (result.Saved()) {
    log.Info(Concat("saved snapshot ", result.number, " and stopped"));
  } else if (!result.rescued_to.empty()) {
    result.error += Concat("\n  No play is lost. To go on from there: ", game.name,
                           " serve --data ", ShellWord(result.rescued_to));
    if (!options_.config_path.empty())
      result.error += " --config " + ShellWord(options_.config_path);
    log.Failure(result.error);
  } else {
    result.error = Concat("the last save failed: ", result.error, "\n  The ",
                          FormatDuration(Status().SaveAge()), " of play since snapshot ",
                          shard.Status().durable, " is unsaved.");
    log.Failure(result.error);
  }
  replication.Finish(shard.Status());
  backups_.TellOfUnfinished();
  confirmer.CheckReplica();
  for (PlayerSession* session : sessions) session->GiveUpOnOutput();
  for (const Database::SnapshotCallback& done : on_stopped_) done(result);
  loop.At(EventLoop::Clock::now() + 30ms, [this] { loop.Stop(); });  // For the farewells to go out.
  loop.Run();
  return result.Saved() ? 0 : 1;
}

}  // namespace shardkeep::detail
