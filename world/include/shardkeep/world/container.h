#pragma once

#include <shardkeep/world/item.h>

namespace shardkeep {

// An item that holds others.
class Container : public Item {
  SHARDKEEP_PERSISTENT(Container, "Container");

 public:
  [[nodiscard]] bool CanHold(const Item& /*item*/) const override { return true; }
};

}  // namespace shardkeep
