#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace shardkeep::detail {

struct ExchangeStatus {
  // A parcel that has no receipt yet, or that is due here and cannot be unpacked.
  struct InTransit {
    std::string title;
    std::string peer;
    std::chrono::milliseconds age{};
    std::string trouble;  // For the second kind.
  };

  std::string name;
  std::vector<std::string> worlds;  // The others that have joined.
  std::string error;
  std::uint64_t in_transit = 0;
  std::vector<InTransit> oldest;  // A few of those, the oldest first.

  // Since the start.
  std::uint64_t left = 0;
  std::uint64_t returned = 0;
  std::uint64_t arrived = 0;
  std::uint64_t refused = 0;
};

}  // namespace shardkeep::detail
