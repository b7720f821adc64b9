// What the server uses of replication. In a build without libcurl, each of these throws.
#pragma once

#include <functional>
#include <memory>

#include "replica/lineage.h"
#include "replica/replica_status.h"
#include "s3/errors.h"
#include "s3/location.h"
#include "store/locked_directory.h"

namespace shardkeep::detail {

// Throws unless this build can replicate, and there are credentials.
void CheckCanReplicate();

// Keeps a replica current, from threads of its own. Its methods are the game thread's, and none but
// Finish ever waits.
class Replicator {
 public:
  // `on_progress` is called on one of those threads when Confirmed rises, or it is replaced.
  static std::unique_ptr<Replicator> Start(std::shared_ptr<FileSystem> files,
                                           const std::string& directory, Lineage lineage,
                                           const ReplicaLocation& location,
                                           std::function<void()> on_progress);
  virtual ~Replicator() = default;

  // The first lets a snapshot go up along with any other work, and the second has that happen now.
  virtual void NoteDurable(SnapshotNumber number) = 0;
  virtual void Upload() = 0;

  // The newest snapshot of this directory's that the replica is known to hold.
  [[nodiscard]] virtual SnapshotNumber Confirmed() const = 0;

  // Whether the newest snapshot cannot go up at present. Trouble with older history does not count.
  [[nodiscard]] virtual bool IsStuck() const = 0;

  // Whether it has been refused with a ReplacedError.
  [[nodiscard]] virtual bool IsReplaced() const = 0;

  [[nodiscard]] virtual ReplicaStatus Status() const = 0;

  // Gives the last snapshot that long to go up, and stops.
  virtual void Finish(std::chrono::milliseconds patience) = 0;

  // After Finish: lets the directory that the world was rescued to go on with this replica.
  virtual void PassOnTo(const std::string& directory) const = 0;
};

struct PullOptions {
  ReplicaLocation location;
  std::string directory;
  std::string at;  // A number, a name or a time; empty for the whole history.
  bool follow = false;
  std::function<bool()> should_stop = [] { return false; };  // Asked on several threads.
  std::function<void()> on_locked = [] {};
  std::function<void(const std::string&)> report = [](const std::string&) {};
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress{};  // In bytes.
};

// Makes the directory a copy of the replica, decodes its newest snapshot, and returns its manifest.
// With `follow`, it only checks checksums, and keeps the copy current until it is told to stop, or
// a server asks for the directory.
Manifest Pull(const PullOptions& options);

// 0 if there is no replica yet. A store that does not answer is soon given up.
SnapshotNumber NewestInReplica(const ReplicaLocation& location);

// Throws unless the replica goes on from the standby. It changes nothing.
void CheckTakeover(const std::string& directory, const ReplicaLocation& location);

// For a locked standby: fetches the newest snapshot, and leaves the primary be.
void PullTip(LockedDirectory& directory, const ReplicaLocation& location);

struct Takeover {
  SnapshotNumber tip{};
  std::string history_error;  // Why some older file could not be fetched; empty if all were.
};

// For a locked standby: stops any other server from writing the replica, and then fetches all that
// the standby lacks.
Takeover FenceAndCatchUp(LockedDirectory& directory, const ReplicaLocation& location);

}  // namespace shardkeep::detail
