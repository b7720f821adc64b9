// The subcommands check and check-config, for the stock server and for ToolsMain.
#pragma once

#include <shardkeep/host/host.h>

#include "command/command_line.h"

namespace shardkeep::detail {

inline constexpr const char* kCheckHelp =
    "Rehearse a start with this build's types, and write nothing";
inline constexpr const char* kCheckConfigHelp =
    "Print the effective settings and the next scheduled runs, or the errors";

// The flags that say which world to load: --config, --data, --from and --drop-newer-fields.
void AddLoadOptions(CliCommand command, HostOptions& options);

// Each prints what it finds, and returns the exit status or throws.
int RehearseStart(Database& world, const HostOptions& options);
int CheckConfigFile(const std::string& path, const std::vector<GameSetting>& settings);

// Prints nothing if there are no `lines`.
void PrintList(std::string_view heading, const std::vector<std::string>& lines);

}  // namespace shardkeep::detail
