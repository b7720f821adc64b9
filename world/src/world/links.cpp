// The only code that writes an item's parent, an object's children or a mobile's backpack. Between
// calls of the World, these hold:
//
//   - An item is listed exactly once among the children of its parent, and by nobody else.
//   - No item lies within itself.
//   - A mobile's backpack is one of its children.
//   - An item is unsaved exactly if its parent is. So no save holds half of such a link.
//   - An object is in the spatial index exactly if it has no parent and is on a map.
//
// A salvaged save can break the first, with a child or a parent that is gone. So a link that
// reads as null, or that is missing at one end, is tolerated here.
#include "base/invariant.h"
#include "engine/ledger_notes.h"
#include "world/indexes.h"

namespace shardkeep {
namespace {

bool LiesDirectlyIn(const WorldObject& object, const Item& container) {
  const Item* const item = As<Item>(&object);
  return item != nullptr && item->Parent() == RefTo(container);
}

}  // namespace

MapId WorldObject::MapOfItem() const {
  const WorldObject* outermost = this;
  while (KindOf(outermost->Id().serial) == EntityKind::kItem) {
    const Ref<WorldObject> parent = static_cast<const Item*>(outermost)->Parent();
    if (!parent.IsSet()) break;
    if (!parent) return kOffWorld;
    outermost = parent.Get();
  }
  return outermost->map_;
}

void World::Unlink(WorldObject& object) {
  if (As<Item>(&object) == nullptr) {
    detail::NoteStep(*this, object);
    return indexes_->space.Remove(object);
  }
  auto& item = static_cast<Item&>(object);
  detail::NoteForLedger(*this);  // Every move of an item starts here.
  if (const Ref<WorldObject> parent = item.parent_) {
    const Editor<WorldObject> holder = parent.Edit();
    detail::RareValues& rare = holder->rare_.values;
    rare.MakeChildren().Remove(RefTo(item));
    if (!rare.HasChildren()) rare.NoteEmptied();
    if (const Ref<Mobile> wearer = parent.As<Mobile>(); wearer && wearer->backpack_ == RefTo(item))
      wearer.Edit()->backpack_ = nullptr;
  }
  indexes_->space.Remove(item);
  item.parent_ = nullptr;
  item.last_moved_ = Now();
}

void World::Link(Item& item, WorldObject& parent) {
  SHARDKEEP_CHECK(&item != &parent && !LiesDirectlyIn(parent, item), "no item lies within itself");
  Unlink(item);
  if (item.IsUnsaved() != parent.IsUnsaved())
    StartSaving(item.IsUnsaved() ? RefTo<Entity>(item) : RefTo<Entity>(parent));
  ChildList& children = parent.rare_.values.MakeChildren();
  SHARDKEEP_SLOW_CHECK(children.empty() || children.back() != RefTo(item),
                       "an item is listed once by its parent");
  children.Append(RefTo(item));
  item.parent_ = RefTo(parent);
}

void World::StartSaving(Ref<Entity> entity) {
  if (!entity || !entity->IsUnsaved()) return;
  RefuseForeign(entity, "saved");
  if (!entity.As<WorldObject>()) return Database::StartSaving(entity);
  std::vector<Ref<WorldObject>> waiting = {RootOf(entity.As<WorldObject>())};
  while (!waiting.empty()) {
    const Ref<WorldObject> object = waiting.back();
    waiting.pop_back();
    Database::StartSaving(object);
    waiting.insert(waiting.end(), object->Children().begin(), object->Children().end());
  }
}

void World::Wear(Item& item, Mobile& wearer) {
  Link(item, wearer);
  if (item.Layer() == kBackpackLayer) wearer.backpack_ = RefTo(item);
}

void World::LinkCopy(Item& copy) {
  copy.rare_.values.ClearChildren();
  if (copy.parent_) copy.parent_.Edit()->rare_.values.MakeChildren().Append(RefTo(copy));
}

void World::ForgetLinks(Item& item) {
  item.parent_ = nullptr;
  item.rare_.values.ClearChildren();
  item.map_ = kOffWorld;
}

void World::DetachRoot(WorldObject& root, UnpackReport& report) {
  report.map = std::exchange(root.map_, kOffWorld);
  if (As<Item>(&root) == nullptr) return;
  auto& item = static_cast<Item&>(root);
  if (item.parent_.IsSet()) report.map = kOffWorld;
  if (item.WornLayer() != 0) item.location_ = {};
  report.holder = std::exchange(item.parent_, nullptr);
}

void World::DropCopiedClaims(Entity& entity) {
  if (As<WorldObject>(&entity) != nullptr)
    static_cast<WorldObject&>(entity).rare_.values.ClearChildren();
  if (As<Mobile>(&entity) != nullptr) static_cast<Mobile&>(entity).backpack_ = nullptr;
  if (const Item* const item = As<Item>(&entity); item != nullptr && item->parent_.IsSet()) {
    indexes_->space.Remove(*item);
    ForgetLinks(static_cast<Item&>(entity));
  }
  const Section* const section = As<Section>(&entity);
  if (section != nullptr && LookUpSection(section->Path()) != RefTo(*section))
    static_cast<Section&>(entity).path_.clear();
}

}  // namespace shardkeep
