// A list whose copies share their elements, so that a copy costs nothing and a change costs about
// the same however long it is. The library keeps children, timers and props in these.
//
// It is a tree. A short list is one leaf. A node that two lists share is never changed: the one
// that needs to copies the path to it first. So any thread may read a copy while the game changes
// the original, and two copies are compared by their pointers alone.
#pragma once

#include <shardkeep/persist/generic_reader.h>
#include <shardkeep/persist/generic_writer.h>

#include <atomic>
#include <iterator>
#include <memory>
#include <span>
#include <vector>

namespace shardkeep::detail {

struct ListNode {
  ListNode() = default;
  ListNode(const ListNode& other) : count(other.count), height(other.height) {}

  std::uint32_t count = 0;                            // Of the elements in it, or below it.
  std::uint8_t height = 0;                            // 0 for a leaf.
  mutable std::atomic<std::uint32_t> saved_size = 0;  // In bytes; 0 until that has been asked.
};

using ListRoot = std::shared_ptr<const ListNode>;

template <class T>
struct ListLeaf : ListNode {
  std::vector<T> elements;
};

// The leaf that has that element. `index` becomes its place there.
const ListNode& LeafHolding(const ListNode& root, std::size_t& index);

struct ListField;

// Leaves a long list out of a record, if the writer takes loans: see WriteMode. Returns whether it
// did.
bool Lend(WriteMode& mode, std::size_t offset, const ListField& field, const ListRoot& root);

// The list that was left out where the reader stands, if any; and the one that it is to replace.
struct ReturnedList {
  ListRoot root;
  ListRoot replaced;
};
ReturnedList TakeBackLoan(const Lender& lender, const std::byte* position, const ListField& field);

// Each element has a `Key`, by which it is found. The members that are not defined here are in
// record/shared_list_changes.h, and are the game thread's.
template <class T, class Key>
class SharedList {
 public:
  // It ends with any change to its list.
  class Iterator {
   public:
    // NOLINTBEGIN(readability-identifier-naming): spelled as std::vector spells them.
    using iterator_category = std::forward_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    // NOLINTEND(readability-identifier-naming)

    Iterator() = default;
    explicit Iterator(const ListNode* root)
        : root_(root), left_(root != nullptr ? root->count : 0) {
      Refill();
    }

    const T& operator*() const { return *next_; }
    const T* operator->() const { return next_; }
    Iterator& operator++() {
      --left_;
      if (++next_ == end_of_leaf_) Refill();
      return *this;
    }
    Iterator operator++(int) {
      Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const { return left_ == other.left_; }

   private:
    void Refill() {
      if (left_ == 0) return;
      const std::span<const T> run = RunFrom(*root_, root_->count - left_);
      next_ = run.data();
      end_of_leaf_ = next_ + run.size();
    }

    const ListNode* root_ = nullptr;
    std::size_t left_ = 0;
    const T* next_ = nullptr;
    const T* end_of_leaf_ = nullptr;
  };

  // NOLINTBEGIN(readability-identifier-naming)
  [[nodiscard]] std::size_t size() const { return state_ != nullptr ? state_->count : 0; }
  [[nodiscard]] bool empty() const { return state_ == nullptr; }
  [[nodiscard]] Iterator begin() const { return Iterator(state_.get()); }
  [[nodiscard]] Iterator end() const { return {}; }
  const T& operator[](std::size_t index) const { return RunFrom(*state_, index).front(); }
  // NOLINTEND(readability-identifier-naming)

  [[nodiscard]] bool IsCopyOf(const SharedList& other) const { return state_ == other.state_; }

  // Null if there is none. It is good until the list changes.
  [[nodiscard]] const T* Find(Key key) const;
  [[nodiscard]] T* Edit(Key key);  // The same. Its key must stay as it is.
  void Append(T element);
  void Remove(Key key);  // If it is there.
  void Assign(std::vector<T> elements);

  // For the list that is an entity's own `field`. Each returns whether it has dealt with the list,
  // which is otherwise to be written or read as usual.
  bool LendTo(GenericWriter& w, const ListField& field) const {
    WriterState& state = Access::State(w);
    return state.mode != nullptr && state.depth == 1 &&
           Lend(*state.mode, state.out.Size(), field, state_);
  }
  bool TakeBackFrom(GenericReader& r, const ListField& field) {
    const ReaderState& state = Access::State(r);
    return state.lender != nullptr &&
           TakeBack(TakeBackLoan(*state.lender, state.in.Position(), field));
  }

 private:
  friend struct Access;

  static std::span<const T> RunFrom(const ListNode& root, std::size_t index) {
    const ListNode& leaf = root.height == 0 ? root : LeafHolding(root, index);
    return std::span(static_cast<const ListLeaf<T>&>(leaf).elements).subspan(index);
  }

  bool TakeBack(ReturnedList returned);

  ListRoot state_;  // The root. Null while it is empty.
};

}  // namespace shardkeep::detail
