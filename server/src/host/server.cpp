#include "host/server.h"

#include "admin/admin_session.h"
#include "base/concat.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "host/player_session.h"
#include "host/world_setup.h"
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
  if (port) config.listen.port = *port;
  const std::size_t files = RaiseFileLimit();
  config.max_connections = static_cast<std::uint32_t>(
      std::min<std::size_t>(config.max_connections, files - std::min(kReservedFiles, files / 2)));
  return config;
}

Server::Server(const Game& its_game, ServeOptions options)
    : game(its_game), config(options.LoadSettings()), options_(std::move(options)) {}
Server::~Server() { loop.StopListening(); }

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
  // Ports are taken before the load, so that a busy one fails at once and writes nothing. But a
  // second server on one directory should hear about the directory, which is its real mistake.
  Address address;
  try {
    address = loop.Bind(config.listen);
  } catch (const IoError& error) {
    if (IsServed(config.data)) throw Error(config.data + " is in use by another server");
    throw Error(Concat(error.what(), "\n  Nothing was changed. Choose another port with --port."));
  }
  if (config.metrics) metrics_.emplace(*config.metrics);
  const LoadReport report = Load();
  schedule_.emplace(config, shard.RestorePoints(), report.is_new ? WallNow() : report.saved_at,
                    EventLoop::Clock::now());

  loop.ListenLocal(
      config.data, std::string(kSocketName), kAdminLimits,
      [this](LineConnection& connection) { return MakeAdminSession(*this, connection); });
  loop.Listen(PlayerSession::kLimits, [this](LineConnection& connection) {
    return std::make_shared<PlayerSession>(*this, connection);
  });
  if (metrics_) log.Info(Concat("metrics at http://", metrics_->Bound().Text(), "/metrics"));
  if (!address.IsLoopback())
    log.Warning("the player protocol is plain text, passwords included; put it behind a TLS proxy");
  log.Info("listening on " + address.Text());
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
  open.retention = config.retention;
  open.services = game.services;
  open.wake = [this] { loop.Post([this] { shard.Poll(); }); };
  replication_.BeforeLoad(shard.Types(), open);
  LoadReport report = shard.Open(open);
  log.Info(report.is_new
               ? "starting a new world in " + config.data
               : Concat("loaded snapshot ", report.snapshot, ": ", report.objects, " objects"));
  for (const std::string& line : DescribeLoad(report)) log.Warning(line);
  for (const std::string& line : PrepareWorld(game, shard)) log.Info(line);
  replication_.AfterLoad();

  const SnapshotResult first = shard.SaveNow();
  // An ordinary start can run on a full disk. One that must not be repeated cannot.
  if (!first.Saved() && (report.is_new || !report.pinned.empty()))
    throw Error("cannot write the first snapshot: " + first.error);
  NoteResult(first);
  return report;
}

std::optional<std::string> Server::Guarded(std::string_view what,
                                           const std::function<void()>& game_code) {
  const std::uint64_t changes = shard.ChangeCount();
  try {
    game_code();
    return std::nullopt;
  } catch (const std::exception& error) {
    if (shard.ChangeCount() != changes)
      throw Error(Concat(what, " threw after changing the world: ", error.what()));
    if (dynamic_cast<const CommandError*>(&error) != nullptr) return error.what();
    log.Failure(Concat(what, " failed, and changed nothing: ", error.what()));
    return "that failed; the server's log says why";
  } catch (...) {
    throw Error(Concat(what, " threw something that is not a std::exception"));
  }
}

void Server::Tick(EventLoop::Clock::time_point due) {
  if (stopping_) return;
  Guarded("a timer", [&] { shard.RunTimers(); });
  for (const auto& system : Access::State(game).systems)
    Guarded("a system", [&] { system(shard); });
  // Half a tick of slack keeps a snapshot from slipping to the next tick by a rounding.
  for (const SnapshotRequest& request : schedule_->TakeDue(WallNow(), due + config.tick / 2)) {
    Save(request, [this, name = request.name](const SnapshotResult& result) {
      if (!result.Saved()) return schedule_->Retry(name);
      if (!name.empty()) log.Info(Concat("saved snapshot ", result.number, " as ", name));
    });
  }
  shard.EndTick(config.tick);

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
  replication_.Update(shard.Status());
  for (PlayerSession* session : sessions) session->CloseIfIdle(now);
  if (now < next_login_amnesty_) return;
  next_login_amnesty_ = now + 1min;
  failed_logins.clear();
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
  replication_.Update(status.snapshots);
  const EventLoop::Clock::time_point now = EventLoop::Clock::now();
  if (result.Saved() && !logged_save_error_.empty())
    log.Info(Concat("saving works again: snapshot ", result.number, " has all that was unsaved"));
  if (!result.Saved() && (logged_save_error_.empty() || now - last_complaint_ >= 10s)) {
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
  status.replica = replication_.Status();
  for (std::size_t kind = 0; kind < kEntityKinds; ++kind)
    status.objects.at(kind) = shard.Count(static_cast<EntityKind>(kind));
  status.connections = sessions.size();
  status.players = shard.OnlineCount();
  return status;
}

std::string Server::Reload() {
  if (options_.config_path.empty()) throw UsageError("the server was started without --config");
  Config fresh = options_.LoadSettings();
  const bool needs_restart = fresh.data != config.data || fresh.listen != config.listen ||
                             fresh.metrics != config.metrics || fresh.replica != config.replica;
  fresh.data = config.data;
  fresh.listen = config.listen;
  fresh.metrics = config.metrics;
  fresh.replica = config.replica;
  config = std::move(fresh);
  if (!stopping_) shard.SetRetention(config.retention);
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
  loop.StopListening();
  SnapshotResult result;
  try {
    for (PlayerSession* session : sessions) session->Dismiss("the server is stopping");
    for (int tries = 1; !(result = shard.Close()).Saved() && tries < kTries; ++tries)
      std::this_thread::sleep_for(200ms);
  } catch (const std::exception& error) {
    result.error = error.what();
  }
  if (result.Saved()) {
    log.Info(Concat("saved snapshot ", result.number, " and stopped"));
  } else {
    result.error = Concat("the last save failed: ", result.error, "\n  The ",
                          FormatDuration(Status().SaveAge()), " of play since snapshot ",
                          shard.Status().durable, " is unsaved.");
    log.Failure(result.error);
  }
  replication_.Finish(shard.Status());
  for (const Database::SnapshotCallback& done : on_stopped_) done(result);
  loop.At(EventLoop::Clock::now() + 30ms, [this] { loop.Stop(); });  // For the farewells to go out.
  loop.Run();
  return result.Saved() ? 0 : 1;
}

}  // namespace shardkeep::detail
