// The members of SharedList that search and change it. Include this where those are used.
#pragma once

#include <algorithm>
#include <optional>

#include "base/invariant.h"
#include "record/list_tree.h"

namespace shardkeep::detail {

// For each type of element, these static functions:
//
//   Key KeyOf(const T&);
//   std::size_t Hash(Key);
//   void Write(GenericWriter&, const T&);
//   bool AreSame(const T&, const T&);  // Whether they would write the same bytes.
template <class T>
struct ListElement;

// Another thread may have just let go of it. Taking a reference and dropping it again is what
// orders that thread's reads before our writes, which use_count alone would not.
template <class T>
bool IsShared(const std::shared_ptr<T>& pointer) {
  if (pointer.use_count() > 1) return true;
  static_cast<void>(std::shared_ptr<T>(pointer));
  return false;
}

template <class T>
constexpr ListField FieldOfList(SavedField saved) noexcept {
  const auto write = [](GenericWriter& w, LeafRun run) {
    for (std::uint32_t i = run.first; i < run.first + run.count; ++i)
      ListElement<T>::Write(w, static_cast<const ListLeaf<T>*>(run.leaf)->elements[i]);
  };
  const auto drop_common_ends = [](LeafRun& one, LeafRun& other) {
    const auto at = [](const LeafRun& run, std::uint32_t index) -> const T& {
      return static_cast<const ListLeaf<T>*>(run.leaf)->elements[run.first + index];
    };
    constexpr auto kSame = ListElement<T>::AreSame;
    for (; one.count > 0 && other.count > 0 && kSame(at(one, 0), at(other, 0));
         --one.count, --other.count) {
      ++one.first;
      ++other.first;
    }
    while (one.count > 0 && other.count > 0 &&
           kSame(at(one, one.count - 1), at(other, other.count - 1))) {
      --one.count;
      --other.count;
    }
  };
  return {saved, write, drop_common_ends};
}

template <class T, class Key>
class ListEditor {
 public:
  struct Place {
    LeafNumber leaf;
    std::size_t offset;
    const T* element;
  };

  // The oldest and the newest are what usually leave, so a list that loses only those needs no
  // index.
  static std::optional<Place> Locate(const ListNode& root, Key key) {
    constexpr std::size_t kMostSearched = 8 * kLeafElements;
    if (root.height == 0) return FindIn(root, 0, key);

    std::unique_ptr<ListIndex>& index = AsBranch(root).index;
    std::optional<Place> found;
    if (index == nullptr) {
      for (const LeafNumber end : {LeafAtEnd(root, End::kFront), LeafAtEnd(root, End::kBack)}) {
        found = FindIn(LeafNumbered(root, end), end, key);
        if (found) return found;
      }
      if (root.count <= kMostSearched) {
        ForEachLeaf(root, [&](LeafNumber number, const ListNode& leaf) {
          if (!found) found = FindIn(leaf, number, key);
        });
        return found;
      }
      index = IndexOf(root);
    }
    for (auto [next, end] = index->equal_range(ListElement<T>::Hash(key)); next != end && !found;
         ++next)
      found = FindIn(LeafNumbered(root, next->second), next->second, key);
    return found;
  }

  static void Append(ListRoot& root, T element) {
    LeafNumber number = root != nullptr ? LeafAtEnd(*root, End::kBack) : 0;
    if (root != nullptr && LeafNumbered(*root, number).count == kLeafElements) ++number;
    if (root != nullptr && number >> kBranchBits * root->height != 0) Grow(root);

    const std::size_t hash = IndexIn(root) != nullptr ? HashOf(element) : 0;
    Change(root, root != nullptr ? root->height : 0, number,
           [&](std::vector<T>& elements) { elements.push_back(std::move(element)); });
    if (ListIndex* const index = IndexIn(root)) index->emplace(hash, number);
  }

  static T& Edit(ListRoot& root, const Place& place) {
    T* element = nullptr;
    Change(root, root->height, place.leaf,
           [&](std::vector<T>& elements) { element = &elements[place.offset]; });
    return *element;
  }

