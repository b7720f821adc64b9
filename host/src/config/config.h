// The server's settings. docs/configuration.md lists each key.
#pragma once

#include <shardkeep/host/host.h>

#include <optional>

#include "config/cron.h"
#include "net/address.h"
#include "s3/location.h"
#include "world/timer_control.h"

namespace shardkeep::detail {

struct Schedule {
  std::string name;
  Cron cron;
  std::uint32_t keep = 0;
  std::string backup_to{};  // A directory for a copy of each run, if any.
  std::uint32_t backup_keep = 0;
};

struct ExchangeConfig {
  std::string name;
  std::string directory;  // Unless it is in a bucket.
  std::optional<ReplicaLocation> bucket;
  std::chrono::milliseconds poll = std::chrono::seconds(1);
  std::chrono::milliseconds keep = std::chrono::days(400);  // A year of backups, and a month more.

  friend bool operator==(const ExchangeConfig&, const ExchangeConfig&) = default;
};

std::string_view ToString(Confirmation confirmation);  // As the config spells it.

struct Config {
  std::string data = "data";
  std::string rescue_in;

  Address listen{"127.0.0.1", 2593};
  std::chrono::milliseconds tick{50};
  std::uint32_t max_connections = 4096;
  std::uint32_t commands_per_second = 50;
  std::chrono::milliseconds idle_timeout = std::chrono::minutes(15);
  std::chrono::milliseconds timer_budget = kDefaultTimerBudget;
  std::vector<std::string> player_keys;  // Those of the above that it states, and a Host ignores.

  std::chrono::milliseconds every = std::chrono::seconds(1);
  std::optional<std::chrono::milliseconds> audit_every;
  Confirmation confirm = Confirmation::kDisk;
  std::vector<Schedule> schedules;
  std::optional<Retention> retention;     // Without one, the store keeps its own.
  std::optional<LedgerRetention> ledger;  // Likewise.

  std::optional<Address> metrics;
  std::optional<ReplicaLocation> replica;
  std::chrono::milliseconds replica_every{};  // 0 for after each snapshot.
  std::optional<ExchangeConfig> exchange;

  std::string scripts;  // Their directory, if there are any.
  ScriptLimits script_limits;

  std::vector<std::pair<std::string, SettingValue>> game;  // One for each of the game's settings.
  bool has_unchecked_game_table = false;
};

using GameSettings = std::vector<GameSetting>;

// Throws UsageError with every fault, each as "file:line: cause". A tool, which knows no
// `settings`, passes over the [game] table.
Config LoadConfig(const std::string& path, const GameSettings* settings = nullptr);
Config ParseConfig(std::string_view text, const std::string& path,
                   const GameSettings* settings = nullptr);

// If they name no config, names ./shardkeep.toml, unless that is about another world than their
// data directory. Throws UsageError if it is not clear which world is meant.
HostOptions WithConfigBeside(HostOptions options);

// The config that `options` names, or the defaults, with what `options` overrides.
Config LoadConfig(const HostOptions& options);

// Sets the game's variables. `config` was loaded with these `settings`.
void ApplyGameSettings(const Config& config, const GameSettings& settings);

// The settings as TOML, with each schedule's next runs in comments.
std::string DescribeConfig(const Config& config, WallTime now);

}  // namespace shardkeep::detail
