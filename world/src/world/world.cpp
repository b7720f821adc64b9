// The life of objects in a World: indexing them, and deleting them with all that they hold.
#include <deque>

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

void World::Delete(Ref<Entity> entity) {
  if (entity && &entity->GetDatabase() != this)
    throw Error("an object can be deleted only by its own world");
  std::deque<std::pair<Ref<Entity>, Ref<Entity>>> doomed = {
      {entity, nullptr}};  // Each with its holder.
  for (; !doomed.empty(); doomed.pop_front()) {
    const auto [next, holder] = doomed.front();
    if (next && holder.IsSet() && next.As<Item>()->Parent() != holder)
      continue;  // A hook has rescued it.
    // A hook may delete its own object, or one that is waiting here.
    if (!next || !indexes_->being_deleted.insert(next.Id()).second) continue;
    try {
      if (const Ref<GameObject> object = next.As<GameObject>(); object && !object->IsDormant())
        object.Edit()->OnDeleting();
    } catch (...) {
      indexes_->being_deleted.erase(next.Id());
      throw;
    }
    indexes_->being_deleted.erase(next.Id());
    if (const Ref<WorldObject> object = next.As<WorldObject>()) {
      for (const Ref<Item>& child : object->Children()) {
        if (child && child->Parent() == object) doomed.emplace_back(child, object);
      }
      const Editor<WorldObject> edit = object.Edit();
      Unlink(*edit);  // Contents find their parent gone, so a large container is not searched.
      edit->map_ = kOffWorld;
    }
    Database::Delete(next);
  }
}

}  // namespace shardkeep
