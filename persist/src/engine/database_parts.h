#pragma once

#include <shardkeep/persist/database.h>

#include "engine/entity_table.h"
#include "engine/snapshotter.h"

namespace shardkeep {

struct Database::Parts {
  Parts(Database& owner, const Registry& types) : registry(types), table(owner) {}

  // Throws unless the Database is open for writing.
  detail::Snapshotter& Writable();

  const Registry& registry;
  detail::EntityTable table;
  WorldTime now;
  bool opened = false;
  SnapshotStatus closed_status;  // What Status() gives with no snapshotter.
  std::optional<detail::Snapshotter>
      snapshotter;  // Last, so its threads stop before the table goes.
};

}  // namespace shardkeep
