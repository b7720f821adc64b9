#pragma once

#include <map>
#include <unordered_map>

#include "world/spatial_index.h"
#include "world/timer_queues.h"

namespace shardkeep {

// All of it is rebuilt by a load.
struct World::Indexes {
  detail::SpatialIndex space;
  detail::TimerQueues timers;
  std::map<std::string, Ref<Section>, std::less<>> sections;

  // What the calls of Delete that are under way have taken on.
  enum class Hook : bool { kRunning, kHasRun };
  std::unordered_map<Ref<Entity>, Hook> being_deleted;
};

}  // namespace shardkeep
