#pragma once

#include <shardkeep/world/item.h>

struct Wand : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Wand, "Wand");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    const int version = w.Version(1);
    w.Write(charges);
    if (version >= 1) w.Write(uses);
  }
  void Upgrade(shardkeep::UpgradeContext& /*old*/) { uses = 20 - charges; }
  int charges = 20;
  int uses = 0;
};
