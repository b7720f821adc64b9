#pragma once

#include "persist/builds/first.h"

namespace shardkeep::test {

// Renamed, with one base removed and another inserted, and with fields renamed, retyped and added.
namespace v2 {
struct Magic : Root {
  SHARDKEEP_PERSISTENT(Magic, "Magic");
  void Serialize(GenericWriter& w) const override {
    Root::Serialize(w);
    w.Write(school);
  }
  int school = 3;
};
struct Staff : Magic {
  SHARDKEEP_PERSISTENT(Staff, "Staff", "Wand");
  void Serialize(GenericWriter& w) const override {
    Magic::Serialize(w);
    const int version = w.Version(2);
    w.RetiredBase("Tool");
    w.Write(power, "charges");
    if (version < 1) w.Retired<int>("stones");
    w.Write(aura);
    w.Write(rune);
    if (version < 2) {
      for ([[maybe_unused]] const int mark : w.RetiredEach("marks")) w.Retired<int>("x");
    } else {
      w.Write(grams);
      w.Write(added);
    }
  }
  void Upgrade(UpgradeContext& old) {
    grams = old.Retired<int>("stones") * old.Service<Rates>().grams_per_stone;
    power += old.Retired<int>("Tool.uses") + old.RetiredEach<int>("x").back();
  }
  int power = 0;
  double grams = 0;
  v0::Aura aura{};
  Owned<Rune> rune;
  int added = 77;
};
}  // namespace v2

}  // namespace shardkeep::test
