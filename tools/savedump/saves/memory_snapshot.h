#pragma once

#include "store/frame_writer.h"
#include "store/snapshot_view.h"

namespace shardkeep::savedump {

// A snapshot that `fill` writes into a base in memory, so that what is no store can be read as one.
// It must add records in order of serial, and count them in the info.
detail::SnapshotView MakeMemorySnapshot(
    const std::string& name, WallTime time,
    const std::function<void(detail::LayoutTable&, detail::FrameWriter&, detail::SnapshotInfo&)>&
        fill);

}  // namespace shardkeep::savedump
