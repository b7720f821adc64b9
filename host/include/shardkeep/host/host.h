// Config, schedules, admin, backups, metrics and replication, for a program with its own loop. See
// docs/own-server.md.
#pragma once

#include <shardkeep/host/game_setting.h>
#include <shardkeep/host/replies.h>
#include <shardkeep/host/script_runner.h>
#include <shardkeep/host/travel.h>
#include <shardkeep/world/world.h>

namespace shardkeep {

namespace detail {
class HostCore;
}

// For `admin run NAME ARGUMENTS`. It is one transaction, and what it throws is the operator's
// error.
struct GameAdminCommand {
  std::string name;   // One word in lower case.
  std::string usage;  // As "NAME [AMOUNT]". More are refused, unless the last ends in "...".
  std::function<std::string(const std::vector<std::string>& arguments)> run;  // Returns the output.
};

// For /metrics and `admin status`. It is read on the game thread, a few times a second.
struct GameMetric {
  std::string name;  // Letters, digits and '_'. One that ends in "_total" is a counter.
  std::string help;
  std::function<double()> read;
};

// What a start would otherwise be refused for. Each is the flag of `shardkeep serve` that the
// refusal names, and is meant for one start: see docs/operations.md.
struct Accepted {
  bool take_over = false;
  bool drop_replica = false;
  bool drop_exchange = false;
  bool drop_backups = false;
  bool dupes_and_losses = false;
  bool reset_lost_fields = false;
  bool adopt_world = false;
  std::uint64_t go_back_again = 0;
};

// Something that one build passes to the next in a deploy, such as a connection.
struct HandedOver {
  int descriptor = -1;  // Or none.
  std::vector<std::byte> bytes{};
};

// Any of these may be left empty. All of the functions but `wake` run on the game thread.
struct HostOptions {
  std::string config{};  // A TOML file. The default is ./shardkeep.toml, if it is about this world.

  // Each of these is as the flag of `shardkeep serve` with its name.
  std::string data{};
  std::string rescue_in{};
  std::string from{};
  std::string takeover_file{};
  bool drop_newer_fields = false;
  std::vector<std::string> hold_timers{};
  Accepted accepted{};

  // Has SIGINT and SIGTERM request a stop, and SIGHUP read the config again.
  bool handle_signals = false;

  // Called, on any thread and until the Host is destroyed, when Poll() has something to do. It
  // must only arrange for that call: it must not make it, nor block.
  std::function<void()> wake{};

  // Runs after the load and before the first snapshot. It makes what the world lacks, and declares
  // indexes, hooks and what is conserved. It is no transaction. If it throws, nothing starts.
  std::function<void()> set_up{};

  // Runs in Close, as a transaction, before the last snapshot.
  std::function<void()> on_shutdown{};

  // These let a game keep its books when an admin adds, restores or sets a field of an object. A
  // new object gets only the second.
  std::function<void(const Entity&)> before_admin_edit{};
  std::function<void(const Entity&)> after_admin_edit{};

  std::vector<GameSetting> settings{};
  std::vector<GameAdminCommand> admin_commands{};
  std::vector<GameMetric> metrics{};
  Services services{};  // For Upgrade hooks.

  // For objects that move between worlds. Each runs in the transaction that moves them.
  std::function<void(Departure&)> on_departure{};
  std::function<void(const Arrival&)> on_arrival{};

  // For `admin deploy`; see docs/deploying.md. The first runs in the old build's EndTick, once
  // every WhenConfirmed has. It only shows what it has, since the deploy may yet fail; if that
  // works, the process ends there. The second runs in the new build, between the load and `set_up`.
  // It owns the descriptors, but must not read or write them until the Host has been made.
  std::function<std::vector<HandedOver>()> on_hand_over{};
  std::function<void(std::vector<HandedOver>)> on_take_over{};

  // A shardkeep::Scripts. It loads `scripts.directory` after `set_up`, and at each reload.
  detail::ScriptRunner* scripts = nullptr;
};

// Runs one world's operations. It opens no port for players, and logs to stderr. All of its methods
// but the two for stopping are the game thread's.
class Host {
 public:
  // Opens `world`, which is an empty World or plain Database and must outlive this, and saves it
  // once. Throws, with the cause and the next step, if the config is bad or the world cannot be
  // served.
  explicit Host(Database& world, HostOptions options = {});
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  ~Host();  // Saves nothing, and after it the world cannot be saved: call Close() first.

  // Does what Poll does, then runs the schedules and publishes the metrics, and then ends the
  // world's tick. Call it in the place of the world's own, at least a few times a second.
  void EndTick(std::chrono::milliseconds elapsed);

  // Runs the admin commands that have come, and starts and delivers commits. Call it when `wake`
  // asks, with no change half done. Without a `wake`, those wait for EndTick.
  void Poll();

  // As Database::WhenDurable, at `level` or at that of `snapshots.confirm`, whichever is higher.
  // Callbacks of one level run in order. Throws after Close, and for kReplica if there is no
  // replica.
  void WhenConfirmed(Confirmation level, std::function<void()> callback);

  // Sends an item or a mobile, with all that it holds, to another world of the config's [exchange].
  // It is gone from this one at once, unless the transaction is undone. Throws CommandError if it
  // cannot go now, with a cause that a player may be told.
  void Transfer(Ref<WorldObject> root, std::string_view to);

  // A stop is requested by `admin shutdown`, by a signal, by the loss of the data directory, or
  // because another server has taken this one's place.
  [[nodiscard]] bool StopRequested() const;
  void RequestStop();

  // Takes the last snapshot, logs how that went, and gives the replica a few seconds to get it.
  // Once that is saved, the directory and the metrics port are free. After a failure it can be
  // called again. After it, Poll and EndTick do nothing.
  [[nodiscard]] SnapshotResult Close();

 private:
  std::unique_ptr<detail::HostCore> core_;
};

// The subcommands of `shardkeep` that need a game's own types or settings: admin, check and
// check-config. Call it from main, in the place of making a Host, when argv[1] names one. It may
// open `world`, with these options. Returns the exit status.
int ToolsMain(int argc, char** argv, Database& world, const HostOptions& options);

}  // namespace shardkeep
