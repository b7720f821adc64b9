#pragma once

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
    w.Write(rare_.name, "name");
    if (w.Flag(rare_.runuo_type.IsSet())) w.Write(rare_.runuo_type, "runuo_type");
    w.Write(location_);
    w.Write(map_);
    w.WriteUnless(hue_, 0);
    if (w.Flag(rare_.children.IsSet())) w.Write(rare_.children, "children");
  }

  [[nodiscard]] std::optional<std::string_view> Name() const { return rare_.values.Name(); }
  void SetName(std::optional<std::string> name) {
    if (name) {
      rare_.values.SetName(*name);
    } else {
      rare_.values.ClearName();
    }
  }

  [[nodiscard]] std::int32_t Hue() const { return hue_; }
  void SetHue(std::int32_t hue) { hue_ = hue; }

  // For an item with a parent, it is the place within that parent. World::RootOf has the outermost.
  [[nodiscard]] Point3D Location() const { return location_; }

  // For an item with a parent, it is the map of its outermost holder, which it follows Refs to
  // find.
  [[nodiscard]] MapId Map() const {
    return KindOf(Id().serial) == EntityKind::kItem ? MapOfItem() : map_;
  }

  // What it holds or wears. After a salvage, some may read as null.
  [[nodiscard]] const ChildList& Children() const {
    const ChildList* const children = rare_.values.Children();
    return children != nullptr ? *children : detail::NoChildren();
  }

  // The .NET class that it was imported from; empty if it was made here.
  [[nodiscard]] std::string_view RunuoType() const {
    const std::string* const type = rare_.values.RunuoType();
    return type != nullptr ? *type : std::string_view();
  }

 private:
  friend class Item;
  friend class World;
  friend class detail::Importer;
  friend class detail::SpatialIndex;

  [[nodiscard]] MapId MapOfItem() const;

  Point3D location_;
  std::int32_t hue_ = 0;

  // Its successor in the spatial index. Not saved, and the game thread's alone.
  mutable Serial next_nearby_{};
  MapId map_ = kOffWorld;  // It means nothing while there is a parent.
};

}  // namespace shardkeep
