// Who an erasure is about, under every ID that history has for them. It is worked out from the
// store, on any thread.
#pragma once

#include <shardkeep/persist/database.h>

#include "store/store_reader.h"
#include "world/identity.h"

namespace shardkeep::detail {

struct ErasureRequest {
  std::vector<ObjectId> objects{};
  std::string account_path{};  // That section, and the mobiles that it links to.
};

struct ErasurePlan {
  struct Subject {
    std::optional<Identity> identity;  // The newest that was found.
    ObjectId latest;                   // The ID that it has now, or had last.
    bool is_named = false;  // By the request or by the present account, and not only by history.
  };

  [[nodiscard]] std::set<ObjectId> Ids() const;

  std::map<ObjectId, Subject> subjects{};
  std::set<ObjectId> transfers{};        // The exchange's records of their journeys.
  std::vector<std::string> kept{};       // As Erasure::kept.
  std::set<std::string> kept_of_game{};  // Of those, what this build needs, or alone can read.
};

// What every erasure keeps: the library's own text, which is nobody's.
std::vector<std::string> KeptByEveryErasure();

// It reads only the types of `world`. `services` are for Upgrade hooks.
ErasurePlan PlanErasure(Database& world, StoreReader& store, SnapshotNumber snapshot,
                        const ErasureRequest& request, const Services& services);

}  // namespace shardkeep::detail
