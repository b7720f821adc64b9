#pragma once

#include <map>

#include "saves/scan.h"

namespace shardkeep::savedump {

// A count and a sum for each value of a key.
class Groups {
 public:
  struct Total {
    std::uint64_t count = 0;
    long double sum = 0;
  };
  enum class Order : bool { kByCount, kBySum };

  void Add(const Scalar& key, long double amount);
  void Absorb(Groups& other);

  // The largest first; equal ones in order of key.
  std::vector<std::pair<Scalar, Total>> Largest(Order order, std::size_t limit);

 private:
  // Groups by owner are as many as the world is large. Sorting a list of them stays in proportion,
  // where a map would miss the cache at every level.
  struct ByObject {
    long double amount;
    Serial key;
  };
  std::vector<ByObject> by_object_;
  std::map<Scalar, Total> by_value_;
};

}  // namespace shardkeep::savedump
