#pragma once

#include <shardkeep/runuo/fields.h>
#include <shardkeep/world/world_object.h>

namespace shardkeep {

// Where a mobile wears an item; 0 is nowhere. The numbers are RunUO's.
using LayerId = std::uint8_t;
inline constexpr LayerId kBackpackLayer = 21;

class Item : public WorldObject {
  SHARDKEEP_PERSISTENT(Item, "Item");

 public:
  static constexpr EntityKind kKind = EntityKind::kItem;

  // A large game's classes all call this one copy. The two hints let it keep the writer in
  // registers.
  [[gnu::flatten]] void Serialize(GenericWriter& __restrict w) const override {
    WorldObject::Serialize(w);
    w.Write(graphic_);
    w.WriteUnless(amount_, 1);
    w.WriteUnless(layer_, 0);
    w.Write(visible_);
    w.Write(movable_);
    w.Write(stackable_);
    w.Write(last_moved_);
    if (w.Flag(parent_.IsSet())) w.Write(parent_);
    if (w.Flag(rare_.runuo.IsSet())) w.Write(rare_.runuo, "runuo");
  }

  // The container that it lies in, or the mobile that wears it.
  [[nodiscard]] Ref<WorldObject> Parent() const { return parent_; }

  [[nodiscard]] std::int32_t Graphic() const { return graphic_; }
  void SetGraphic(std::int32_t graphic) { graphic_ = graphic; }

  [[nodiscard]] std::int32_t Amount() const { return amount_; }
  void SetAmount(std::int32_t amount) { amount_ = amount; }

  // The layer that Equip puts it on. A change takes effect when it is next equipped.
  [[nodiscard]] LayerId Layer() const { return layer_; }
  void SetLayer(LayerId layer);

  // The layer that it was equipped on; 0 unless a mobile wears it.
  [[nodiscard]] LayerId WornLayer() const;

  // These two are for a game's rules; the World moves any item.
  [[nodiscard]] bool IsVisible() const { return visible_; }
  void SetVisible(bool visible) { visible_ = visible; }
  [[nodiscard]] bool IsMovable() const { return movable_; }
  void SetMovable(bool movable) { movable_ = movable; }

  [[nodiscard]] bool IsStackable() const { return stackable_; }
  void SetStackable(bool stackable) { stackable_ = stackable; }

  [[nodiscard]] WorldTime LastMoved() const { return last_moved_; }
  void SetLastMoved(WorldTime time) { last_moved_ = time; }

  // Null unless it was imported.
  [[nodiscard]] const runuo::ItemFields* Runuo() const { return rare_.values.RunuoFields(); }

  // Whether World::PutIn may put `item` in this one.
  [[nodiscard]] virtual bool CanHold(const Item& /*item*/) const { return false; }

  // Asked of two stackable items of one class. By default all their saved fields must agree, apart
  // from the amount, the place, the time of the last move, timers, and what an import keeps. An
  // override answers for its own class and its bases: props, and the fields of a subclass, must
  // still agree.
  [[nodiscard]] virtual bool CanStackWith(const Item& other) const;

  // Whether that timer belongs to every part of a stack, as one of decay does. A split then gives
  // it to both, and a merge keeps the earlier. A stack with any other timer is not split or merged.
  [[nodiscard]] virtual bool SharesTimer(std::string_view /*name*/) const { return false; }

 private:
  friend class World;
  friend class detail::Importer;

  // For TypeInfo: only a class with a CanHold of its own needs room for children.
  template <class Class>
  static constexpr bool kShardkeepIsLeaf =
      requires { requires std::is_same_v<decltype(&Class::CanHold), decltype(&Item::CanHold)>; };

  // In this order, only `stackable_` is beyond the padding after WorldObject.
  LayerId layer_ = 0;
  bool visible_ = true;
  bool movable_ = true;
  std::int32_t graphic_ = 0;
  std::int32_t amount_ = 1;
  WorldTime last_moved_;
  Ref<WorldObject> parent_;
  bool stackable_ = false;
};

}  // namespace shardkeep
