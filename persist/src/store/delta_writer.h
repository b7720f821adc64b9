// Writes a snapshot out as a delta: one frame with all that differs from an earlier snapshot.
#pragma once

#include "store/new_file.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

// Whether a delta can lead from `parent` to `target`, and would take at most about `most_bytes`.
// A snapshot of an older format never gets one, so that its backups stay in that format.
bool IsDeltaWorthWriting(const SnapshotView& parent, const SnapshotView& target,
                         std::uint64_t most_bytes, const std::function<bool()>& should_stop);

// Fills `delta` and makes it durable. It then reads it back, and throws unless `parent` with the
// delta has exactly the records of `target`. It is left for the caller to list. Returns false if
// `should_stop` has said so.
bool WriteDelta(Catalog& catalog, NewFile& delta, const SnapshotView& parent,
                const SnapshotView& target, const std::function<bool()>& should_stop);

}  // namespace shardkeep::detail
