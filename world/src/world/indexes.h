#pragma once

#include <map>
#include <set>

#include "world/spatial_index.h"

namespace shardkeep {
namespace detail {

// The waiting timers of one clock, soonest first. A tree, because it never stalls to grow.
struct QueuedTimer {
  std::chrono::milliseconds due;
  std::uint64_t order;
  ObjectId owner;

  friend auto operator<=>(const QueuedTimer&, const QueuedTimer&) = default;
};

class TimerQueues {
 public:
  void Add(ObjectId owner, const Timer& timer) {
    by_clock.at(timer.due.index()).insert(KeyOf(owner, timer));
    next_order = std::max(next_order, timer.order + 1);
  }
  void Remove(ObjectId owner, const Timer& timer) {
    by_clock.at(timer.due.index()).erase(KeyOf(owner, timer));
  }

  std::array<std::set<QueuedTimer>, 2> by_clock;  // In the order of Timer::due's alternatives.
  std::uint64_t next_order = 0;

 private:
  static QueuedTimer KeyOf(ObjectId owner, const Timer& timer) {
    return {std::visit([](auto time) { return time.time_since_epoch(); }, timer.due), timer.order,
            owner};
  }
};

}  // namespace detail

// All of it is rebuilt by a load.
struct World::Indexes {
  detail::SpatialIndex space;
  detail::TimerQueues timers;
  std::map<std::string, Ref<Section>, std::less<>> sections;
  std::set<ObjectId> being_deleted;
};

}  // namespace shardkeep
