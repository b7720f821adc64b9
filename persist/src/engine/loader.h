#pragma once

#include <shardkeep/persist/database.h>

#include "engine/entity_table.h"
#include "record/read_plan.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

// Throws the SchemaError that a load would start with. It runs none of the game's code.
void JudgeSchema(const SnapshotView& view, const Registry& registry, const OpenOptions& options);

// What `options.cores` comes to.
unsigned CoresFor(const OpenOptions& options);

// Builds every object of `view` in the empty `table`, in parallel, and runs the Upgrade hooks. The
// whole schema is judged first. Returns the entities that this build would save differently.
//
// `on_loaded` gets each entity on the calling thread, in order of serial, while later ones are
// still being built. So it cannot follow a Ref.
std::vector<Entity*> LoadObjects(EntityTable& table, const SnapshotView& view,
                                 const ReadPlans& plans, unsigned cores, LoadReport& report,
                                 const std::function<void(const Entity&)>& on_loaded);

inline Rollback RollbackIn(const OpenOptions& options) {
  if (options.reset_lost_fields) return Rollback::kLostFieldsToo;
  return options.drop_newer_fields ? Rollback::kNewerFields : Rollback::kNothing;
}

}  // namespace shardkeep::detail
