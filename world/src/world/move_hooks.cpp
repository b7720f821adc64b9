#include "world/indexes.h"

namespace shardkeep {

void World::OnMove(std::function<void(const ObjectMove&)> hook) {
  if (!hook) throw Error("OnMove was given an empty function");
  indexes_->move_hooks.push_back(std::move(hook));
}

ObjectMove::Place World::PlaceOf(const WorldObject& object) {
  const Item* const item = As<Item>(&object);
  if (item != nullptr && item->parent_.IsSet())
    return {item->parent_, kOffWorld, item->WornLayer() == 0 ? item->location_ : Point3D{}};
  return {nullptr, object.map_, object.location_};
}

void World::TellOfMove(const WorldObject& object, const ObjectMove::Place& from,
                       ObjectMove::Kind kind) {
  if (indexes_->move_hooks.empty()) return;
  const Item* const item = As<Item>(&object);
  RunMoveHooks({kind, RefTo(object), item != nullptr ? item->amount_ : 1, from, PlaceOf(object)});
}

void World::RunMoveHooks(const ObjectMove& move) {
  for (const auto& hook : indexes_->move_hooks) hook(move);
}

}  // namespace shardkeep
