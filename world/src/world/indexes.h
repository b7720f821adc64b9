#pragma once

#include <map>
#include <set>

#include "world/spatial_index.h"
#include "world/timer_queues.h"

namespace shardkeep {

// All of it is rebuilt by a load.
struct World::Indexes {
  detail::SpatialIndex space;
  detail::TimerQueues timers;
  std::map<std::string, Ref<Section>, std::less<>> sections;
  std::set<ObjectId> being_deleted;
};

}  // namespace shardkeep
