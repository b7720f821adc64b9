// Moving, wearing and stacking. A refusal is an Outcome, with nothing changed, so a caller needs no
// transaction around these.
#include <limits>

#include "world/indexes.h"
#include "world/saved_names.h"

namespace shardkeep {
namespace {

using detail::saved::kLayerIsInX;

// Leaves the transaction of a MoveContents, to undo it.
struct ContentsRefused : std::exception {
  explicit ContentsRefused(Outcome refusal) : outcome(refusal) {}
  Outcome outcome;
};

bool WouldBeLost(const Item& item, const WorldObject& destination) {
  return destination.IsUnsaved() && !item.IsUnsaved();
}

}  // namespace

std::string_view ToString(Outcome outcome) {
  constexpr std::array<std::string_view, 10> kSentences = {
      "done",
      "that is gone",
      "a container cannot go inside itself",
      "that cannot hold it",
      "that cannot be worn",
      "something is worn there already",
      "those do not stack",
      "that would make too large a stack",
      "that is in another world",
      "that is temporary, and what you put there would be lost"};
  return kSentences.at(static_cast<std::size_t>(outcome));
}

LayerId Item::WornLayer() const {
  if (!parent_.IsSet() || KindOf(parent_.Id().serial) != EntityKind::kMobile) return 0;
  return location_.z == kLayerIsInX ? static_cast<LayerId>(location_.x) : layer_;
}

void Item::SetLayer(LayerId layer) {
  if (const LayerId worn = WornLayer(); worn != 0 && layer != layer_)
    location_ = layer == worn ? Point3D{} : Point3D{worn, 0, kLayerIsInX};
  layer_ = layer;
}

Ref<Item> Mobile::WornOn(LayerId layer) const {
  for (const Ref<Item>& item : Children()) {
    if (item && item->WornLayer() == layer) return item;
  }
  return nullptr;
}

void World::MoveTo(Ref<WorldObject> object, MapId map, Point3D location) {
  RefuseForeign(object, "moved");
  const Editor<WorldObject> edit = object.Edit();
  const ObjectMove::Place from = PlaceOf(*edit);
  Unlink(*edit);
  edit->map_ = map;
  edit->location_ = location;
  indexes_->space.Insert(*edit);
  TellOfMove(*edit, from);
}

Outcome World::PutIn(Ref<Item> item, Ref<Item> container, Point3D location) {
  if (!item || !container) return Outcome::kGone;
  if (IsForeign(item) || IsForeign(container)) return Outcome::kOtherWorld;
  if (item == container) return Outcome::kInsideItself;
  // An empty item cannot enclose the container, which spares a deep chain a walk for each link.
  for (const Item* outer = item->rare_.values.HasChildren() ? container.Get() : nullptr;
       outer != nullptr; outer = As<Item>(outer->Parent().Get())) {
    if (outer->Parent() == item) return Outcome::kInsideItself;
  }
  if (!container->CanHold(*item)) return Outcome::kWillNotHold;
  if (WouldBeLost(*item, *container)) return Outcome::kWouldBeLost;
  const Editor<Item> edit = item.Edit();
  const ObjectMove::Place from = PlaceOf(*edit);
  Link(*edit, *container.Edit());
  edit->location_ = location;
  TellOfMove(*edit, from);
  return Outcome::kDone;
}

Outcome World::Equip(Ref<Item> item, Ref<Mobile> mobile) {
  if (!item || !mobile) return Outcome::kGone;
  if (IsForeign(item) || IsForeign(mobile)) return Outcome::kOtherWorld;
  if (item->Layer() == 0) return Outcome::kNotWearable;
  if (mobile->WornOn(item->Layer())) return Outcome::kLayerTaken;
  if (WouldBeLost(*item, *mobile)) return Outcome::kWouldBeLost;
  const Editor<Item> edit = item.Edit();
  const ObjectMove::Place from = PlaceOf(*edit);
  Wear(*edit, *mobile.Edit());
  edit->location_ = {};
  TellOfMove(*edit, from);
  return Outcome::kDone;
}

Ref<Item> World::Split(Ref<Item> stack, std::int32_t amount) {
  if (!stack || IsForeign(stack) || !stack->IsStackable() || stack->IsDormant() || amount <= 0 ||
      amount >= stack->Amount())
    return nullptr;
  if (stack->Parent().As<Mobile>()) return nullptr;  // The two would be worn on one layer.
  const Editor<Item> edit(static_cast<const Item&>(Duplicate(*stack)));
  Item& part = *edit;
  LinkCopy(part);
  part.amount_ = amount;
  stack.Edit()->amount_ -= amount;
  RunMoveHooks(
      {ObjectMove::Kind::kSplit, RefTo(part), amount, PlaceOf(part), PlaceOf(part), stack});
  return RefTo(part);
}

Outcome World::Merge(Ref<Item> from, Ref<Item> into) {
  if (!from || !into) return Outcome::kGone;
  if (IsForeign(from) || IsForeign(into)) return Outcome::kOtherWorld;
  if (from == into || from->IsDormant() || from->TypeName() != into->TypeName() ||
      !from->IsStackable() || !into->IsStackable() || !from->Children().empty() ||
      !into->CanStackWith(*from)) {
    return Outcome::kWillNotStack;
  }
  const std::int64_t total = std::int64_t{from->Amount()} + into->Amount();
  if (total > std::numeric_limits<std::int32_t>::max() || total < 0) return Outcome::kBadAmount;
  if (WouldBeLost(*from, *into)) return Outcome::kWouldBeLost;
  const ObjectMove merge{
      ObjectMove::Kind::kMerged, from, from->amount_, PlaceOf(*from), PlaceOf(*into), into};
  into.Edit()->amount_ = static_cast<std::int32_t>(total);
  from.Edit()->amount_ = 0;  // So that its OnDeleting sees nothing being destroyed.
  RunMoveHooks(merge);
  Delete(from);
  return Outcome::kDone;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void World::ForEachChild(Ref<WorldObject> holder,
                         const std::function<void(Ref<Item>)>& visit) const {
  if (!holder) return;
  for (const Ref<Item>& child : std::vector(holder->Children())) {
    if (child && child->Parent() == holder) visit(child);
  }
}

Outcome World::MoveContents(Ref<WorldObject> holder, Ref<Item> container) {
  if (!holder || !container) return Outcome::kGone;
  if (IsForeign(holder) || IsForeign(container)) return Outcome::kOtherWorld;
  if (holder == container) return Outcome::kDone;
  // What CanHold says of one item may depend on those that came before it.
  try {
    Transact({.action = "MoveContents"}, [&] {
      ForEachChild(holder, [&](Ref<Item> child) {
        const Point3D location = child->WornLayer() == 0 ? child->Location() : Point3D{};
        const Outcome outcome = PutIn(child, container, location);
        if (outcome != Outcome::kDone) throw ContentsRefused(outcome);
      });
    });
  } catch (const ContentsRefused& refused) {
    return refused.outcome;
  }
  return Outcome::kDone;
}

void World::MoveContents(Ref<WorldObject> holder, MapId map, Point3D location) {
  RefuseForeign(holder, "emptied");
  ForEachChild(holder, [&](Ref<Item> child) { MoveTo(child, map, location); });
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
