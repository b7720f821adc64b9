#pragma once

#include <shardkeep/world/item.h>

struct Wand : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Wand, "Wand");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(charges);
  }
  int charges = 20;
};
