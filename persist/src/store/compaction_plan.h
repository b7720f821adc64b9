// Which snapshot should get a base or a delta next. It is a pure function of a manifest.
//
// A restore point costs nothing while recent history needs all of its files. After that it gets a
// delta from its *parent*: the newest earlier point that is kept at least as long. So the points
// form trees, each with a base at its root. These hold once nothing more is due:
//
//   - A route has a bounded number of deltas, and of bytes in them.
//   - No tree reaches from one half of a year into the next.
//   - No one file is needed by every point, if the points span an hour.
//   - No named save stands on one that has been removed.
//   - The newest snapshot's route has no delta.
//
// The middle three each take a base that nothing else calls for, so they hold only while
// the disk and its budget have room to spare.
#pragma once

#include "store/retention_plan.h"

namespace shardkeep::detail {

struct Compaction {
  SnapshotNumber target{};

  // For a delta: where it leads from, and the size beyond which it is not to be made.
  std::optional<SnapshotNumber> parent{};
  std::uint64_t most_bytes = 0;
};

// What has been tried in vain, by target.
struct Setbacks {
  std::set<SnapshotNumber> no_base;
  std::set<SnapshotNumber> no_delta;
};

// The most urgent, if any is due. `free_bytes` is 0 if that is not known.
std::optional<Compaction> NextCompaction(const Manifest& manifest, const Policy& policy,
                                         const Setbacks& setbacks, std::uint64_t free_bytes);

}  // namespace shardkeep::detail
