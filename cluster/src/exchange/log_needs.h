// How much of its log a world would need if it went back.
#pragma once

#include <shardkeep/world/world.h>

#include "store/store_reader.h"

namespace shardkeep::detail {

struct LogNeed {
  std::uint64_t length = 0;  // Every snapshot that the store keeps has taken in at least this much.
  std::string snapshot;      // One that has no more, for an operator: "the restore point home".
};

// It asks the snapshots themselves, since neither their times nor their numbers say how old those
// of another timeline are. It is not for the game thread.
class LogNeeds {
 public:
  // `record` is the world's ExchangeRecord, and `name` its name in the exchange.
  LogNeeds(FileSystem& files, std::string directory, ObjectId record, std::string name)
      : files_(files), directory_(std::move(directory)), record_(record), name_(std::move(name)) {}

  // Throws if a snapshot cannot be read.
  LogNeed Greatest();

 private:
  [[nodiscard]] std::uint64_t LengthIn(const SnapshotView& view) const;

  FileSystem& files_;
  std::string directory_;
  ObjectId record_;
  std::string name_;
  std::map<SnapshotNumber, std::uint64_t> lengths_;  // Of those that were kept at the last call.
};

}  // namespace shardkeep::detail
