#pragma once

#include <shardkeep/persist/detail/shared_list.h>
#include <shardkeep/persist/persist.h>

#include <iterator>

namespace shardkeep {

class Item;

// What an item or a mobile holds, in the order that it came: the result of Children().
//
// A reference to it stays up to date, and a copy of it stays as it was. A loop over it may move or
// delete anything. That loop visits each child once, and passes over any that has left before its
// turn, or has come since it began.
class ChildList {
 public:
  class Iterator;

  // NOLINTBEGIN(readability-identifier-naming): spelled as std::vector spells them.
  using value_type = Ref<Item>;
  [[nodiscard]] std::size_t size() const { return ids_.size(); }
  [[nodiscard]] bool empty() const { return ids_.empty(); }
  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] Iterator end() const;

  // These four throw if there is no such child.
  [[nodiscard]] Ref<Item> at(std::size_t index) const {
    if (index >= size()) ThrowNoSuchChild(index);
    return RefOf(ids_[index]);
  }
  [[nodiscard]] Ref<Item> front() const { return at(0); }
  [[nodiscard]] Ref<Item> back() const { return at(empty() ? 0 : size() - 1); }
  Ref<Item> operator[](std::size_t index) const { return at(index); }
  // NOLINTEND(readability-identifier-naming)

  bool operator==(const std::vector<Ref<Item>>& items) const;

  // A vector can be made from it. A reference to a vector cannot, since it would look up to date
  // and be a copy: write `const auto&`.
  template <std::same_as<std::vector<Ref<Item>>> Vector>
  operator Vector() const {
    return ToVector();
  }
  template <std::same_as<const std::vector<Ref<Item>>> Vector>
  operator Vector&() const = delete;

  [[nodiscard]] std::vector<Ref<Item>> ToVector() const;

  // These are the World's, for a holder that is being edited. Remove does nothing if `item` is not
  // listed. They take about the same time however long the list is.
  void Append(const Ref<Item>& item);
  void Remove(const Ref<Item>& item);

 private:
  friend struct detail::TypeCodec<ChildList>;

  using Ids = detail::SharedList<ObjectId, ObjectId>;

  [[nodiscard]] Ref<Item> RefOf(ObjectId id) const {
    Ref<Item> item;
    detail::Access::State(item) = {id, table_};
    return item;
  }
  [[nodiscard]] bool IsListOfHolderOf(const Ref<Item>& item) const;
  [[noreturn]] void ThrowNoSuchChild(std::size_t index) const;

  Ids ids_;
  detail::ReferenceTable* table_ = nullptr;
};

class ChildList::Iterator {
 public:
  // NOLINTBEGIN(readability-identifier-naming)
  using iterator_category = std::forward_iterator_tag;
  using value_type = Ref<Item>;
  using difference_type = std::ptrdiff_t;
  // NOLINTEND(readability-identifier-naming)

  Iterator() = default;

  // Const, so that `auto&` can take it.
  const Ref<Item> operator*() const { return current_; }  // NOLINT(readability-const-return-type)
  const Ref<Item>* operator->() const { return &current_; }

  Iterator& operator++() {
    ++next_;
    while (!IsAtEnd() && !IsStillListed()) ++next_;
    current_ = IsAtEnd() ? nullptr : as_begun_.RefOf(*next_);
    return *this;
  }
  Iterator operator++(int) {
    Iterator before = *this;
    ++*this;
    return before;
  }

  bool operator==(const Iterator& other) const { return next_ == other.next_; }

 private:
  friend class ChildList;

  explicit Iterator(const ChildList& list)
      : list_(&list),
        as_begun_(list),
        next_(as_begun_.ids_.begin()),
        current_(list.empty() ? nullptr : list.front()) {}

  [[nodiscard]] bool IsAtEnd() const { return next_ == as_begun_.ids_.end(); }
  [[nodiscard]] bool IsStillListed() const {
    return list_->ids_.IsCopyOf(as_begun_.ids_) || list_->IsListOfHolderOf(as_begun_.RefOf(*next_));
  }

  const ChildList* list_ = nullptr;
  ChildList as_begun_;
  Ids::Iterator next_;  // In that.
  Ref<Item> current_;
};

inline ChildList::Iterator ChildList::begin() const { return Iterator(*this); }
// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
inline ChildList::Iterator ChildList::end() const { return {}; }

namespace detail {

// For an object that has no list.
const ChildList& NoChildren();

// The bytes of a std::vector<Ref<Item>>.
template <>
struct TypeCodec<ChildList> {
  static void Write(GenericWriter& w, const ChildList& list) {
    Out(w).Varint(list.size());
    for (const ObjectId id : list.ids_) w.Write(list.RefOf(id));
  }
  static void Read(GenericReader& r, ChildList& list);
  static TypeShape Shape() { return ShapeOf<std::vector<Ref<Item>>>(); }

  // For an entity's own list, which may be lent.
  static const ListField kField;
  static void WriteOrLend(GenericWriter& w, const ChildList& list) {
    if (!list.ids_.LendTo(w, kField)) Write(w, list);
  }
  static void ReadOrTakeBack(GenericReader& r, ChildList& list);
};

}  // namespace detail
}  // namespace shardkeep
