#pragma once

#include <shardkeep/world/container.h>

// In the first and third builds only.
class Quiver : public shardkeep::Container {
  SHARDKEEP_PERSISTENT(Quiver, "Quiver");

 public:
  void Serialize(shardkeep::GenericWriter& w) const override {
    Container::Serialize(w);
    w.Write(arrows_);
  }

 private:
  int arrows_ = 0;
};
