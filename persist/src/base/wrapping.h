// Sums of amounts wrap rather than overflow, so one that passes the range on its way still comes
// out right.
#pragma once

#include <cstdint>

namespace shardkeep::detail {

constexpr std::int64_t WrappingPlus(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}
constexpr std::int64_t WrappingMinus(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) - static_cast<std::uint64_t>(b));
}

}  // namespace shardkeep::detail
