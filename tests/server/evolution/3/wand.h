#pragma once

#include <shardkeep/world/item.h>

enum class Aura : std::uint8_t { kPlain, kDark };

// Its charges are retyped.
class Staff : public shardkeep::Item {
  SHARDKEEP_PERSISTENT(Staff, "Staff", "Wand");

 public:
  void Serialize(shardkeep::GenericWriter& w) const override;

 private:
  void Upgrade(shardkeep::UpgradeContext& old) {
    charges_ = old.Retired<int>("charges") + 0.5;
    if (old.Retired<bool>("cursed")) aura_ = Aura::kDark;
  }

  double charges_ = 20;
  Aura aura_ = Aura::kPlain;
};
