#pragma once

#include <map>

#include "store/catalog.h"
#include "store/file_scan.h"

namespace shardkeep::detail {

// Looks for damage in the files that nothing else reads, so that it is known before the day on
// which a restore point is needed. Each minute it checks that every file is in its place. Each day
// it reads them from the disk, with pauses. For the thread that prunes, so no file goes meanwhile.
class Scrubber {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  struct Outcome {
    Instant next_step;
    std::vector<std::string> damage;  // All that is known, in one line for each file.
    std::uint64_t bytes_read = 0;
    bool tip_is_damaged = false;
  };

  explicit Scrubber(Catalog& catalog) : catalog_(catalog) {}

  // Reads at most one file.
  Outcome Step(Instant now);

 private:
  struct FileState {
    Instant read_due;
    std::string damage;
  };

  void TakeStock(const Manifest& manifest, Instant now);
  void Check(const Manifest& manifest, const FileEntry& file, ScanDepth depth, Instant now);

  Catalog& catalog_;
  std::map<FileKey, FileState> files_;
  Instant roll_call_due_;
};

}  // namespace shardkeep::detail
