// What serve, check, generate and import-runuo all do with a world before using it.
#pragma once

#include <shardkeep/server/game.h>

namespace shardkeep::detail {

// Ports the imported classes that the game has converters for, and runs its set-up. Returns a line
// for each class that it has ported.
std::vector<std::string> PrepareWorld(const Game& game, Shard& shard);

// A line on the items whose parents are gone, if there are any.
std::vector<std::string> DescribeOrphans(const Shard& shard);

}  // namespace shardkeep::detail
