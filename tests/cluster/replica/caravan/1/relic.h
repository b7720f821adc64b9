#pragma once

#include <shardkeep/world/item.h>

// It may hold gold, as a letter does.
struct Relic : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Relic, "Relic");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(gold);
  }
  std::int32_t gold = 0;
};
