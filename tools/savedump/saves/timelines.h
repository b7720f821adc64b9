// Which snapshots lead to which. Their numbers only rise, but after a start has gone back, those
// that it went back over are *abandoned*: they are not in the past of the newest.
#pragma once

#include "store/store_reader.h"

namespace shardkeep::savedump {

class Timelines {
 public:
  Timelines() = default;  // Of a save that has never gone back.
  explicit Timelines(detail::StoreReader& store);

  // Whether `earlier` is `later`, or is in its past.
  [[nodiscard]] bool LeadsTo(SnapshotNumber earlier, SnapshotNumber later) const;
  [[nodiscard]] bool IsAbandoned(SnapshotNumber number) const { return !LeadsTo(number, newest_); }

 private:
  SnapshotNumber newest_{UINT64_MAX};
  std::vector<detail::Fork> forks_;  // Oldest first.
};

}  // namespace shardkeep::savedump
