#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

// Finds what lies on the maps. Space is cut into square sectors, which hash into a fixed number of
// buckets, so it never rehashes and any coordinates will do. Each bucket is a list threaded through
// the objects themselves.
class SpatialIndex {
 public:
  // These do nothing for an object that is off the maps, or has a parent. An object must be removed
  // before any of that, or its location, changes.
  void Insert(const WorldObject& object);
  void Remove(const WorldObject& object);

  [[nodiscard]] std::vector<Ref<WorldObject>> Near(MapId map, Point3D centre,
                                                   std::int32_t range) const;

 private:
  [[nodiscard]] const WorldObject& At(Serial serial) const;
  void WriteBackLinks();

  const ReferenceTable* table_ = nullptr;
  std::vector<Serial> heads_;  // Empty until the first Insert.

  // Each back link costs two cache misses, and only Remove reads them. Written in batches, the
  // misses overlap, which a load of a large world feels.
  struct BackLink {
    Serial from;
    Serial to;
  };
  std::array<BackLink, 128> unwritten_{};
  std::size_t unwritten_count_ = 0;
};

}  // namespace shardkeep::detail
