// Counts what one thread allocates. The program that has this replaces operator new.
#pragma once

#include <cstdint>
#include <functional>

namespace shardkeep::test {

struct Allocations {
  std::int64_t total = 0;  // Bytes, whether they were freed again or not.
  std::int64_t peak = 0;   // The most that were in use at once.
};

Allocations AllocationsOf(const std::function<void()>& work);

}  // namespace shardkeep::test
