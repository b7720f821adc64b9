// What serve, check, generate and import-runuo all do with a world before using it.
#pragma once

#include <shardkeep/server/game.h>

namespace shardkeep::detail {

// Ports the imported classes that the game has converters for, and runs its set-up. Returns a line
// for each thing done or found, such as items whose parent is missing.
std::vector<std::string> PrepareWorld(const Game& game, Shard& shard);

}  // namespace shardkeep::detail
