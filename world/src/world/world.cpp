// The life of objects in a World: creating and indexing them.
#include "engine/ledger_notes.h"
#include "world/indexes.h"
#include "world/saved_names.h"

namespace shardkeep {
namespace {

// It gives up on a chain of holders that is longer than any game's.
std::optional<detail::Place> PlaceForLedger(const Entity& entity) {
  constexpr int kMostHolders = 32;
  const WorldObject* object = As<WorldObject>(&entity);
  for (int holders = 0; object != nullptr && holders <= kMostHolders; ++holders) {
    const Item* const item = As<Item>(object);
    if (item != nullptr && item->Parent().IsSet()) {
      object = item->Parent().Get();
    } else if (detail::saved::IsARealMap(object->Map())) {
      return detail::Place{object->Map(), object->Location().x, object->Location().y};
    } else {
      break;
    }
  }
  return std::nullopt;
}

constexpr detail::LedgerTerms kLedgerTerms{detail::saved::kChildren,  detail::saved::kParent,
                                           detail::saved::kLocation,  detail::saved::kMap,
                                           detail::saved::IsARealMap, PlaceForLedger};

}  // namespace

World::World(const Registry& registry) : Database(registry), indexes_(std::make_unique<Indexes>()) {
  detail::SetLedgerTerms(*this, kLedgerTerms);
}
World::~World() = default;

void World::OnAttached(const Entity& entity) {
  const auto* const object = As<GameObject>(&entity);
  if (object == nullptr) return;
  const_cast<GameObject*>(object)->rare_.values.DropPropsSetAside();
  for (const detail::Timer& timer : object->rare_.values.Timers()) {
    indexes_->timers.Add(entity.Id(), timer);
    if (entity.IsDormant()) indexes_->timers.Remove(entity.Id(), timer);  // Its order stays taken.
  }
  if (const auto* placed = As<WorldObject>(object)) {
    // So that a reference which Children() has given out sees those that come later. No snapshot
    // is reading an object that is being attached.
    if (!detail::Access::State(entity).type->is_leaf)
      const_cast<WorldObject*>(placed)->rare_.values.MakeChildren();
    return indexes_->space.Insert(*placed);
  }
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
  if (object != nullptr) {
    for (const detail::Timer& timer : object->rare_.values.Timers())
      indexes_->timers.Remove(entity.Id(), timer);
  }
  if (const auto* placed = As<WorldObject>(&entity)) indexes_->space.Remove(*placed);
  // One that is undone because its path was taken must not take that path's owner out.
  const auto* const section = As<Section>(&entity);
  if (section != nullptr && LookUpSection(section->Path()).Id() == section->Id())
    indexes_->sections.erase(section->Path());
}

bool World::IsForeign(const Ref<Entity>& entity) const {
  return entity && &entity->GetDatabase() != this;
}

void World::RefuseForeign(const Ref<Entity>& entity, std::string_view done) const {
  if (IsForeign(entity))
    throw Error("an object can be " + std::string(done) + " only by its own world");
}

}  // namespace shardkeep
