// Gives back what a character or a container held in an older snapshot, and has since been
// destroyed. The snapshot is read on any thread; the decisions are made on the game thread.
#pragma once

#include <shardkeep/world/world.h>

#include "schema/layout.h"

namespace shardkeep::detail {

// An object as an older snapshot has it.
struct OldObject {
  ObjectId id;
  ObjectId parent;
  std::string title;
  bool is_stack = false;
  MapId map = kOffWorld;
  std::string record;
};

struct OldTree {
  SnapshotNumber snapshot{};
  Layouts layouts;
  std::vector<OldObject> objects;  // The root first, and each parent before its children.
  std::string gap_note;            // As StoreReader gives it.
};

// `root` and all that it held in the snapshot that `selector` names. It touches no world.
OldTree ReadOldTree(const std::string& directory, const std::string& selector, ObjectId root);

struct RestoreOptions {
  bool apply = false;   // Otherwise it is a dry run.
  bool stacks = false;  // Also restore stacks, which may have been merged into others.
  Ref<Entity> to;       // Who gets the things, if not whoever held them.
  Services services;    // For Upgrade hooks.
  std::function<void(const Entity&)> on_restored;
};

// Returns a report, with a line for each object.
std::string Restore(World& world, const OldTree& tree, const RestoreOptions& options);

}  // namespace shardkeep::detail
