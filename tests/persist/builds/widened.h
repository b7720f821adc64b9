#pragma once

#include <shardkeep/persist/persist.h>

// The later build of narrow.h.
namespace shardkeep::test {

namespace wide {

struct Vault : Entity {
  SHARDKEEP_PERSISTENT(Vault, "Vault");
  void Serialize(GenericWriter& w) const override {
    w.Version(1);
    w.WriteUnless(gold, 7);
    w.Write(rate);
    w.Write(term);
    w.Write(debts);
  }
  std::int64_t gold = 7;
  double rate = 0;
  std::chrono::milliseconds term{};
  std::map<std::string, std::optional<std::int64_t>> debts;
};

}  // namespace wide
}  // namespace shardkeep::test
