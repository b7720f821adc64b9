#pragma once

#include "base/concat.h"
#include "store/block_format.h"

namespace shardkeep::detail {

// A number alone would also fit another world, or a snapshot that a crash has replaced.
inline std::string PositionOf(const SnapshotInfo& info) {
  return Concat(info.number, "-", info.token);
}

}  // namespace shardkeep::detail
