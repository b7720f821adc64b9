// The tree of a SharedList, as far as it does not depend on the type of its elements.
//
// Leaves have numbers, which rise along the list, and a leaf's number in octal is its path from the
// root. Elements come only at the end, and nothing is ever rebalanced. So a leaf keeps its number
// and its path for life, and two versions of a list can be compared branch by branch. These hold:
//
//   - No node is empty. Where one would be, there is a null.
//   - A list of at most kLeafElements / 2 is one leaf, whose number is 0.
#pragma once

#include <shardkeep/persist/detail/shared_list.h>

#include <array>
#include <unordered_map>

#include "record/layout.h"

namespace shardkeep::detail {

inline constexpr std::size_t kLeafElements = 32;
inline constexpr unsigned kBranchBits = 3;
inline constexpr std::size_t kBranches = std::size_t{1} << kBranchBits;

using LeafNumber = std::uint64_t;

// For each element of a list, the hash of its key and the number of its leaf.
using ListIndex = std::unordered_multimap<std::size_t, LeafNumber>;

struct ListBranch : ListNode {
  ListBranch() = default;
  ListBranch(const ListBranch& other) : ListNode(other), below(other.below), counts(other.counts) {}

  std::array<ListRoot, kBranches> below;
  std::array<std::uint32_t, kBranches>
      counts{};  // Theirs, which it would cost a cache miss each to ask.

  // Only in a root, once a search has needed it. It passes from each version to the next, and only
  // the game thread looks at it.
  mutable std::unique_ptr<ListIndex> index;
};

// Some of a leaf's elements. With none, the leaf may be null.
struct LeafRun {
  static LeafRun Of(const ListNode* leaf) { return {leaf, 0, leaf != nullptr ? leaf->count : 0}; }

  const ListNode* leaf = nullptr;
  std::uint32_t first = 0;
  std::uint32_t count = 0;
};

// A saved field that is such a list, with what it takes to handle its elements. Those must write no
// bits and no sub-objects.
struct ListField {
  SavedField saved;
  void (*write)(GenericWriter&, LeafRun);
  void (*drop_common_ends)(LeafRun&, LeafRun&);
};

inline const ListBranch& AsBranch(const ListNode& node) {
  return static_cast<const ListBranch&>(node);
}

// Which branch of a node of that height leads to that leaf.
inline std::size_t BranchTo(LeafNumber leaf, unsigned height) {
  return leaf >> kBranchBits * (height - 1) & (kBranches - 1);
}

// Goes through two versions of a list in order. It calls `same(node, count)` for what they share,
// and `differ(number, leaf, leaf)` for each other leaf. Either list, and either leaf, may be null.
template <class Same, class Differ>
void CompareLists(const ListNode* one, const ListNode* other, const Same& same,
                  const Differ& differ, LeafNumber path = 0) {
  if (one == other) {
    if (one != nullptr) same(*one, one->count);
    return;
  }
  const unsigned height =
      std::max<unsigned>(one != nullptr ? one->height : 0, other != nullptr ? other->height : 0);
  if (height == 0) return differ(path, one, other);

  // A tree grows by becoming the first branch of a new root.
  const auto below = [&](const ListNode* node, std::size_t branch) -> const ListNode* {
    if (node != nullptr && node->height == height) return AsBranch(*node).below[branch].get();
    return branch == 0 ? node : nullptr;
  };
  const ListNode* const highest = one != nullptr && one->height == height ? one : other;
  for (std::size_t branch = 0; branch < kBranches; ++branch) {
    const ListNode* const of_one = below(one, branch);
    const ListNode* const of_other = below(other, branch);
    if (of_one != of_other) {
      CompareLists(of_one, of_other, same, differ, path * kBranches + branch);
    } else if (of_one != nullptr) {
      same(*of_one, AsBranch(*highest).counts[branch]);
    }
  }
}

// Calls `visit(number, leaf)` in order.
template <class Visit>
void ForEachLeaf(const ListNode& root, const Visit& visit) {
  CompareLists(
      &root, nullptr, [](const ListNode& /*shared*/, std::uint32_t /*count*/) {},
      [&](LeafNumber number, const ListNode* leaf, const ListNode* /*none*/) {
        visit(number, *leaf);
      });
}

}  // namespace shardkeep::detail
