#pragma once

#include <shardkeep/world/item.h>

enum class Aura : std::uint8_t { kPlain, kDark };

// Renamed; one field is retired and another added.
class Staff : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Staff, "Staff", "Wand");

 public:
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    const int version = w.Version(1);
    w.Write(charges_);
    if (version < 1) w.Retired<bool>("cursed");
    if (version >= 1) w.Write(aura_);
  }

 private:
  void Upgrade(shardkeep::UpgradeContext& old) {
    if (old.Retired<bool>("cursed")) aura_ = Aura::kDark;
  }

  int charges_ = 20;
  Aura aura_ = Aura::kPlain;
};
