// What an item or a mobile holds, in the order that it came.
//
// Children() is a std::vector, which cannot drop its first element cheaply. So when many leave from
// the front with nobody looking, all but the first are turned round: the next to leave is then at
// the back, and takes the first one's place. The vector has the right elements and the right front
// throughout, it is always saved in order, and the next Children() turns it back.
#pragma once

#include <shardkeep/persist/persist.h>

namespace shardkeep {

class Item;

namespace detail {

class ChildList {
 public:
  // `owner` is the entity that has this list.
  [[nodiscard]] const std::vector<Ref<Item>>& InOrder(const Entity& owner) const {
    // Serialize may be on another thread, where nothing can be changed.
    if (serializing_type != nullptr) return items_;
    if (left_from_front_ != 0) StopCounting(owner);
#ifndef NDEBUG
    is_watched_ = true;
#endif
    return items_;
  }

  [[nodiscard]] const std::vector<Ref<Item>>& InAnyOrder() const { return items_; }
  [[nodiscard]] bool IsEmpty() const { return items_.empty(); }

  // These are for an owner that is being edited. Remove does nothing if `item` is not listed.
  void Append(const Ref<Item>& item);
  void Remove(const Ref<Item>& item);
  void Clear();

 private:
  friend struct Codec<ChildList>;

  void StopCounting(const Entity& owner) const;
  void TurnRound() const;
  void DropLast();

  mutable std::vector<Ref<Item>> items_;  // Changed only behind the write barrier.
  mutable bool is_turned_ = false;        // Likewise.

  // These are the game thread's alone.
  mutable std::uint8_t left_from_front_ = 0;  // Since the last look. Not 0 while it is turned.
  mutable bool is_watched_ = false;           // Code that is built without NDEBUG has looked.
};

// For an object that has no list.
const std::vector<Ref<Item>>& NoChildren();

// The bytes of a std::vector<Ref<Item>>.
template <>
struct Codec<ChildList> {
  static void Write(GenericWriter& w, const ChildList& list) {
    const std::vector<Ref<Item>>& items = list.items_;
    Out(w).Varint(items.size());
    for (std::size_t i = 0; i < items.size(); ++i)
      w.Write(items[list.is_turned_ && i > 0 ? items.size() - i : i]);
  }
  static void Read(GenericReader& r, ChildList& list) {
    list.is_turned_ = false;
    list.left_from_front_ = 0;
    r.Read(list.items_);
  }
  static TypeShape Shape() { return ShapeOf<std::vector<Ref<Item>>>(); }
};

}  // namespace detail
}  // namespace shardkeep
