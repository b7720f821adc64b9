#pragma once

#include <shardkeep/persist/registry.h>

#include <string>

namespace shardkeep::detail {

struct RoundTrip {
  // From the best to the worst.
  enum class Result : std::uint8_t {
    kSame,
    kUntested,    // The class's own code refused an invented value, or needs a running game.
    kUnstable,    // What was loaded saves as other bytes, or lacks an initializer.
    kFollowsRef,  // Reading it follows a Ref, which a load cannot allow.
    kUnreadable,  // Its reader or its schema refuses what its writer wrote.
  };

  Result result = Result::kSame;
  std::string cause;
};

// Saves and loads a new object of a concrete class, and then ones with invented values. Returns
// the worst that it saw.
RoundTrip TryRoundTrips(const Registry& registry, const TypeInfo& type);

}  // namespace shardkeep::detail
