#pragma once

#include <set>

#include "store/snapshot.h"

namespace shardkeep::detail {

// The objects of a snapshot that have a link to one of `targets`, other than the records of what
// has been brought back. It reads the whole snapshot, so it is not for the game thread.
std::vector<ObjectId> FindReferrers(const Snapshot& snapshot, const std::set<ObjectId>& targets);

// The same in one pass, for each target that has any.
using ReferrersByTarget = std::map<ObjectId, std::set<ObjectId>>;
ReferrersByTarget FindReferrersOfEach(const Snapshot& snapshot, const std::set<ObjectId>& targets);

}  // namespace shardkeep::detail
