#pragma once

#include <map>

#include "saves/scan.h"

namespace shardkeep::savedump {

struct TypeStats {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;  // Before compression.
};

// The largest in bytes first.
std::vector<std::pair<std::string, TypeStats>> StatsByType(const Save& save);

}  // namespace shardkeep::savedump
