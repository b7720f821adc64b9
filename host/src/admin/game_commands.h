// admin run: the commands that a game adds.
#pragma once

#include "admin/admin_call.h"

namespace shardkeep::detail {

// Throws UsageError if one cannot be typed, or has another's name.
void CheckGameAdminCommands(const std::vector<GameAdminCommand>& commands);

// These go for a game's commands to players too. `usage` is as "SERIAL [AMOUNT]".
bool IsCommandName(const std::string& name);
bool FitsUsage(std::size_t arguments, std::string_view usage);

// A game's output may quote a player.
std::string SafeLines(std::string_view text);

inline constexpr std::string_view kHasNoScripts =
    "this program runs no scripts; a Host needs HostOptions::scripts, and the stock server a "
    "Shardkeep that was built with liblua5.4-dev";

// Loads what the config names, which may be nothing. Returns a line for the operator, if there are
// any. Throws UsageError, and then the old ones stay.
std::string LoadScripts(const Config& config, const HostOptions& options,
                        std::function<void(const std::string&)> log, const HostMode& mode = {});

}  // namespace shardkeep::detail
