#pragma once

#include <stop_token>

#include "store/catalog.h"

namespace shardkeep::detail {

// Compacts and prunes a store, beside its writer. It works on files alone. For one thread, and only
// once the writer has committed a snapshot.
class Maintenance {
 public:
  struct Outcome {
    std::uint64_t compactions = 0;
    std::string error;

    // The newest snapshot can no longer be loaded, so the world in memory should be saved in full.
    bool tip_is_damaged = false;
  };

  explicit Maintenance(Catalog& catalog) : catalog_(catalog) {}

  // Makes the most urgent base that is due, if any, and then prunes. It prunes even after a
  // failure: that may be what frees the disk that compaction found full.
  Outcome Run(const Retention& retention, const std::stop_token& stop = {});

 private:
  void CompactOne(const Retention& retention, const std::stop_token& stop, Outcome& outcome);
  void PruneFiles(const Retention& retention, Outcome& outcome);
  [[nodiscard]] bool IsVerified(const FileEntry& file) const;

  Catalog& catalog_;
  std::set<FileKey> verified_;                // Read back since this process started.
  std::set<SnapshotNumber> damaged_targets_;  // Compacting these is not tried again.
};

}  // namespace shardkeep::detail
