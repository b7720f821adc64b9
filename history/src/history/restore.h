// Gives back what a character or a container held in an older snapshot, and has since been
// destroyed. The snapshot is read on any thread. The decisions are made on the game thread, in
// steps that are each short.
#pragma once

#include <shardkeep/world/world.h>

#include "history/successions.h"
#include "world/identity.h"

namespace shardkeep::detail {

// An object as an older snapshot has it.
struct OldObject : Identity {
  std::string record;
  std::vector<ObjectId> linked_from{};  // Earlier objects of the tree, other than its parent.
};

struct OldTree {
  SnapshotNumber snapshot{};
  WallTime time;
  Layouts layouts;
  std::vector<OldObject> objects;  // The root first, and each parent before its children.
  std::string gap_note;            // As StoreReader gives it.

  // The IDs that each object had had before, if it had itself been brought back by then. The world
  // may have forgotten that since, by a revert or by going back.
  Successions successions{};
};

// `root` and all that it held in the snapshot that `selector` names. It touches no world.
OldTree ReadOldTree(const std::string& directory, const std::string& selector, ObjectId root);

struct RestoreOptions {
  bool apply = false;   // Otherwise it is a dry run.
  bool stacks = false;  // Also restore stacks, which may have been merged into others.
  bool mints = false;   // Also restore other things that hold a conserved amount.
  Ref<Entity> to;       // Who gets the things, if not whoever held them.
  Services services;    // For Upgrade hooks.
  std::function<void(const Entity&)> on_restored;
};

// One restore. The world may change between its steps. Each leaves every link whole, so one that is
// cut short can simply be run again.
class Restoration {
 public:
  Restoration(World& world, std::shared_ptr<const OldTree> tree, RestoreOptions options);
  Restoration(const Restoration&) = delete;
  Restoration& operator=(const Restoration&) = delete;
  ~Restoration();

  // Takes the next thousand objects. After the last, returns a report with a line for each.
  std::optional<std::string> Step();

 private:
  std::unique_ptr<Restorer> restorer_;
};

}  // namespace shardkeep::detail
