// The snapshot thread's pass over the objects that are waiting.
#pragma once

#include "base/serial_set.h"
#include "engine/audit.h"
#include "engine/entity_table.h"
#include "store/frame_writer.h"

namespace shardkeep::detail {

struct SweepPlan {
  const Cut& cut;
  const SerialSet& changed;  // Since the last durable snapshot, failed attempts included.
  bool full = false;         // Write every object, and no deletions.
  Audit* audit = nullptr;
  unsigned workers = 1;  // How many threads may sweep, if there is work for several.

  // As StandIns::Make. Any of those threads may call it.
  std::function<std::string(ObjectId)> stand_in_for{};

  // Some serials, in rising order, and what is to be shown their objects. `show` also gets the
  // serial's place in the list. It is called on one thread at a time, in no order.
  std::span<const Serial> awaited{};
  std::function<void(std::size_t place, const Sketch&)> show{};
};

// If the sweep will outlast a tick, captures the objects that `changed` has first. Those that the
// game edits in every tick are among them, and it would otherwise have to copy them itself.
void CaptureBusiest(EntityTable& table, const SweepPlan& plan, const DirtyList& changed);

// Writes the world as it stood at the cut into `frame`, in order of serial. A changed serial whose
// slot was empty at the cut is a deletion. If it throws, the table's saved copies are of no more
// use.
void Sweep(EntityTable& table, const SweepPlan& plan, FrameWriter& frame);

// After a failure: marks every waiting slot as captured, so that the barrier copies no more.
void ReleaseWaiting(EntityTable& table, const SweepPlan& plan);

}  // namespace shardkeep::detail
