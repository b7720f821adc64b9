#pragma once

#include <shardkeep/persist/file_system.h>

#include <map>

#include "store/manifest.h"

namespace shardkeep::detail {

// The `replica` file of a data directory: whose uploads this directory goes on from. It is what
// tells a restart, which may write on, from a stale copy or a replaced primary, which may not.
class Lineage {
 public:
  // For a locked directory, before this run's first snapshot. Whatever the directory holds now is
  // what it has inherited. If that cannot be written down yet, it goes with Record.
  Lineage(FileSystem& files, std::string directory);

  // The newest of `writer`'s snapshots that this directory has had. Nothing for a stranger. Throws
  // if the file was damaged.
  [[nodiscard]] std::optional<SnapshotNumber> SharedWith(WriterId writer) const;

  // Durably notes that `self` is about to take the replica over from `previous`.
  void Record(WriterId self, WriterId previous);

 private:
  void Read();
  void Write() const;

  FileSystem& files_;
  std::string directory_;
  std::map<WriterId, SnapshotNumber> shared_;
  std::string damage_;
};

}  // namespace shardkeep::detail
