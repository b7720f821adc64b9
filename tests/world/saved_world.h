#pragma once

#include <shardkeep/world/world.h>

#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {

// A fixture: a world that can be saved and loaded again.
struct SavedWorld {
  SavedWorld() { Restart(); }

  void Restart(const Registry& registry = Registry::Linked()) {
    if (world != nullptr) REQUIRE(world->Close().Saved());
    OpenOptions options;
    options.directory = "data";
    options.file_system = &disk;
    world = nullptr;
    auto loaded = std::make_unique<World>(registry);
    loaded->Open(options);
    world = std::move(loaded);
  }

  // The same object, in the world as it is since the last restart.
  template <class T>
  [[nodiscard]] Ref<T> Again(Ref<T> ref) const {
    return world->Find<T>(ref.Id());
  }

  SimulatedDisk disk;
  std::unique_ptr<World> world;
};

}  // namespace shardkeep::test
