// The second adds a field with no Upgrade hook, and one with.
#pragma once

#include <shardkeep/server/shard.h>

#include <mutex>

#include "faults.h"

inline constexpr int kBuild = 2;

struct Merchant : shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Merchant, "Merchant");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Mobile::Serialize(w);
    const int version = w.Version(1);
    w.Write(gold);
    if (version >= 1) w.Write(title);
  }
  [[nodiscard]] std::int64_t Gold() const { return gold; }
  void Earn(std::int64_t amount) { gold += amount; }
  std::int64_t gold = 0;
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
