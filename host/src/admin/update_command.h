#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

// For the log of a start: a line for each update that a stop has cut short.
std::vector<std::string> DescribeUnfinishedUpdates(const World& world);

}  // namespace shardkeep::detail
