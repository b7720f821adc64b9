// The first build of the market.
#pragma once

#include <shardkeep/server/shard.h>

inline constexpr int kBuild = 1;

struct Merchant : shardkeep::Mobile {
  SHARDKEEP_PERSISTENT(Merchant, "Merchant");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Mobile::Serialize(w);
    w.Write(gold);
  }
  [[nodiscard]] std::int64_t Gold() const { return gold; }
  void Earn(std::int64_t amount) { gold += amount; }
  std::int64_t gold = 0;
};

struct Books : shardkeep::Item {
  SHARDKEEP_PERSISTENT(Books, "Books");
  void Serialize(shardkeep::GenericWriter& w) const override {
    Item::Serialize(w);
    w.Write(trades);
  }
  int trades = 0;
};
