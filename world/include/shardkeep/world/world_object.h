#pragma once

#include <shardkeep/world/detail/child_list.h>
#include <shardkeep/world/game_object.h>

namespace shardkeep {

namespace detail {
class Importer;
class Restorer;
class SpatialIndex;
}  // namespace detail

using MapId = std::uint8_t;
inline constexpr MapId kOffWorld = 127;  // Saved, but nowhere that a player can be.
inline constexpr MapId kNoMap = 255;

// An item or a mobile: something with a place, which can hold items. It is moved by its World, so
// that both ends of every link stay in step.
class WorldObject : public GameObject {
  SHARDKEEP_PERSISTENT(WorldObject, "WorldObject");

 public:
  void Serialize(GenericWriter& w) const override {
    GameObject::Serialize(w);
    w.Write(name_);
    if (w.Flag(runuo_type_.has_value())) w.Write(runuo_type_);
    w.Write(location_);
    w.Write(map_);
    w.WriteUnless(hue_, 0);
    if (w.Flag(!children_.IsEmpty())) w.Write(children_);
  }

  [[nodiscard]] std::optional<std::string_view> Name() const {
    return name_ ? std::optional<std::string_view>(*name_) : std::nullopt;
  }
  void SetName(std::optional<std::string> name) {
    name_ = name ? Boxed<std::string>(std::move(*name)) : std::nullopt;
  }

  [[nodiscard]] std::int32_t Hue() const { return hue_; }
  void SetHue(std::int32_t hue) { hue_ = hue; }

  // For an item with a parent, the location is within that parent, and the map is stale. Ask
  // World::RootOf where it really is.
  [[nodiscard]] Point3D Location() const { return location_; }
  [[nodiscard]] MapId Map() const { return map_; }

  // What it holds or wears, in the order they came. After a salvage, some may read as null.
  // Moving or deleting one changes the list, so a loop that does must be World::ForEachChild,
  // and a reference that is kept across the change may be out of order.
  [[nodiscard]] const std::vector<Ref<Item>>& Children() const { return children_.InOrder(*this); }

  // The .NET class that it was imported from; empty if it was made here.
  [[nodiscard]] std::string_view RunuoType() const {
    return runuo_type_ ? *runuo_type_ : std::string_view();
  }

 private:
  friend class Item;
  friend class RunuoItem;
  friend class World;
  friend class detail::Importer;
  friend class detail::SpatialIndex;

  Boxed<std::string> name_;
  Boxed<std::string> runuo_type_;
  [[no_unique_address]] detail::ChildList children_;  // The map goes in its padding.
  MapId map_ = kOffWorld;
  Point3D location_;
  std::int32_t hue_ = 0;

  // Its successor in the spatial index. Not saved, and the game thread's alone.
  mutable Serial next_nearby_{};
};

}  // namespace shardkeep
