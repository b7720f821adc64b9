#pragma once

#include <shardkeep/world/item.h>

// It may hold gold, as a letter does. This build has widened that.
struct Relic : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Relic, "Relic");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    const int version = w.Version(1);
    if (version < 1) w.Retired<std::int32_t>("gold");
    if (version >= 1) w.Write(gold);
  }
  void Upgrade(shardkeep::UpgradeContext& old) { gold = old.Retired<std::int32_t>("gold"); }
  std::int64_t gold = 0;
};
