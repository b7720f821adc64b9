#include "players/server.h"

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/usage_error.h"
#include "players/player_admin.h"
#include "players/player_session.h"
#include "players/scripting.h"
#include "players/world_setup.h"

namespace shardkeep::detail {
namespace {

using namespace std::chrono_literals;

// Descriptors that players can never take, so that saving always has some.
constexpr std::size_t kReservedFiles = 256;

// At a stop, a command that has put off its reply gets this long with the game still ticking, and
// then this long after the shutdown hook. Together they are well within systemd's 90 seconds.
constexpr std::chrono::seconds kWaitWhileTicking{5};
constexpr std::chrono::seconds kWaitForOtherThreads{25};

// The same hook, for a host, which knows no Shard.
template <class Result, class... Arguments>
std::function<Result(Arguments...)> OnShard(
    Shard& shard, const std::function<Result(Shard&, Arguments...)>& hook) {
  if (!hook) return nullptr;
  return [&shard, &hook](Arguments... arguments) {
    return hook(shard, std::forward<Arguments>(arguments)...);
  };
}

}  // namespace

Server::Server(const Game& its_game, ServeOptions options)
    : game(its_game),
      flags(std::move(options)),
      host(shard, HostOptionsFrom(flags.host),
           {game.name + " serve", flags.maintenance, flags.offline}, *this, CommandsOfServer()) {
  shard.server_ = this;
  if (flags.port && !game.text_port)
    throw UsageError("this game opens no port for players, so --port does nothing");
}

// The loop, which owns the sessions, outlives what their held output listens to.
Server::~Server() {
  loop.StopListening();
  for (PlayerSession* session : sessions) session->GiveUpOnOutput();
}

HostOptions Server::HostOptionsFrom(HostOptions options) {
  options.handle_signals = true;
  options.wake = [this] { loop.Post([this] { PollHost(); }); };
  options.set_up = [this] {
    if (!is_taking_over_) {  // It takes a pass over the world.
      for (const std::string& line : DescribeOrphans(shard)) host.log.Info(line);
    }
    for (const std::string& line : PrepareWorld(game, shard)) host.log.Info(line);
  };
  options.on_shutdown = OnShard(shard, game.on_shutdown);
  options.before_admin_edit = OnShard(shard, game.before_admin_edit);
  options.after_admin_edit = OnShard(shard, game.after_admin_edit);
  options.on_departure = [this](Departure& departure) { SeeOff(departure); };
  options.on_arrival = [this](const Arrival& arrival) { Receive(arrival); };
  options.on_hand_over = OnShard(shard, game.on_hand_over);
  options.on_take_over = OnShard(shard, game.on_take_over);
  options.settings = game.settings;
  for (const GameTables::AdminCommandSpec& command : Access::State(game).admin_commands)
    options.admin_commands.push_back({command.name, command.usage, OnShard(shard, command.run)});
  for (const GameTables::MetricSpec& metric : Access::State(game).metrics)
    options.metrics.push_back({metric.name, metric.help, OnShard(shard, metric.read)});
  options.services = game.services;
  options.scripts = ScriptsForHost(game, shard);
  return options;
}

// The logout hook runs now, while there is a character. The connection closes after any reply.
void Server::SeeOff(Departure& departure) {
  const Ref<Mobile> character = departure.root.As<Mobile>();
  if (const Ref<Account> account = FindAccountOf(shard, character)) {
    departure.companions = account->Characters();
    departure.sections.emplace_back(account);
  }
  if (game.on_departure) game.on_departure(shard, departure);
  if (!shard.IsOnline(character)) return;
  if (game.on_logout) game.on_logout(shard, character);
  TellScriptsOfLogout(character);
  shard.AfterCommit(
      [this, character, line = Concat("you are leaving for ", departure.to, "; log in there")] {
        host.mailbox->Post([this, character, line] { shard.Kick(character, line); });
      });
}

// It is an action of its own, so that a script's bug does not undo the game's hook.
void Server::TellScriptsOfLogout(Ref<Mobile> character) {
  if (!host.config.scripts.empty())
    host.actions.Run({"logout", character}, [&] { FireForScripts(shard, "logout", character); });
}

// Each world chooses its own staff.
void Server::Receive(const Arrival& arrival) {
  for (const Ref<Section>& section : arrival.sections) {
    const Ref<Account> account = section.As<Account>();
    if (account && arrival.kind != Arrival::Kind::kReturned) account.Edit()->staff_level.clear();
  }
  if (game.on_arrival) game.on_arrival(shard, arrival);
}

void Server::AdjustConfig(Config& config) {
  if (flags.port) config.listen.port = *flags.port;
  const std::size_t files = RaiseFileLimit();
  config.max_connections = static_cast<std::uint32_t>(
      std::min<std::size_t>(config.max_connections, files - std::min(kReservedFiles, files / 2)));
}

std::optional<PlayerCounts> Server::Count() const {
  if (!game.text_port) return std::nullopt;
  return PlayerCounts{sessions.size(), shard.OnlineCount()};
}

void Server::DismissAll() {
  for (PlayerSession* session : sessions) session->Dismiss("the server is stopping");
}

void Server::FinishCommands() {
  AwaitLaterReplies(kWaitForOtherThreads, [this] { host.mailbox->RunPosted(); });
}

void Server::CheckConfirmations() const {
  if (host.config.replica) return;
  for (const auto& [name, command] : Access::State(game).commands) {
    if (command.options.confirm == Confirmation::kReplica)
      throw UsageError(
          Concat("the command ", name,
                 " is confirmed by the replica, but the config has no [replica] section"));
  }
}

Address Server::BindPlayerPort() {
  try {
    return loop.Bind(host.config.listen);
  } catch (const IoError& error) {
    throw Error(
        Concat(error.what(),
               "\n  Nothing was changed. Choose another port, in server.listen or with --port."));
  }
}

void Server::ListenForPlayers(const Address& address) {
  loop.Listen(PlayerSession::kLimits, [this](LineConnection& connection) {
    return std::make_shared<PlayerSession>(*this, connection);
  });
  if (!address.IsLoopback())
    host.log.Warning(
        "the player protocol is plain text, passwords included; put it behind a TLS proxy");
}

int Server::Run() {
  CheckConfirmations();
  // The port is taken before the load, so that a busy one fails at once and writes nothing.
  if (game.text_port && !host.InheritsPort(host.config.listen)) address_ = BindPlayerPort();
  host.Start();
  if (address_) ListenForPlayers(*address_);
  if (host.mode.maintenance)
    host.log.Warning(
        "in maintenance: time stands still, no timer or system runs, and no player is let in");
  host.log.Info(address_ ? "listening on " + address_->Text()
                         : "running, with no port for players");
  try {
    Tick(EventLoop::Clock::now());
    loop.Run();
    AwaitLaterReplies(kWaitWhileTicking, [this] {
      RunTimersAndSystems();
      host.EndTick(host.config.tick, EventLoop::Clock::now());
    });
  } catch (const std::exception& error) {
    host.log.Failure(
        Concat(error.what(),
               "\nThe server stops with no further snapshot, since a change may be half "
               "done. The last save stands."));
    return 1;
  }
  return Stop();
}

void Server::PollHost() {
  if (has_stopped_) return;
  host.Poll();
  if (host.IsStopping()) loop.Stop();
}

std::optional<ActionFailure> Server::ActConfirmed(const Action& action, Confirmation level,
                                                  const std::function<void()>& body, Part part) {
  const AtScopeExit restore(
      [this, outer = std::exchange(action_level_, level)] { action_level_ = outer; });
  return host.actions.Run(action, [&] {
    const std::uint64_t changes = shard.ChangeCount();
    body();
    if (part == Part::kFirst && shard.ChangeCount() != changes && host.confirmer.IsFailing(level))
      throw CannotConfirm();
  });
}

void Server::RunTimersAndSystems() {
  shard.RunTimers();
  int number = 0;
  for (const GameTables::SystemSpec& system : Access::State(game).systems) {
    ++number;
    Action action{"system " + (system.options.name.empty() ? Concat(number) : system.options.name)};
    if (!system.options.undo) action.kind = Action::Kind::kWithoutUndo;
    host.actions.Run(action, [&] { system.run(shard); });
  }
}

void Server::Tick(EventLoop::Clock::time_point due) {
  if (host.IsStopping()) return;
  if (!host.mode.maintenance) RunTimersAndSystems();
  host.EndTick(host.config.tick, due);
  const EventLoop::Clock::time_point now = EventLoop::Clock::now();
  if (now >= next_housekeeping_) Housekeep(now);
  const EventLoop::Clock::time_point next =
      std::max(due + host.config.tick, now);  // Lost ticks are not made up.
  loop.At(next, [this, next] { Tick(next); });
}

void Server::Housekeep(EventLoop::Clock::time_point now) {
  next_housekeeping_ = now + 250ms;
  for (PlayerSession* session : sessions) session->Housekeep(now);
  if (now < next_login_amnesty_) return;
  next_login_amnesty_ = now + 1min;
  failed_logins.clear();
}

void Server::AwaitLaterReplies(std::chrono::seconds patience, const std::function<void()>& step) {
  if (half_done.empty()) return;
  host.log.Info(Concat("waiting up to ", patience.count(), " s for the second halves of ",
                       half_done.size(), " commands"));
  const EventLoop::Clock::time_point deadline = EventLoop::Clock::now() + patience;
  for (step(); !half_done.empty() && EventLoop::Clock::now() < deadline; step())
    std::this_thread::sleep_for(host.config.tick);
}

int Server::Stop() {
  has_stopped_ = true;
  loop.StopListening();
  const SnapshotResult result = host.Close();
  for (PlayerSession* session : sessions) session->GiveUpOnOutput();
  loop.At(EventLoop::Clock::now() + 30ms, [this] { loop.Stop(); });  // For the farewells to go out.
  loop.Run();
  for (const auto& [command, title] : half_done)
    host.log.Failure(title + " is half done: its LaterReply was not finished before the stop");
  return result.Saved() && half_done.empty() ? 0 : 1;
}

}  // namespace shardkeep::detail
