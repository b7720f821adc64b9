#include "cli/checks.h"

#include <iostream>

#include "admin/game_commands.h"
#include "base/concat.h"
#include "base/time_text.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "cli/admin_grammar.h"
#include "engine/transactions.h"
#include "host/host_core.h"

namespace shardkeep::detail {
namespace {

// It is no error, since a config may be checked on another machine than the one that serves it.
void WarnIfMissing(std::string_view key, const std::string& directory) {
  if (directory.empty()) return;
  try {
    RequireMountedDirectory(FileSystem::Real(), directory);
  } catch (const Error& error) {
    std::cerr << Concat("warning: ", key, ": ", Printable(error.what()), "\n");
  }
}

}  // namespace

void AddLoadOptions(CliCommand command, HostOptions& options) {
  command.Add("--config", options.config, "A TOML config file").ValueName("FILE");
  command.Add("--data", options.data, "The data directory; the default is the config's, or ./data")
      .ValueName("DIR");
  command.Add("--from", options.from, std::string("Go back to a snapshot. ") + kSnapshotHelp)
      .ValueName("SNAPSHOT");
  command.AddFlag("--drop-newer-fields", options.drop_newer_fields,
                  "Load a newer build's save, without the fields that this one lacks");
  command.AddFlag("--reset-lost-fields", options.accepted.reset_lost_fields,
                  "Do that even if some of this build's own fields then lose their values");
}

void PrintList(std::string_view heading, const std::vector<std::string>& lines) {
  if (!lines.empty()) std::cout << '\n' << heading << " (" << lines.size() << "):\n";
  for (const std::string& line : lines) std::cout << "  " << Printable(line) << '\n';
}

int RehearseStart(Database& world, const HostOptions& options) {
  const Config config = LoadConfig(WithConfigBeside(options));
  ApplyGameSettings(config, options.settings);
  OpenOptions open;
  open.directory = config.data;
  open.from = options.from;
  open.drop_newer_fields = options.drop_newer_fields;
  open.reset_lost_fields = options.accepted.reset_lost_fields;
  open.services = options.services;
  open.read_only = true;
  const LoadReport report = world.Open(open);
  std::cout << Concat("snapshot ", report.snapshot, " of ", FormatTime(report.saved_at),
                      " loads: ", world.Count(EntityKind::kItem), " items, ",
                      world.Count(EntityKind::kMobile), " mobiles, ",
                      world.Count(EntityKind::kSection), " sections\n");
  for (const std::string& line : DescribeLoad(report)) std::cout << "  " << line << '\n';
  if (options.set_up) options.set_up();
  const auto print = [](const std::string& line) { std::cout << "  " << Printable(line) << '\n'; };
  if (const std::string loaded = LoadScripts(config, options, print); !loaded.empty())
    print(loaded);
  for (const std::string& line : TransactionsOf(world).DescribeDuplicateKeys())
    std::cout << "  " << line << '\n';
  const std::vector<std::string> failures = world.Types().SelfTest();
  PrintList("Types that fail their round trip", failures);
  if (failures.empty())
    std::cout << "all " << world.Types().Names().size()
              << " types pass their round trip; nothing was written\n";
  return failures.empty() ? 0 : 1;
}

int CheckConfigFile(const std::string& path, const std::vector<GameSetting>& settings) {
  // With no settings of its own, this may be the stock program on another game's config.
  const Config config = LoadConfig(path, settings.empty() ? nullptr : &settings);
  std::cout << DescribeConfig(config, WallNow()) << std::flush;
  for (const Schedule& schedule : config.schedules) WarnIfMissing("backup_to", schedule.backup_to);
  WarnIfMissing("scripts.directory", config.scripts);
  if (config.exchange) WarnIfMissing("exchange.directory", config.exchange->directory);
  return 0;
}

}  // namespace shardkeep::detail
