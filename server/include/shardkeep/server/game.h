// What a game gives the server library. Its main makes a Game and calls Main.
#pragma once

#include <shardkeep/host/host.h>
#include <shardkeep/runuo/reader.h>
#include <shardkeep/server/command.h>
#include <shardkeep/server/shard.h>

namespace shardkeep {

// A script for `bots`: given the whole reply to its last command (at first, to its login), it
// returns the next command.
using Bot = std::function<std::string(std::string_view reply)>;

struct GenerateOptions {
  std::uint32_t items = 0;
  std::uint32_t mobiles = 0;
  std::uint64_t seed = 1;
  bool lifelike = false;  // Asks for a world to look at, and not one to measure.
};

struct CommandOptions {
  // For the command's reply and the events that it sends. `snapshots.confirm` may ask for more.
  Confirmation confirm = Confirmation::kNone;
};

struct SystemOptions {
  std::string name{};  // For the log, and for what it mints and burns.

  // Without undo, an edit copies nothing. But an exception after one stops the server, and
  // conserved totals are not enforced.
  bool undo = true;
};

namespace detail {

struct GameTables {
  struct CommandSpec {
    std::string usage;
    std::function<std::string(Command&)> run;
    CommandOptions options;
  };
  struct SystemSpec {
    std::function<void(Shard&)> run;
    SystemOptions options;
  };
  struct AdminCommandSpec {
    std::string name;
    std::string usage;
    std::function<std::string(Shard&, const std::vector<std::string>&)> run;
  };
  struct MetricSpec {
    std::string name;
    std::string help;
    std::function<double(Shard&)> read;
  };
  using Port = std::function<void(World&, Ref<WorldObject>, const runuo::Reader&)>;

  std::map<std::string, CommandSpec, std::less<>> commands;
  std::vector<SystemSpec> systems;
  std::vector<AdminCommandSpec> admin_commands;
  std::vector<MetricSpec> metrics;
  std::map<std::string, Port, std::less<>> ports;
  std::string mistake;  // In setting these up.
};

}  // namespace detail

// All of these run on the game thread, and any may be left empty. While the server is serving, each
// call is a transaction: if it throws, what it did is undone, and play goes on.
struct Game {
  // `command` is one word in lower case. `usage` names the arguments, as in "SERIAL [AMOUNT]":
  // those without brackets are required, and more are refused unless the last ends in "...". `run`
  // returns what follows "ok". Main refuses to start if a name is taken or cannot be typed.
  void AddCommand(const std::string& command, std::string usage,
                  std::function<std::string(Command&)> run, CommandOptions options = {});

  // Runs once every tick, after the timers.
  void AddSystem(std::function<void(Shard&)> system, SystemOptions options = {}) {
    state_.systems.push_back({std::move(system), std::move(options)});
  }

  // For `admin run COMMAND ARGUMENTS`, with `usage` as for AddCommand. `run` returns the output,
  // and what it throws is the operator's error.
  void AddAdminCommand(
      std::string command, std::string usage,
      std::function<std::string(Shard&, const std::vector<std::string>& arguments)> run) {
    state_.admin_commands.push_back({std::move(command), std::move(usage), std::move(run)});
  }

  // For /metrics and `admin status`. It is read a few times a second, and is no transaction. One
  // whose name ends in "_total" is a counter.
  void AddMetric(std::string metric, std::string help, std::function<double(Shard&)> read) {
    state_.metrics.push_back({std::move(metric), std::move(help), std::move(read)});
  }

  // Turns each imported object of a .NET class into a `T` under the same serial, at the import or
  // at any later start. `T` has the base fields already; `convert` reads the rest, to its end. It
  // is first tried on a `T` in no world, and an object that fails is reported and left as it is.
  template <class T>
  void PortRunuoClass(std::string dotnet_name, std::function<void(T&, runuo::Reader&)> convert) {
    state_.ports[std::move(dotnet_name)] = [convert](World& world, Ref<WorldObject> object,
                                                     const runuo::Reader& bytes) {
      const auto fill = [&](T& target) {
        runuo::Reader in = bytes;
        convert(target, in);
        if (!in.Rest().empty())
          throw DamageError("its converter left " + std::to_string(in.Rest().size()) +
                            " bytes unread");
      };
      T trial;
      fill(trial);
      fill(*world.Replace<T>(object));
    };
  }

  std::string name = "shardkeep";
  std::string version;  // For --version.

  // Runs on a new, generated, imported or loaded world, before its next snapshot. It makes what the
  // game needs and the world lacks, and declares what is conserved. If it throws, nothing starts.
  std::function<void(Shard&)> set_up;

  // For a new account. The default is a plain Mobile with a backpack, at 0,0 on map 0.
  std::function<Ref<Mobile>(Shard&, const std::string& account)> create_character;
  std::function<void(Shard&, Ref<Mobile>)> on_login;
  std::function<void(Shard&, Ref<Mobile>)> on_logout;

  // These let a game keep its books when an admin adds, restores or sets a field of an object. A
  // new object gets only the second.
  std::function<void(Shard&, const Entity&)> before_admin_edit;
  std::function<void(Shard&, const Entity&)> after_admin_edit;

  // Fills an empty world, for `generate`. The default makes plain items and mobiles.
  std::function<void(Shard&, const GenerateOptions&)> generate;

  // The default bot only pings.
  std::function<Bot(std::uint64_t seed)> make_bot;

  Services services;  // For Upgrade hooks.

  // Runs once the players have been logged out, before the last snapshot.
  std::function<void(Shard&)> on_shutdown;

  std::vector<GameSetting> settings;  // The keys of the config's [game] table.

  // Without it, the server opens no port for players: the game brings them in by a system of its
  // own.
  bool text_port = true;

  // The conserved total that the gold of accounts is a part of. Empty for none.
  std::string account_gold = "gold";

  // For objects that move between worlds. A character's account is among its sections already.
  std::function<void(Shard&, Departure&)> on_departure;
  std::function<void(Shard&, const Arrival&)> on_arrival;

  // A deploy runs neither on_logout nor on_login. The new build runs this for each player instead,
  // after set_up, to make again what on_login keeps outside the world.
  std::function<void(Shard&, Ref<Mobile>)> on_resume;

  // As those of HostOptions, for sockets and state of the game's own.
  std::function<std::vector<HandedOver>(Shard&)> on_hand_over;
  std::function<void(Shard&, std::vector<HandedOver>)> on_take_over;

 private:
  friend struct detail::Access;
  detail::GameTables state_;
};

// The whole program: serve, admin, check and the other subcommands. Returns the exit status.
int Main(int argc, char** argv, const Game& game);

}  // namespace shardkeep
