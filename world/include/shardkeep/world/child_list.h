#pragma once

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
  [[nodiscard]] std::size_t size() const { return end_ - first_; }
  [[nodiscard]] bool empty() const { return end_ == first_; }
  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] Iterator end() const;

  // These four throw if there is no such child.
  [[nodiscard]] Ref<Item> at(std::size_t index) const {
    if (index >= size()) ThrowNoSuchChild(index);
    return Stored(first_ + index);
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
  // listed. At either end they take constant time.
  void Append(const Ref<Item>& item);
  void Remove(const Ref<Item>& item);

 private:
  friend struct detail::TypeCodec<ChildList>;

  // A list is a window on a buffer, which its copies share. No ID that another window may show is
  // ever overwritten: a list that needs to do that takes a buffer of its own first.
  struct Buffer {
    detail::ReferenceTable* table = nullptr;
    std::vector<ObjectId> ids;
  };

  [[nodiscard]] Ref<Item> Stored(std::size_t position) const {
    Ref<Item> item;
    detail::Access::State(item) = {buffer_->ids[position], buffer_->table};
    return item;
  }
  [[nodiscard]] bool IsListOfHolderOf(const Ref<Item>& item) const;
  [[noreturn]] void ThrowNoSuchChild(std::size_t index) const;
  void TakeOwnBuffer();

  std::shared_ptr<Buffer> buffer_;  // Null while it is empty.
  std::uint32_t first_ = 0;
  std::uint32_t end_ = 0;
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
    ++rest_.first_;
    while (!rest_.empty() && !IsStillListed()) ++rest_.first_;
    current_ = rest_.empty() ? nullptr : rest_.front();
    return *this;
  }
  Iterator operator++(int) {
    Iterator before = *this;
    ++*this;
    return before;
  }

  bool operator==(const Iterator& other) const { return rest_.size() == other.rest_.size(); }

 private:
  friend class ChildList;

  explicit Iterator(const ChildList& list)
      : list_(&list), rest_(list), current_(list.empty() ? nullptr : list.front()) {}

  [[nodiscard]] bool IsStillListed() const {
    const bool is_in_window = list_->buffer_ == rest_.buffer_ && list_->first_ <= rest_.first_ &&
                              rest_.first_ < list_->end_;
    return is_in_window || list_->IsListOfHolderOf(rest_.front());
  }

  const ChildList* list_ = nullptr;
  ChildList rest_;  // As it was when the loop began, from the current child on.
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
    for (std::size_t i = list.first_; i < list.end_; ++i) w.Write(list.Stored(i));
  }
  static void Read(GenericReader& r, ChildList& list);
  static TypeShape Shape() { return ShapeOf<std::vector<Ref<Item>>>(); }

  // For an entity's own list, of which a copy for an undo may borrow the buffer.
  static void WriteOrLend(GenericWriter& w, const ChildList& list) {
    WriteMode* const mode = Access::State(w).mode;
    if (mode == nullptr || !mode->borrows) return Write(w, list);
    mode->loan = list.buffer_;
    Out(w).Fixed(reinterpret_cast<std::uintptr_t>(list.buffer_.get()));  // To be compared.
    Out(w).Fixed(list.first_);
    Out(w).Fixed(list.end_);
  }
  static void ReadOrTakeBack(GenericReader& r, ChildList& list);
};

}  // namespace detail
}  // namespace shardkeep
