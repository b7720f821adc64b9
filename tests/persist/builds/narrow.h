#pragma once

#include <shardkeep/persist/persist.h>

// A class whose numbers a later build widens.
namespace shardkeep::test {

namespace narrow {

struct Vault : Entity {
  SHARDKEEP_PERSISTENT(Vault, "Vault");
  void Serialize(GenericWriter& w) const override {
    w.Write(gold);
    w.Write(rate);
    w.Write(term);
    w.Write(debts);
  }
  std::int32_t gold = 0;
  float rate = 0;
  std::chrono::seconds term{};
  std::map<std::string, std::optional<std::int8_t>> debts;
};

}  // namespace narrow

}  // namespace shardkeep::test
