// The life of objects in a World: creating and indexing them.
#include "world/indexes.h"

namespace shardkeep {

World::World(const Registry& registry)
    : Database(registry), indexes_(std::make_unique<Indexes>()) {}
World::~World() = default;

void World::OnAttached(const Entity& entity) {
  const auto* const object = As<GameObject>(&entity);
  if (object == nullptr) return;
  if (object->timers_) {
    for (const detail::Timer& timer : *object->timers_) {
      indexes_->timers.Add(entity.Id(), timer);
      if (entity.IsDormant())
        indexes_->timers.Remove(entity.Id(), timer);  // Its order stays taken.
    }
  }
  if (const auto* placed = As<WorldObject>(object)) return indexes_->space.Insert(*placed);
  const auto* const section = As<Section>(object);
  if (section != nullptr && !section->Path().empty())
    indexes_->sections.emplace(section->Path(), RefTo(*section));
}

void World::OnCreated(Entity& entity) {
  DropCopiedClaims(entity);
  if (As<Mobile>(&entity) != nullptr) static_cast<Mobile&>(entity).created_ = WallNow();
  if (As<GameObject>(&entity) != nullptr) static_cast<GameObject&>(entity).OnCreated();
}

void World::OnDetaching(const Entity& entity) {
  const auto* const object = As<GameObject>(&entity);
  if (object != nullptr && object->timers_) {
    for (const detail::Timer& timer : *object->timers_) indexes_->timers.Remove(entity.Id(), timer);
  }
  if (const auto* placed = As<WorldObject>(&entity)) indexes_->space.Remove(*placed);
  if (const auto* section = As<Section>(&entity)) indexes_->sections.erase(section->Path());
}

bool World::IsForeign(const Ref<Entity>& entity) const {
  return entity && &entity->GetDatabase() != this;
}

void World::RefuseForeign(const Ref<Entity>& entity, std::string_view done) const {
  if (IsForeign(entity))
    throw Error("an object can be " + std::string(done) + " only by its own world");
}

}  // namespace shardkeep
