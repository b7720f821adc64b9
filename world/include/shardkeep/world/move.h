#pragma once

#include <shardkeep/world/item.h>

namespace shardkeep {

// What World::OnMove tells of. When a holder moves, its contents get no Move of their own.
struct ObjectMove {
  enum class Kind : std::uint8_t {
    kMoved,    // A new object's first move is from off-world.
    kSplit,    // `object` is new, and has been taken off `stack`. `from` and `to` are the same.
    kMerged,   // `amount` has gone from `object` into `stack`, which is at `to`. kDeleted follows.
    kDeleted,  // `object` is off-world now, still with its contents, and is about to go.
  };

  // In a holder, or else on a map.
  struct Place {
    Ref<WorldObject> holder;
    MapId map = kOffWorld;  // Also kOffWorld in a holder: ask World::RootOf.
    Point3D location;
  };

  Kind kind = Kind::kMoved;
  Ref<WorldObject> object;
  std::int32_t amount = 1;  // An item's Amount(), or how much of it was merged.
  Place from;
  Place to;
  Ref<Item> stack{};
};

}  // namespace shardkeep
