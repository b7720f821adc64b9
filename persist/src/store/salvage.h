#pragma once

#include "store/snapshot_view.h"

namespace shardkeep::detail {

struct SalvageReport {
  // Objects of the base that could not be read, unless a later snapshot wrote them again.
  struct Hole {
    Serial first{};
    Serial last{};
  };

  std::vector<std::string> damage;  // One line for each damaged file.
  SnapshotInfo rescued;
  std::vector<Hole> holes;
  std::optional<std::uint64_t> objects_lost;  // In the holes, if the snapshot's own count survived.

  // Later snapshots that could not be reached, and the objects that their readable blocks changed.
  // Applying part of one could put an item in two places.
  std::vector<SnapshotNumber> snapshots_lost;
  std::vector<Serial> changes_lost;

  std::vector<std::string> ledger_gaps;  // The entries that could not be carried over.

  std::optional<SnapshotNumber> older_intact;  // With holes: a whole, but older, alternative.
};

// Writes the newest snapshot that can be pieced together from `source` into a new store at
// `destination`. It trusts no manifest and changes nothing in `source`.
SalvageReport Salvage(FileSystem& files, const std::string& source, const std::string& destination);

}  // namespace shardkeep::detail
