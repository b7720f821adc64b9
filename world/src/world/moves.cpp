// Moving, wearing and stacking. A refusal is an Outcome, with nothing changed, so these need no
// transaction around them.
#include <limits>

#include "world/indexes.h"

namespace shardkeep {

std::string_view ToString(Outcome outcome) {
  constexpr std::array<std::string_view, 8> kSentences = {"done",
                                                          "that is gone",
                                                          "a container cannot go inside itself",
                                                          "that cannot hold it",
                                                          "that cannot be worn",
                                                          "something is worn there already",
                                                          "those do not stack",
                                                          "that would make too large a stack"};
  return kSentences.at(static_cast<std::size_t>(outcome));
}

Ref<Item> Mobile::WornOn(LayerId layer) const {
  for (const Ref<Item>& item : Children()) {
    if (item && item->Layer() == layer) return item;
  }
  return nullptr;
}

void World::MoveTo(Ref<WorldObject> object, MapId map, Point3D location) {
  const Editor<WorldObject> edit = object.Edit();
  Unlink(*edit);
  edit->map_ = map;
  edit->location_ = location;
  indexes_->space.Insert(*edit);
}

Outcome World::PutIn(Ref<Item> item, Ref<Item> container, Point3D location) {
  if (!item || !container) return Outcome::kGone;
  if (item == container) return Outcome::kInsideItself;
  // An empty item cannot enclose the container, which spares a deep chain a walk for each link.
  for (const Item* outer = item->Children().empty() ? nullptr : container.Get(); outer != nullptr;
       outer = As<Item>(outer->Parent().Get())) {
    if (outer->Parent() == item) return Outcome::kInsideItself;
  }
  if (!container->CanHold(*item)) return Outcome::kWillNotHold;
  const Editor<Item> edit = item.Edit();
  Link(*edit, *container.Edit());
  edit->location_ = location;
  return Outcome::kDone;
}

Outcome World::Equip(Ref<Item> item, Ref<Mobile> mobile) {
  if (!item || !mobile) return Outcome::kGone;
  if (item->Layer() == 0) return Outcome::kNotWearable;
  if (mobile->WornOn(item->Layer())) return Outcome::kLayerTaken;
  const Editor<Item> edit = item.Edit();
  const Editor<Mobile> wearer = mobile.Edit();
  Wear(*edit, *wearer);
  edit->location_ = {};
  return Outcome::kDone;
}

Ref<Item> World::Split(Ref<Item> stack, std::int32_t amount) {
  if (!stack || !stack->IsStackable() || stack->IsDormant() || amount <= 0 ||
      amount >= stack->Amount())
    return nullptr;
  if (stack->Parent().As<Mobile>()) return nullptr;  // The two would be worn on one layer.
  const Editor<Item> edit(static_cast<const Item&>(Duplicate(*stack)));
  Item& part = *edit;
  LinkCopy(part);
  part.runuo_type_.reset();
  part.runuo_.reset();
  part.amount_ = amount;
  stack.Edit()->amount_ -= amount;
  return RefTo(part);
}

Outcome World::Merge(Ref<Item> from, Ref<Item> into) {
  if (!from || !into) return Outcome::kGone;
  if (from == into || from->IsDormant() || from->TypeName() != into->TypeName() ||
      !from->IsStackable() || !into->IsStackable() || !from->Children().empty() ||
      !into->CanStackWith(*from)) {
    return Outcome::kWillNotStack;
  }
  const std::int64_t total = std::int64_t{from->Amount()} + into->Amount();
  if (total > std::numeric_limits<std::int32_t>::max() || total < 0) return Outcome::kBadAmount;
  into.Edit()->amount_ = static_cast<std::int32_t>(total);
  from.Edit()->amount_ = 0;  // So that its OnDeleting sees nothing being destroyed.
  Delete(from);
  return Outcome::kDone;
}

std::vector<Ref<WorldObject>> World::Near(MapId map, Point3D centre, std::int32_t range) const {
  return indexes_->space.Near(map, centre, range);
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
Ref<WorldObject> World::RootOf(Ref<WorldObject> object) const {
  for (const Item* item = As<Item>(object.Get()); item != nullptr && item->Parent();
       item = As<Item>(object.Get())) {
    object = item->Parent();
  }
  return object;
}

}  // namespace shardkeep
