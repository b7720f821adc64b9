#pragma once

#include <shardkeep/persist/id.h>

#include <chrono>
#include <string>

namespace shardkeep::detail {

struct ReplicaStatus {
  enum class State : std::uint8_t { kStarting, kOk, kFailing, kRefused };

  State state = State::kStarting;
  SnapshotNumber snapshot{};  // The newest that the replica is known to list.

  // How much saved play it lacks. While it is not known to hold any: since the server started.
  std::chrono::milliseconds lag{};
  std::string error;
};

}  // namespace shardkeep::detail
