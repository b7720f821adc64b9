#pragma once

#include "persist/builds/first.h"

namespace shardkeep::test {

// Mistakes: two fields swapped, a base's field retyped, and an enum renumbered.
namespace bad {
enum class Aura : std::uint8_t { kPlain, kBright, kDark };
struct Tool : Root {
  SHARDKEEP_PERSISTENT(Tool, "Tool");
  void Serialize(GenericWriter& w) const override {
    Root::Serialize(w);
    w.WriteUnless(uses, 10);
  }
  int uses = 10;
};
struct Swapped : Tool {
  SHARDKEEP_PERSISTENT(Swapped, "Wand");
  void Serialize(GenericWriter& w) const override {
    Tool::Serialize(w);
    w.Write(stones);
    w.Write(charges);
  }
  int charges = 0;
  int stones = 0;
};
}  // namespace bad

}  // namespace shardkeep::test
