// What the server asks of the scripts. In a build without Lua there are none.
#pragma once

#include <shardkeep/server/game.h>

namespace shardkeep::detail {

// For HostOptions::scripts.
ScriptRunner* ScriptsForHost(const Game& game, Shard& shard);

// Each with its usage.
const std::map<std::string, std::string, std::less<>>& CommandsOfScripts(Shard& shard);
std::string RunCommandOfScripts(const std::string& name, Command& command);

// For "login" and "logout". It does nothing if the character is gone.
void FireForScripts(Shard& shard, std::string_view event, Ref<Mobile> character);

}  // namespace shardkeep::detail
