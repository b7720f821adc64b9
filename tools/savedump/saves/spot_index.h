// What lies where in one snapshot, for drawing maps.
#pragma once

#include <shardkeep/persist/point.h>

#include "context.h"
#include "store/snapshot.h"

namespace shardkeep::savedump {

struct Spot {
  Serial serial;
  Point2D at;
};

using CountsByMap = std::map<std::int64_t, std::uint64_t>;

// The objects that a search has found, each where its outermost holder is.
struct FoundSpots {
  std::map<std::int64_t, std::vector<Spot>> by_map;  // In order of serial.
  std::uint64_t on_no_map = 0;
};

// The objects that lie on a map, and are in nothing. Constant once made. It keeps no record, and
// holds no file open.
class SpotIndex {
 public:
  // It takes from `earlier`, unless that is null, what that has of the records that both share.
  SpotIndex(const detail::Snapshot& snapshot, const SpotIndex* earlier, const Context& context);

  // How many spots each map has, if it has any; and those of one map, in order of serial.
  [[nodiscard]] CountsByMap CountSpots() const;
  [[nodiscard]] std::vector<Spot> Spots(std::int64_t map) const;

  // Of objects that are given with their outermost holders.
  [[nodiscard]] FoundSpots Place(std::vector<std::pair<Serial, Serial>> matches) const;

 private:
  struct PageSpots;

  std::map<Serial, std::shared_ptr<const PageSpots>> pages_;  // By the first serial of each.
};

}  // namespace shardkeep::savedump
