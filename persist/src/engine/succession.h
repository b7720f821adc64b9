// How one process passes a live world to another, as far as the engine goes.
//
// The *successor* opens the world without its lock, and follows the store while the *predecessor*
// goes on writing it. The predecessor commits, seals the store and gives its *legacy*: what no
// snapshot has. The successor finishes its load from those. If it fails now, the predecessor just
// goes on. Otherwise that releases the store, and the successor takes it.
//
// What must stay true: the successor writes nothing until it has the lock, and the predecessor
// changes nothing between its seal and its release.
#pragma once

#include <shardkeep/persist/database.h>

#include "engine/loader.h"
#include "store/store_reader.h"

namespace shardkeep::detail {

// --- For the predecessor, in this order ---

// While it is held, compaction and pruning are given up, from the next snapshot on.
void HoldUpkeep(Database& database, bool is_held);

// What the engine has yet to finish, such as "a compaction"; empty if nothing.
std::string UnfinishedWorkOf(Database& database);

// Whether a snapshot has all that has been changed, and nobody waits for one.
bool IsAtRest(Database& database);

// For a world that is at rest. Returns its legacy, with the unsaved objects that `goes_along`
// takes. More snapshots can follow. Throws if the store cannot be sealed.
std::string SealStore(Database& database, const std::function<bool(const Entity&)>& goes_along);

// After this, the world can never be saved.
void ReleaseStore(Database& database);

// --- For the successor ---

class Predecessor {
 public:
  virtual ~Predecessor() = default;

  virtual void OnLoaded(std::uint64_t objects) = 0;

  // Nothing if it is still playing after a brief wait. `is_level` once to follow it further would
  // gain no more time.
  virtual std::optional<std::string> AwaitLegacy(SnapshotNumber followed, bool is_level) = 0;

  // For what takes long to free.
  virtual void Keep(std::shared_ptr<const void> large) = 0;
};

// As Database::Open. No snapshot is taken until TakeStore, which throws if the store is not free.
LoadReport OpenAsSuccessor(Database& database, const OpenOptions& options,
                           Predecessor& predecessor);
void TakeStore(Database& database);

// Whether objects that it has upgraded are still being saved, a few with each snapshot.
bool IsSavingUpgrade(const Database& database);

// --- For Open ---

struct Inheritance {
  StoreReader store;
  SnapshotInfo info;
  std::size_t layouts_stored;
};

// Has `loader`, which has loaded `view`, follow the predecessor to its end.
Inheritance FollowToTheEnd(Predecessor& predecessor, Loader& loader, FileSystem& files,
                           const std::string& directory, const SnapshotView& view);

}  // namespace shardkeep::detail
