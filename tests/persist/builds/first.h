#pragma once

#include <shardkeep/persist/persist.h>

namespace shardkeep::test {

struct Root : Entity {
  SHARDKEEP_PERSISTENT(Root, "Root");
  void Serialize(GenericWriter& w) const override { w.Write(lit); }
  bool lit = false;
};

struct Rune {
  SHARDKEEP_PERSISTENT(Rune, "Rune");
  virtual ~Rune() = default;
};

struct Rates {
  int grams_per_stone = 0;
};

namespace v0 {
enum class Aura : std::uint8_t { kPlain, kDark };
struct FireRune : Rune {
  SHARDKEEP_PERSISTENT(FireRune, "FireRune");
  void Serialize(GenericWriter& w) const { w.Write(heat); }
  int heat = 0;
};
struct Tool : Root {
  SHARDKEEP_PERSISTENT(Tool, "Tool");
  void Serialize(GenericWriter& w) const override {
    Root::Serialize(w);
    w.WriteUnless(uses, 9);
  }
  int uses = 9;
};
struct Wand : Tool {
  SHARDKEEP_PERSISTENT(Wand, "Wand");
  void Serialize(GenericWriter& w) const override {
    Tool::Serialize(w);
    w.Write(charges);
    w.Write(stones);
    w.Write(aura);
    w.Write(rune);
    for (const auto& mark : w.Each(marks)) w.Write(mark.x);
  }
  int charges = 0;
  int stones = 0;
  Aura aura = Aura::kPlain;
  Owned<Rune> rune;
  std::vector<Point2D> marks;
};
}  // namespace v0

}  // namespace shardkeep::test
