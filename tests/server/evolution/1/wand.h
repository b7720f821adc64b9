#pragma once

#include <shardkeep/world/container.h>

class Wand : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Wand, "Wand");

 public:
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(charges_);
    w.Write(cursed_);
  }

 private:
  int charges_ = 20;
  bool cursed_ = false;
};
