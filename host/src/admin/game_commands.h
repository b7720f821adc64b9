// admin run: the commands that a game adds.
#pragma once

#include "admin/admin_call.h"

namespace shardkeep::detail {

// Throws UsageError if one cannot be typed, or has another's name.
void CheckGameAdminCommands(const std::vector<GameAdminCommand>& commands);

// These go for a game's commands to players too. `usage` is as "SERIAL [AMOUNT]".
bool IsCommandName(const std::string& name);
bool FitsUsage(std::size_t arguments, std::string_view usage);

}  // namespace shardkeep::detail
