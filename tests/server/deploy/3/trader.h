// The third keeps gold as copper, so an upgrade that is missed or repeated shows in the total.
#pragma once

#include <shardkeep/server/shard.h>

#include <mutex>

#include "faults.h"

inline constexpr int kBuild = 3;

struct Merchant : shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Merchant, "Merchant");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Mobile::Serialize(w);
    const int version = w.Version(2);
    if (version < 2) w.Retired<std::int64_t>("gold");
    if (version >= 1) w.Write(title);
    if (version >= 2) w.Write(copper);
  }
  void Upgrade(shardkeep::UpgradeContext& old) { copper = 100 * old.Retired<std::int64_t>("gold"); }
  [[nodiscard]] std::int64_t Gold() const { return copper / 100; }
  void Earn(std::int64_t amount) { copper += 100 * amount; }
  std::int64_t copper = 0;
  std::string title = "novice";
};

struct Books : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Books, "Books");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    const int version = w.Version(1);
    w.Write(trades);
    if (version >= 1) w.Write(trades_at_upgrade);
  }
  void Upgrade(shardkeep::UpgradeContext& /*old*/) {
    static std::once_flag first;
    std::call_once(first, [] { StepInHook("Upgrade"); });
    trades_at_upgrade = trades;
  }
  int trades = 0;
  int trades_at_upgrade = -1;
};