  static void Remove(ListRoot& root, const Place& place) {
    if (ListIndex* const index = IndexIn(root)) Forget(*index, *place.element, place.leaf);
    Change(root, root->height, place.leaf, [&](std::vector<T>& elements) {
      elements.erase(elements.begin() + static_cast<std::ptrdiff_t>(place.offset));
    });
    if (root == nullptr || root->height == 0 || root->count > kLeafElements / 2) return;

    using Iterator = typename SharedList<T, Key>::Iterator;
    root = LeafOf({Iterator(root.get()), Iterator()});
  }

  static ListRoot TreeOf(std::vector<T> elements) {
    if (elements.empty()) return nullptr;
    if (elements.size() <= kLeafElements) return LeafOf(std::move(elements));

    std::vector<ListRoot> level;
    for (std::span<T> rest = elements; !rest.empty();) {
      const std::span<T> run = rest.first(std::min(rest.size(), kLeafElements));
      level.push_back(LeafOf({std::move_iterator(run.begin()), std::move_iterator(run.end())}));
      rest = rest.subspan(run.size());
    }
    while (level.size() > 1) {
      std::vector<ListRoot> above;
      for (std::size_t first = 0; first < level.size(); first += kBranches)
        above.push_back(
            BranchOf(std::span(level).subspan(first, std::min(kBranches, level.size() - first))));
      level = std::move(above);
    }
    return level.front();
  }

  // The index follows an undo at the cost of what that changes.
  static void PassIndex(const ListRoot& from, const ListNode& to) {
    if (IndexIn(from) == nullptr || from.get() == &to || to.height == 0) return;
    std::unique_ptr<ListIndex> index = std::move(AsBranch(*from).index);
    CompareLists(
        from.get(), &to, [](const ListNode& /*shared*/, std::uint32_t /*count*/) {},
        [&](LeafNumber number, const ListNode* was, const ListNode* is) {
          for (const T& element : ElementsOf(was)) Forget(*index, element, number);
          for (const T& element : ElementsOf(is)) index->emplace(HashOf(element), number);
        });
    AsBranch(to).index = std::move(index);
  }

 private:
  enum class End : bool { kFront, kBack };

  static std::size_t HashOf(const T& element) {
    return ListElement<T>::Hash(ListElement<T>::KeyOf(element));
  }

  static std::span<const T> ElementsOf(const ListNode* leaf) {
    if (leaf == nullptr) return {};
    return static_cast<const ListLeaf<T>*>(leaf)->elements;
  }

  static ListRoot LeafOf(std::vector<T> elements) {
    const auto leaf = std::make_shared<ListLeaf<T>>();
    leaf->count = static_cast<std::uint32_t>(elements.size());
    leaf->elements = std::move(elements);
    return leaf;
  }

  static ListRoot BranchOf(std::span<const ListRoot> below) {
    const auto branch = std::make_shared<ListBranch>();
    branch->height = static_cast<std::uint8_t>(below.front()->height + 1);
    for (std::size_t i = 0; i < below.size(); ++i) {
      branch->below[i] = below[i];
      branch->counts[i] = below[i]->count;
      branch->count += below[i]->count;
    }
    return branch;
  }

  static void Grow(ListRoot& root) {
    ListRoot above = BranchOf({&root, 1});
    if (root->height > 0) AsBranch(*above).index = std::move(AsBranch(*root).index);
    root = std::move(above);
  }

  static LeafNumber LeafAtEnd(const ListNode& root, End end) {
    LeafNumber number = 0;
    for (const ListNode* node = &root; node->height > 0;) {
      const auto& below = AsBranch(*node).below;
      std::size_t branch = end == End::kFront ? 0 : kBranches - 1;
      while (below[branch] == nullptr) branch = end == End::kFront ? branch + 1 : branch - 1;
      number = number * kBranches + branch;
      node = below[branch].get();
    }
    return number;
  }

  static const ListNode& LeafNumbered(const ListNode& root, LeafNumber number) {
    const ListNode* node = &root;
    while (node->height > 0) {
      node = AsBranch(*node).below[BranchTo(number, node->height)].get();
      SHARDKEEP_CHECK(node != nullptr, "a list's index names only leaves that it has");
    }
    return *node;
  }

