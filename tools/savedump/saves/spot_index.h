// What lies where in one snapshot, for drawing maps.
#pragma once

#include <shardkeep/persist/point.h>

#include "context.h"
#include "reader/type_filter.h"
#include "store/snapshot.h"

namespace shardkeep::savedump {

// An object that lies on a map, and is in nothing.
struct Spot {
  Serial serial;
  Point2D at;
};

// Constant once made. It keeps no record, and holds no file open.
class SpotIndex {
 public:
  // It takes from `earlier`, unless that is null, what that has of the records that both share.
  SpotIndex(const detail::Snapshot& snapshot, const SpotIndex* earlier, const Context& context);

  // How many spots of a type each map has, if it has any; and those of one map, in order of serial.
  [[nodiscard]] std::map<std::int64_t, std::uint64_t> CountSpots(
      const detail::TypeFilter& type) const;
  [[nodiscard]] std::vector<Spot> Spots(std::int64_t map, const detail::TypeFilter& type) const;

 private:
  struct PageSpots;

  std::map<Serial, std::shared_ptr<const PageSpots>> pages_;  // By the first serial of each.
};

}  // namespace shardkeep::savedump
