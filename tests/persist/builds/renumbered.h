#pragma once

#include "persist/builds/swapped.h"

namespace shardkeep::test {

namespace worse {
struct Renumbered : Root {
  SHARDKEEP_PERSISTENT(Renumbered, "Wand");
  void Serialize(GenericWriter& w) const override {
    Root::Serialize(w);
    w.Write(charges);
    w.Write(stones);
    w.Write(aura);
  }
  int charges = 0;
  int stones = 0;
  bad::Aura aura{};
};
}  // namespace worse

}  // namespace shardkeep::test
