#pragma once

#include "persist/builds/first.h"

namespace shardkeep::test {

// A later version that an older build can be rolled back from.
namespace v1 {
struct Wand : v0::Tool {
  SHARDKEEP_PERSISTENT(Wand, "Wand");
  void Serialize(GenericWriter& w) const override {
    Tool::Serialize(w);
    w.Version(1);
    if (w.Flag(!motto.empty())) w.Write(motto);
    for (const auto& mark : w.Each(marks)) {
      w.Write(mark.y);
      w.Write(mark.x);
    }
    w.WriteUnless(charges, 20);
  }
  std::string motto;
  std::vector<Point2D> marks;
  int charges = 20;
};
}  // namespace v1

}  // namespace shardkeep::test
