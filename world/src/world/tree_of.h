#pragma once

#include <shardkeep/world/item.h>

namespace shardkeep::detail {

// `root` and all that it holds, each after its holder. It stops soon after it has `most`.
inline std::vector<Ref<WorldObject>> TreeOf(Ref<WorldObject> root, std::size_t most = SIZE_MAX) {
  std::vector<Ref<WorldObject>> tree = {root};
  for (std::size_t i = 0; i < tree.size() && tree.size() < most; ++i) {
    for (const Ref<Item>& child : tree[i]->Children()) {
      if (child) tree.emplace_back(child);
    }
  }
  return tree;
}

}  // namespace shardkeep::detail
