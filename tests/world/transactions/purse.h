#pragma once

#include <shardkeep/persist/database.h>

#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {

struct Purse : Entity {
  SHARDKEEP_PERSISTENT(Purse, "Purse");
  static constexpr EntityKind kKind = EntityKind::kItem;

  explicit Purse(std::int64_t its_gold = 0) : gold(its_gold) {}
  void Serialize(GenericWriter& w) const override {
    w.Flag(RefuseIfCursed());
    w.Write(gold);
    w.Write(note);
  }
  [[nodiscard]] bool RefuseIfCursed() const {
    if (note == "cursed") throw Error("it is cursed");
    return false;
  }

  std::int64_t gold;
  std::string note;
};

inline OpenOptions OnDisk(SimulatedDisk& disk) {
  return {.directory = "data", .file_system = &disk};
}

// Runs `body` in a transaction that then fails.
template <class Body>
void DoAndUndo(Database& world, const Body& body) {
  CHECK_ERROR(world.Transact({},
                             [&] {
                               body();
                               throw Error("never mind");
                             }),
              "never mind");
}

}  // namespace shardkeep::test
