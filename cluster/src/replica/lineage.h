#pragma once

#include <shardkeep/persist/file_system.h>

#include "store/manifest.h"

namespace shardkeep::detail {

// Whether the directory has written a replica, or was pulled from one.
bool HasHadReplica(FileSystem& files, const std::string& directory);

// The `replica` file of a data directory: whose uploads this directory goes on from. It is what
// tells a restart, which may write on, from a stale copy or a replaced primary, which may not.
class Lineage {
 public:
  // For a locked directory, before this run's first snapshot. Whatever the directory holds now is
  // what it has inherited. If that cannot be written down yet, it is left to Flush.
  Lineage(FileSystem& files, std::string directory);

  // The newest of `writer`'s snapshots that this directory has had. Nothing for a stranger.
  [[nodiscard]] std::optional<SnapshotNumber> SharedWith(WriterId writer) const;

  // Durably notes that this standby goes on from snapshot `first` without having asked the replica.
  void RecordBlindTakeover(SnapshotNumber first);

  // Whether such a takeover gives this directory the replica, whoever has written it. If the
  // replica has gone on while this directory was not being served, the takeover was given up, and
  // that is durably noted.
  bool TakesOverBlindly(const Manifest& replica);

  // Writes the record into another directory, to which this one's world has been rescued.
  void PassOn(FileSystem& files, const std::string& directory) const;

  // Why it knows no writer at all; empty if it knows some.
  [[nodiscard]] std::string WhyEmpty() const;

  // Durably notes that `self` is about to take the replica over from `previous`.
  void Record(WriterId self, WriterId previous);
  void Flush();

 private:
  struct Ancestor {
    WriterId writer;
    SnapshotNumber through;

    friend bool operator==(const Ancestor&, const Ancestor&) = default;
  };

  void Add(const Ancestor& ancestor);
  void Read();

  FileSystem& files_;
  std::string directory_;
  std::vector<Ancestor> ancestors_;  // Oldest first.
  std::vector<Ancestor> written_;
  std::string damage_;
  WallTime served_until_ = WallTime::max();  // By an earlier run, after a blind takeover.
};

}  // namespace shardkeep::detail
