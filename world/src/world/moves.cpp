// Moving and wearing. A refusal is an Outcome, with nothing changed, and a hook that throws undoes
// the move. So a caller needs no transaction around these.
#include "engine/ledger_notes.h"
#include "engine/operations.h"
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

bool World::WouldBeLost(const Item& item, const WorldObject& destination) {
  return destination.IsUnsaved() && !item.IsUnsaved();
}

// Only a hook can throw once a move has begun.
template <class T, class Relink>
void World::Move(Ref<T> object, const Relink& relink) {
  if (indexes_->move_hooks.empty()) return relink(*object.Edit());
  detail::RunWhole(*this, "a move", [&] {
    const Editor<T> edit = object.Edit();
    const ObjectMove::Place from = PlaceOf(*edit);
    relink(*edit);
    TellOfMove(*edit, from);
  });
}

void World::MoveTo(Ref<WorldObject> object, MapId map, Point3D location) {
  RefuseForeign(object, "moved");
  if (As<Mobile>(&*object) != nullptr && object->map_ == map && indexes_->move_hooks.empty()) {
    auto& walker = const_cast<WorldObject&>(*object);
    detail::BeforeMove(*this, walker, walker.location_);
    detail::NoteStep(*this, walker);
    return indexes_->space.Move(walker, location);
  }
  Move(object, [&](WorldObject& moved) {
    Unlink(moved);
    moved.map_ = map;
    moved.location_ = location;
    indexes_->space.Insert(moved);
  });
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
  Move(item, [&](Item& moved) {
    Link(moved, *container.Edit());
    moved.location_ = location;
  });
  return Outcome::kDone;
}

Outcome World::Equip(Ref<Item> item, Ref<Mobile> mobile) {
  if (!item || !mobile) return Outcome::kGone;
  if (IsForeign(item) || IsForeign(mobile)) return Outcome::kOtherWorld;
  if (item->Layer() == 0) return Outcome::kNotWearable;
  if (mobile->WornOn(item->Layer())) return Outcome::kLayerTaken;
  if (WouldBeLost(*item, *mobile)) return Outcome::kWouldBeLost;
  Move(item, [&](Item& moved) {
    Wear(moved, *mobile.Edit());
    moved.location_ = {};
  });
  return Outcome::kDone;
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void World::ForEachChild(Ref<WorldObject> holder,
                         const std::function<void(Ref<Item>)>& visit) const {
  if (!holder) return;
  // From a copy, since `visit` may replace the holder, whose successor has a list of its own.
  for (const Ref<Item> child : ChildList(holder->Children())) {
    if (child && child->Parent() == holder) visit(child);
  }
}

Outcome World::MoveContents(Ref<WorldObject> holder, Ref<Item> container) {
  if (!holder || !container) return Outcome::kGone;
  if (IsForeign(holder) || IsForeign(container)) return Outcome::kOtherWorld;
  if (holder == container) return Outcome::kDone;
  // What CanHold says of one item may depend on those that came before it.
  try {
    detail::RunWhole(*this, "MoveContents", [&] {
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
  detail::RunWhole(*this, "MoveContents", [&] {
    ForEachChild(holder, [&](Ref<Item> child) { MoveTo(child, map, location); });
  });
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
