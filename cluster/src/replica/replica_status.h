#pragma once

#include <shardkeep/persist/id.h>

#include <chrono>
#include <string>

namespace shardkeep::detail {

struct ReplicaStatus {
  enum class State : std::uint8_t { kStarting, kOk, kFailing, kRefused };

  State state = State::kStarting;
  SnapshotNumber snapshot{};  // The newest that the replica is known to list.

  std::string error;
  std::string left_by_takeover{};   // The newest such restore point, if the replica has one.
  SnapshotNumber erased_through{};  // As Erasures::ended.

  // The server fills in the rest, by a steady clock. `lag` is how much saved play the replica
  // lacks.
  std::chrono::milliseconds lag{};
  std::chrono::milliseconds usual_lag{};  // What the settings allow.
  std::chrono::milliseconds failing_for{};
};

}  // namespace shardkeep::detail