  static std::optional<Place> FindIn(const ListNode& leaf, LeafNumber number, Key key) {
    const std::span<const T> elements = ElementsOf(&leaf);
    for (std::size_t offset = 0; offset < elements.size(); ++offset) {
      if (ListElement<T>::KeyOf(elements[offset]) == key)
        return Place{number, offset, &elements[offset]};
    }
    return std::nullopt;
  }

  static ListIndex* IndexIn(const ListRoot& root) {
    return root != nullptr && root->height > 0 ? AsBranch(*root).index.get() : nullptr;
  }

  static std::unique_ptr<ListIndex> IndexOf(const ListNode& root) {
    auto index = std::make_unique<ListIndex>(root.count);
    ForEachLeaf(root, [&](LeafNumber number, const ListNode& leaf) {
      for (const T& element : ElementsOf(&leaf)) index->emplace(HashOf(element), number);
    });
    return index;
  }

  static void Forget(ListIndex& index, const T& element, LeafNumber leaf) {
    const auto [first, end] = index.equal_range(HashOf(element));
    const auto entry =
        std::find_if(first, end, [&](const auto& one) { return one.second == leaf; });
    SHARDKEEP_CHECK(entry != end, "a list's index has each of its elements");
    index.erase(entry);
  }

  // Makes `node` one that no other list has, and that exists.
  template <class Node>
  static Node& Own(ListRoot& node) {
    if (node == nullptr) {
      node = std::make_shared<Node>();
    } else if (IsShared(node)) {
      const auto& shared = static_cast<const Node&>(*node);
      auto own = std::make_shared<Node>(shared);
      if constexpr (std::is_same_v<Node, ListBranch>) own->index = std::move(shared.index);
      node = std::move(own);
    }
    node->saved_size.store(0, std::memory_order_relaxed);
    return const_cast<Node&>(static_cast<const Node&>(*node));
  }

  // Has `change` work on the elements of one leaf below `node`. Returns how many it added.
  template <class ChangeElements>
  static std::int64_t Change(ListRoot& node, unsigned height, LeafNumber leaf,
                             const ChangeElements& change) {
    std::int64_t added = 0;
    ListNode* own = nullptr;
    if (height == 0) {
      auto& own_leaf = Own<ListLeaf<T>>(node);
      change(own_leaf.elements);
      added = std::ssize(own_leaf.elements) - own_leaf.count;
      own = &own_leaf;
    } else {
      auto& branch = Own<ListBranch>(node);
      branch.height = static_cast<std::uint8_t>(height);
      const std::size_t way = BranchTo(leaf, height);
      added = Change(branch.below[way], height - 1, leaf, change);
      branch.counts[way] = static_cast<std::uint32_t>(branch.counts[way] + added);
      own = &branch;
    }
    own->count = static_cast<std::uint32_t>(own->count + added);
    if (own->count == 0) node = nullptr;
    return added;
  }
};

template <class T, class Key>
const T* SharedList<T, Key>::Find(Key key) const {
  const auto place = empty() ? std::nullopt : ListEditor<T, Key>::Locate(*state_, key);
  return place ? place->element : nullptr;
}

template <class T, class Key>
T* SharedList<T, Key>::Edit(Key key) {
  const auto place = empty() ? std::nullopt : ListEditor<T, Key>::Locate(*state_, key);
  return place ? &ListEditor<T, Key>::Edit(state_, *place) : nullptr;
}

template <class T, class Key>
void SharedList<T, Key>::Append(T element) {
  ListEditor<T, Key>::Append(state_, std::move(element));
}

template <class T, class Key>
void SharedList<T, Key>::Remove(Key key) {
  const auto place = empty() ? std::nullopt : ListEditor<T, Key>::Locate(*state_, key);
  if (place) ListEditor<T, Key>::Remove(state_, *place);
}

template <class T, class Key>
void SharedList<T, Key>::Assign(std::vector<T> elements) {
  state_ = ListEditor<T, Key>::TreeOf(std::move(elements));
}

template <class T, class Key>
bool SharedList<T, Key>::TakeBack(ReturnedList returned) {
  if (returned.root == nullptr) return false;
  ListEditor<T, Key>::PassIndex(returned.replaced, *returned.root);
  state_ = std::move(returned.root);
  return true;
}

}  // namespace shardkeep::detail
