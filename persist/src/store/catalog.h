#pragma once

#include <shardkeep/persist/error.h>
#include <shardkeep/persist/file_system.h>

#include <atomic>
#include <mutex>
#include <set>

#include "store/guarded_file.h"
#include "store/own_files.h"
#include "store/route.h"

namespace shardkeep::detail {

// A file that is not this store's has the name that a new one needs.
class NameTakenError : public DamageError {
 public:
  using DamageError::DamageError;
};

// The manifest of a locked store, shared by the snapshot thread and the maintenance thread. The
// game thread never calls it. Publish and Create wait for each other's I/O, but nothing that a
// snapshot calls while it appends to its journal does.
//
// After a failed Publish the disk may hold the old manifest or the new. So a file is removed or
// written again only when no manifest that may be on the disk lists it.
//
// A manifest on the disk that this catalog neither found nor wrote means that another store has
// been copied over this one. Then every call that would write throws DirectoryLostError.
class Catalog {
 public:
  // Takes stock of the directory, and writes nothing. `stored` is the file that `manifest` was read
  // from, if that was a while ago.
  Catalog(FileSystem& files, std::string directory, Manifest manifest,
          std::optional<std::string> stored = std::nullopt);

  [[nodiscard]] Manifest Copy() const;
  [[nodiscard]] std::vector<RestorePoint> Points() const;
  [[nodiscard]] std::optional<Route> RouteTo(SnapshotNumber number) const;
  [[nodiscard]] std::uint64_t PublishCount() const { return publish_count_; }
  [[nodiscard]] FileSystem& Files() const { return files_; }
  [[nodiscard]] const std::string& Directory() const { return directory_; }

  using Change = std::function<void(Manifest&)>;

  // Applies `change` durably, or throws and leaves Copy() as it was. A base that it adds must be in
  // place, or that is a DamageError.
  void Publish(const Change& change);

  // The same for a change that lets files go. On a full disk, it spends the reserve.
  void PublishToFreeSpace(const Change& change);

  // Sets aside the room for a manifest, unless that has been done.
  void KeepReserve();

  // Applies a change that the files already show, for a later Publish to carry. If one is under
  // way, `change` is kept and applied to its result too, so it must own what it captures.
  void Note(Change change);

  // Creates the file for `entry`. Until Release, it is safe from RemoveUnlisted.
  std::unique_ptr<GuardedFile> Create(const FileEntry& entry);

  // Ends what Create began, and removes the file if no manifest can list it. Never throws IoError.
  void Release(const FileEntry& entry);

  // Removes what pruning, failures and crashes have left behind. For one thread only.
  // Returns whether the disk has let it.
  bool RemoveUnlisted();

  // Removes an unlisted file now. One that is not this store's is left, and reported once.
  void Remove(const std::string& name);

  // Throws DamageError unless the files of the newest snapshot are in place, and any base that is
  // being listed. If the manifest has been deleted or damaged, it is written again.
  void CheckTip();

  // Throws DirectoryLostError if another store's manifest has been put there.
  void RefuseOtherManifest();

  // Queues something that the operator should hear of, and gives out all that is queued.
  void Tell(std::string notice);
  std::vector<std::string> TakeNotices();

 private:
  void PublishInTurn(const Change& change);
  void WatchNewBases(const Manifest& next);
  [[nodiscard]] bool IsListedOrArriving(FileKey key) const;
  void TellOfStranger(const std::string& name);
  bool IsManifestInPlace();
  [[nodiscard]] bool SeesOwnManifest() const;
  [[nodiscard]] bool IsOwnManifest(const std::optional<std::string>& bytes) const;
  [[nodiscard]] std::optional<std::string> ReadManifest() const;
  [[nodiscard]] bool IsNeeded(const std::string& name) const;

  FileSystem& files_;
  std::string directory_;
  OwnFiles own_files_;

  std::atomic<std::uint64_t> publish_count_ = 0;
  std::mutex turn_to_publish_;  // Held across I/O. Taken before `mutex_`.

  mutable std::mutex mutex_;  // For all below. Never held across I/O.
  Manifest manifest_;
  std::set<std::uint64_t> maybe_on_disk_;  // Checksums of manifests.
  std::optional<std::vector<Change>> noted_while_publishing_;
  bool published_ = false;  // Until then, even the manifest that was read may not be durable.
  // Both of these tell of manifests that may be on the disk but are not yet `manifest_`, because a
  // Publish is under way or has failed.
  std::set<std::string> maybe_listed_;     // All of their files, which must not be removed.
  std::vector<FileEntry> arriving_bases_;  // Their new bases, which CheckTip must watch.
  std::set<std::string> being_written_;
  std::set<std::string> strangers_;  // Reported already.
  std::vector<std::string> notices_;
};

// Starts a store in a locked directory that holds no world: publishes `catalog`'s manifest, which
// has no snapshot yet. That tells an unfinished first creation from a store that lost its manifest.
void BeginStore(Catalog& catalog);

}  // namespace shardkeep::detail
