#include "config/config.h"

#include <filesystem>

#include "base/os/paths.h"
#include "base/time_text.h"
#include "base/toml_reader.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "config/config_values.h"
#include "config/game_table.h"
#include "exchange/letter.h"
#include "record/value_json.h"
#include "store/locked_directory.h"
#include "store/manifest.h"

namespace shardkeep::detail {
namespace {

auto Duration(auto& target) {
  return [&target](const toml::node& node) { target = ParseDuration(TextOf(node)); };
}

// A schedule's `keep` is a count, so it is easy to write one for a duration of that name.
auto Keep(std::chrono::milliseconds& target) {
  return [&target](const toml::node& node) {
    if (node.is_number()) throw Error("needs a unit and quotes, as in \"30 days\"");
    Duration(target)(node);
  };
}

auto Directory(std::string& target) {
  return [&target](const toml::node& node) { RefuseUrl(target = TextOf(node)); };
}

auto Count(std::uint32_t& target, std::uint32_t least, std::uint32_t most) {
  return [&target, least, most](const toml::node& node) {
    const auto count = WholeNumberOf<std::uint32_t>(node);
    if (!count || *count < least || *count > most)
      throw Error(Concat("must be a whole number from ", least, " to ", most));
    target = *count;
  };
}

constexpr std::array<std::string_view, 3> kConfirmationNames = {"none", "disk", "replica"};

// `names` is in the order of the enum.
template <class Enum>
auto Choice(Enum& target, std::span<const std::string_view> names) {
  return [&target, names](const toml::node& node) {
    const auto found = std::ranges::find(names, Lowercase(Trim(node.value_or(std::string()))));
    if (found == names.end()) throw Error(Concat("must be one of \"", Join(names, "\", \""), "\""));
    target = static_cast<Enum>(found - names.begin());
  };
}

void ReadSchedule(TableReader& table, std::vector<Schedule>& schedules) {
  constexpr std::uint32_t kDefaultKeep = 14;
  std::string name;
  std::string zone;
  std::uint32_t keep = kDefaultKeep;
  table.Require("name", "\"nightly\"");
  table.Require("cron", "\"30 4 * * *\"");
  table.Key("name", [&](const toml::node& node) {
    CheckRestorePointName(name = TextOf(node));
    for (const Schedule& other : schedules) {
      if (other.name == name)
        throw Error(Concat("another schedule is named \"", name, "\" already"));
    }
  });
  table.Key("timezone", [&](const toml::node& node) {
    CheckTimeZone(std::string(Trim(TextOf(node))));
    zone = Trim(TextOf(node));
  });
  table.Key("keep", Count(keep, 1, 10'000));
  std::string backup_to;
  std::uint32_t backup_keep = keep;
  table.Key("backup_to", Directory(backup_to));
  table.Key("backup_keep", [&](const toml::node& node) {
    Count(backup_keep, 1, 10'000)(node);
    table.Require("backup_to", "\"/mnt/backups\"");
  });
  table.Key("cron", [&](const toml::node& node) {
    schedules.push_back({name, Cron(TextOf(node), zone), keep, backup_to, backup_keep});
  });
  table.RefuseUnknownKeys();
}

// After [replica], which it may need.
void ReadSnapshots(TableReader& table, Config& config) {
  table.Key("every", Duration(config.every));
  table.Key("audit_every", Duration(config.audit_every));
  table.Key("confirm", [&](const toml::node& node) {
    Choice(config.confirm, kConfirmationNames)(node);
    if (config.confirm == Confirmation::kReplica && !config.replica)
      throw Error("\"replica\" needs a [replica] section; without one, write \"disk\"");
  });
  table.Key("schedule", [&](const toml::node& node) {
    if (!node.is_array() || !(node.is_array_of_tables() || node.as_array()->empty())) {
      throw Error("must be a list of sections; write [[snapshots.schedule]]");
    }
    for (const toml::node& element : *node.as_array()) {
      TableReader schedule(*element.as_table(), "[[snapshots.schedule]]", table.AllFaults());
      ReadSchedule(schedule, config.schedules);
    }
  });
}

void ReadRetention(TableReader& table, Retention& retention) {
  table.Key("history", Duration(retention.history));
  table.Key("hourly", Count(retention.hourly, 0, 10'000));
  table.Key("daily", Count(retention.daily, 0, 10'000));
  table.Key("monthly", Count(retention.monthly, 0, 10'000));
  table.Key("upgrades", Count(retention.upgrades, 1, 10'000));
  table.Key("disk_budget",
            [&](const toml::node& node) { retention.disk_budget = ParseByteSize(TextOf(node)); });
  table.Key("journal_multiple", [&](const toml::node& node) {
    retention.journal_multiple = node.value<double>().value_or(0);
    if (!(retention.journal_multiple >= 0.01 && retention.journal_multiple <= 1000))
      throw Error("must be a number from 0.01 to 1000");
  });
}

void ReadLedger(TableReader& table, LedgerRetention& retention) {
  table.Key("keep", Keep(retention.keep));
  table.Key("disk_budget",
            [&](const toml::node& node) { retention.disk_budget = ParseByteSize(TextOf(node)); });
}

void ReadServer(TableReader& table, Config& config) {
  table.Key("listen", [&](const toml::node& node) { config.listen = ParseAddress(TextOf(node)); });
  table.Key("tick", [&](const toml::node& node) {
    config.tick = ParseDuration(TextOf(node));
    if (config.tick > std::chrono::seconds(10))
      throw Error("must be at most \"10s\"; \"50ms\" is usual");
  });
  table.Key("max_connections", Count(config.max_connections, 1, 1'000'000));
  table.Key("commands_per_second", Count(config.commands_per_second, 1, 1'000'000));
  table.Key("idle_timeout", Duration(config.idle_timeout));
  table.Key("timer_budget", Duration(config.timer_budget));
  config.player_keys = table.StatedKeys();
  std::erase(config.player_keys, "timer_budget");
}

void ReadScripts(TableReader& table, Config& config) {
  table.Key("directory", Directory(config.scripts));
  table.Key("time_limit", Duration(config.script_limits.time));
  table.Key("memory_limit", [&](const toml::node& node) {
    config.script_limits.memory = ParseByteSize(TextOf(node));
    if (config.script_limits.memory < 1'000'000) throw Error("must be at least \"1 MB\"");
  });
}

void ReadMetrics(TableReader& table, Config& config) {
  table.Key("listen", [&](const toml::node& node) {
    const Address& address = config.metrics.emplace(ParseAddress(TextOf(node)));
    if (!address.IsLoopback())
      throw Error(
          Concat("metrics have no login, so they are served on loopback only; write \"127.0.0.1:",
                 address.port, "\""));
  });
}

void ReadLocation(TableReader& table, ReplicaLocation& replica) {
  table.Key("endpoint",
            [&](const toml::node& node) { replica.endpoint = ParseEndpoint(TextOf(node)); });
  table.Key("region", [&](const toml::node& node) { replica.region = ParseRegion(TextOf(node)); });
  table.Key("bucket", [&](const toml::node& node) { replica.bucket = ParseBucket(TextOf(node)); });
  table.Key("prefix", [&](const toml::node& node) {
    replica.prefix = node.value<std::string>() == "" ? "" : ParsePrefix(TextOf(node));
  });
  table.Key("addressing",
            [&](const toml::node& node) { replica.addressing = ParseAddressing(TextOf(node)); });
}

void RequireLocation(TableReader& table) {
  table.Require("endpoint", "\"https://s3.example.com\"");
  table.Require("bucket", "\"saves\"");
}

void ReadReplica(TableReader& table, Config& config) {
  RequireLocation(table);
  ReadLocation(table, config.replica.emplace());
  table.Key("every", Duration(config.replica_every));
}

void ReadExchange(TableReader& table, ExchangeConfig& exchange) {
  table.Require("name", "\"europe\"");
  table.Key("name", [&](const toml::node& node) {
    exchange.name = Lowercase(Trim(TextOf(node)));
    if (!IsWorldName(exchange.name)) throw Error("must be up to 32 of a to z, 0 to 9, '-' and '_'");
  });
  table.Key("poll", Duration(exchange.poll));
  table.Key("keep", Keep(exchange.keep));
  ReplicaLocation location;
  ReadLocation(table, location);
  const bool has_location = location != ReplicaLocation();
  bool has_directory = false;
  table.Key("directory", [&](const toml::node& node) {
    has_directory = true;
    if (has_location) throw Error("cannot go with the keys of a bucket; keep one or the other");
    Directory(exchange.directory)(node);
  });
  if (has_directory) return;
  if (has_location) {
    RequireLocation(table);
    exchange.bucket = location;
  } else {
    table.Require("directory", "\"/srv/exchange\", or else endpoint and bucket");
  }
}

std::string Quoted(std::string_view text) {
  std::string quoted;
  AppendJsonString(quoted, text);  // Its escapes are TOML's too.
  return quoted;
}

std::string Setting(std::string_view key, std::chrono::milliseconds duration) {
  return Concat(key, " = \"", FormatDuration(duration), "\"\n");
}

std::string PathSetting(std::string_view key, const std::string& path) {
  if (path.empty()) return "";
  return Concat(key, " = ", Quoted(std::filesystem::absolute(path).lexically_normal().string()),
                "\n");
}

std::string BudgetSetting(std::uint64_t bytes) {
  return bytes == 0 ? "" : Concat("disk_budget = \"", bytes, " B\"  # ", FormatBytes(bytes), "\n");
}

// `text` is the table as it would be in a new world.
std::string Unstated(std::string_view what, const std::string& text) {
  return Concat("# No ", what,
                " is stated, so the world keeps the one that it has. A new world gets:\n# ",
                Join(Split(text, "\n"), "\n# "), "\n");
}

std::string DescribeLedger(const std::optional<LedgerRetention>& stated) {
  const LedgerRetention retention = stated.value_or(LedgerRetention());
  const std::string text =
      Concat("[ledger]\n", Setting("keep", retention.keep), BudgetSetting(retention.disk_budget));
  return stated ? text : Unstated("limit for the ledger", text);
}

std::string DescribeLocation(const ReplicaLocation& location) {
  return Concat("endpoint = ", Quoted(location.endpoint), "\nregion = ", Quoted(location.region),
                "\nbucket = ", Quoted(location.bucket), "\nprefix = ", Quoted(location.prefix),
                "\naddressing = ", Quoted(ToString(location.addressing)), "  # ",
                location.BucketUrl(), "\n");
}

std::string DescribeRetention(const std::optional<Retention>& stated) {
  const Retention retention = stated.value_or(Retention());
  const std::string text =
      Concat("[retention]\n", Setting("history", retention.history), "hourly = ", retention.hourly,
             "\ndaily = ", retention.daily, "\nmonthly = ", retention.monthly,
             "\nupgrades = ", retention.upgrades,
             "\njournal_multiple = ", ShortestDecimal(retention.journal_multiple), "\n",
             BudgetSetting(retention.disk_budget));
  return stated ? text : Unstated("retention", text);
}

void ReadTopLevel(TableReader& reader, const GameSettings* settings, Config& config) {
  reader.Table("world", [&](TableReader& table) {
    table.Key("data", Directory(config.data));
    table.Key("rescue_in", Directory(config.rescue_in));
  });
  reader.Table("server", [&](TableReader& table) { ReadServer(table, config); });
  reader.Table("retention",
               [&](TableReader& table) { ReadRetention(table, config.retention.emplace()); });
  reader.Table("ledger", [&](TableReader& table) { ReadLedger(table, config.ledger.emplace()); });
  reader.Table("scripts", [&](TableReader& table) { ReadScripts(table, config); });
  reader.Table("metrics", [&](TableReader& table) { ReadMetrics(table, config); });
  reader.Table("replica", [&](TableReader& table) { ReadReplica(table, config); });
  reader.Table("exchange",
               [&](TableReader& table) { ReadExchange(table, config.exchange.emplace()); });
  reader.Table("snapshots", [&](TableReader& table) { ReadSnapshots(table, config); });
  if (settings != nullptr) {
    TakeGameDefaults(*settings, config);
    reader.Table("game", [&](TableReader& table) { ReadGameTable(table, *settings, config); });
  } else {
    reader.Key("game", [&](const toml::node&) { config.has_unchecked_game_table = true; });
  }
}

}  // namespace

std::string_view ToString(Confirmation confirmation) {
  return kConfirmationNames.at(static_cast<std::size_t>(confirmation));
}

Config ParseConfig(std::string_view text, const std::string& path, const GameSettings* settings) {
  Config config;
  ReadToml(text, path,
           R"(Text, durations and addresses go in straight quotes, as in every = "1s".)",
           [&](TableReader& reader) { ReadTopLevel(reader, settings, config); });
  const auto start_at_config = [&](std::string& directory) {
    if (!directory.empty()) directory = std::filesystem::path(path).parent_path() / directory;
  };
  start_at_config(config.data);
  start_at_config(config.rescue_in);
  start_at_config(config.scripts);
  if (config.exchange) start_at_config(config.exchange->directory);
  for (Schedule& schedule : config.schedules) start_at_config(schedule.backup_to);
  return config;
}

Config LoadConfig(const std::string& path, const GameSettings* settings) {
  return ParseConfig(ReadTomlFile(path), path, settings);
}

HostOptions WithConfigBeside(HostOptions options) {
  const std::string beside = "shardkeep.toml";
  FileSystem& files = FileSystem::Real();
  std::error_code is_unreadable;
  if (!options.config.empty() || !std::filesystem::exists(beside, is_unreadable)) return options;
  const auto names = [&](const std::string& directory) {
    return std::filesystem::weakly_canonical(FullPath(PathIn(LoadConfig(beside).data, ""))) ==
           std::filesystem::weakly_canonical(FullPath(PathIn(directory, "")));
  };
  if (options.data.empty()) {
    const std::string usual = Config().data;
    if (files.Probe(PathIn(usual, kManifestName)) != FileSystem::Entry::kAbsent && !names(usual)) {
      throw UsageError(Concat("./", usual, " holds a world, and ", beside,
                              " names another\n  Say which is meant: --config ", beside,
                              ", or --data ", usual));
    }
    options.config = beside;
    return options;
  }
  try {
    if (names(options.data)) options.config = beside;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it may be about anything.
  }
  return options;
}

Config LoadConfig(const HostOptions& options) {
  Config config = options.config.empty() ? ParseConfig("", "", &options.settings)
                                         : LoadConfig(options.config, &options.settings);
  if (!options.data.empty()) config.data = options.data;
  if (!options.rescue_in.empty()) config.rescue_in = options.rescue_in;
  return config;
}

std::string DescribeConfig(const Config& config, WallTime now) {
  constexpr int kRunsShown = 3;
  std::string text = Concat(
      "[world]\n", PathSetting("data", config.data), PathSetting("rescue_in", config.rescue_in),
      "\n[server]\nlisten = ", Quoted(config.listen.Text()), "\n", Setting("tick", config.tick),
      "max_connections = ", config.max_connections,
      "\ncommands_per_second = ", config.commands_per_second, "\n",
      Setting("idle_timeout", config.idle_timeout), Setting("timer_budget", config.timer_budget),
      "\n[snapshots]\n", Setting("every", config.every),
      "confirm = ", Quoted(ToString(config.confirm)), "\n",
      config.audit_every ? Setting("audit_every", *config.audit_every) : "");
  for (const Schedule& schedule : config.schedules) {
    const Cron& cron = schedule.cron;
    text += Concat("\n[[snapshots.schedule]]\nname = ", Quoted(schedule.name),
                   "\ncron = ", Quoted(cron.Expression()), "\n",
                   cron.Zone().empty() ? "# In this machine's time zone."
                                       : "timezone = " + Quoted(cron.Zone()),
                   "\nkeep = ", schedule.keep, "\n");
    if (!schedule.backup_to.empty())
      text += Concat(PathSetting("backup_to", schedule.backup_to),
                     "backup_keep = ", schedule.backup_keep, "\n");
    WallTime run = now;
    for (int i = 0; i < kRunsShown; ++i)
      text += "# next run: " + cron.Format(run = cron.Next(run)) + "\n";
  }
  text += Concat("\n", DescribeRetention(config.retention), "\n", DescribeLedger(config.ledger));
  if (!config.scripts.empty()) {
    text += Concat("\n[scripts]\n", PathSetting("directory", config.scripts),
                   Setting("time_limit", config.script_limits.time), "memory_limit = \"",
                   config.script_limits.memory, " B\"\n");
  }
  if (config.metrics)
    text += Concat("\n[metrics]\nlisten = ", Quoted(config.metrics->Text()), "\n");
  if (const auto& replica = config.replica) {
    text += "\n[replica]\n" + DescribeLocation(*replica);
    if (config.replica_every.count() != 0) text += Setting("every", config.replica_every);
  }
  if (const auto& exchange = config.exchange) {
    text += Concat("\n[exchange]\nname = ", Quoted(exchange->name), "\n",
                   exchange->bucket ? DescribeLocation(*exchange->bucket)
                                    : PathSetting("directory", exchange->directory),
                   Setting("poll", exchange->poll), Setting("keep", exchange->keep));
  }
  return text + DescribeGameTable(config);
}

}  // namespace shardkeep::detail
