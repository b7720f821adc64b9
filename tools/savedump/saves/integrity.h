#pragma once

#include "saves/scan.h"

namespace shardkeep::savedump {

// What is wrong with a snapshot's objects.
struct Integrity {
  static constexpr std::size_t kMostListed = 1000;

  // Decodes every record, and checks the links between parents and children.
  explicit Integrity(const Save& save);

  std::uint64_t problem_count = 0;
  std::vector<std::string> problems;
  std::uint64_t references = 0;
  std::uint64_t references_to_deleted = 0;
};

}  // namespace shardkeep::savedump
