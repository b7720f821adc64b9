#pragma once

#include <chrono>

namespace shardkeep {

// Counts from a world's creation and stops while its server is down. Read it with Database::Now().
struct WorldClock {
  using duration = std::chrono::milliseconds;  // NOLINT(readability-identifier-naming)
};

using WorldTime = std::chrono::time_point<WorldClock, std::chrono::milliseconds>;

// UTC. Goes on while the server is down.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

inline WallTime WallNow() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

}  // namespace shardkeep
