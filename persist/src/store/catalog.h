#pragma once

#include <shardkeep/persist/file_system.h>

#include <mutex>
#include <set>

#include "store/route.h"

namespace shardkeep::detail {

// Creates `directory` if need be, and locks it. Throws if another process has it.
std::unique_ptr<FileLock> LockDirectory(FileSystem& files, const std::string& directory);

// The manifest of a locked store, shared by the snapshot thread and the maintenance thread. The
// game thread never calls it. Publish and Create wait for each other's I/O, but nothing that a
// snapshot calls while it appends to its journal does.
//
// After a failed Publish the disk may hold the old manifest or the new. So a file is removed or
// written again only when no manifest that may be on the disk lists it.
class Catalog {
 public:
  Catalog(FileSystem& files, std::string directory, Manifest manifest);

  [[nodiscard]] Manifest Copy() const;
  [[nodiscard]] std::vector<RestorePoint> Points() const;
  [[nodiscard]] std::optional<Route> RouteTo(SnapshotNumber number) const;
  [[nodiscard]] FileSystem& Files() const { return files_; }
  [[nodiscard]] const std::string& Directory() const { return directory_; }

  using Change = std::function<void(Manifest&)>;

  // Applies `change` durably, or throws and leaves Copy() as it was.
  void Publish(const Change& change);

  // Applies a change that the files already show, for a later Publish to carry. If one is under
  // way, `change` is kept and applied to its result too, so it must own what it captures.
  void Note(Change change);

  // Creates the file for `entry`. Until Release, it is safe from RemoveUnlisted.
  std::unique_ptr<File> Create(const FileEntry& entry);

  // Ends what Create began, and removes the file if no manifest can list it. Never throws IoError.
  void Release(const FileEntry& entry);

  // Removes what pruning, failures and crashes have left behind. For one thread only.
  void RemoveUnlisted();

 private:
  void PublishInTurn(const Change& change);
  [[nodiscard]] bool IsNeeded(const std::string& name) const;

  FileSystem& files_;
  std::string directory_;
  std::mutex turn_to_publish_;  // Held across I/O. Taken before `mutex_`.

  mutable std::mutex mutex_;  // For all below. Never held across I/O.
  Manifest manifest_;
  std::optional<std::vector<Change>> noted_while_publishing_;
  bool published_ = false;  // Until then, even the manifest that was read may not be durable.
  std::set<std::string> maybe_listed_;
  std::set<std::string> being_written_;
};

// Starts a store in a locked directory that holds no world: publishes `catalog`'s manifest, which
// has no snapshot yet. That tells an unfinished first creation from a store that lost its manifest.
void BeginStore(Catalog& catalog);

}  // namespace shardkeep::detail
