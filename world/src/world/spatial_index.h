#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

// Finds what lies on the maps. Space is cut into square sectors, which hash into a fixed number of
// buckets, so it never rehashes and any coordinates will do. Each bucket is a list threaded through
// the objects themselves.
class SpatialIndex {
 public:
  // These do nothing for an object that is off the maps, or has a parent. An object must be removed
  // before any of that, or its location, changes. Removing one that is not here is harmless.
  void Insert(const WorldObject& object);
  void Remove(const WorldObject& object);

  // Sets its location, with whatever that takes of those two.
  void Move(WorldObject& object, Point3D location);

  [[nodiscard]] std::vector<Ref<WorldObject>> Near(MapId map, Point3D centre,
                                                   std::int32_t range) const;

 private:
  static std::size_t BucketOf(const WorldObject& object);
  static bool IsOnAMap(const WorldObject& object);
  [[nodiscard]] const WorldObject& At(Serial serial) const;
  void LinkNewcomers() const;

  const ReferenceTable* table_ = nullptr;
  mutable std::vector<Serial> heads_;  // Empty until something is linked.

  // Linking an object takes three cache misses, one after another. So inserts wait here until the
  // lists are needed or a batch is full, and their misses overlap. A load of a large world feels
  // that.
  mutable std::array<const WorldObject*, 128> newcomers_{};
  mutable std::size_t newcomer_count_ = 0;
};

}  // namespace shardkeep::detail
