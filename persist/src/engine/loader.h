#pragma once

#include <shardkeep/persist/database.h>

#include "engine/entity_table.h"
#include "record/read_plan.h"
#include "store/snapshot.h"

namespace shardkeep::detail {

// Throws the SchemaError that a load would start with. It runs none of the game's code.
void JudgeSchema(const SnapshotView& view, const Registry& registry, const OpenOptions& options);

// What `options.cores` comes to.
unsigned CoresFor(const OpenOptions& options);

// Builds a world's objects in an empty table, and runs their Upgrade hooks. It can then keep them
// in step with a world that another process is still changing.
class Loader {
 public:
  // As Database's. Both run on the calling thread. The first runs while other objects are still
  // being built, so it cannot follow a Ref.
  struct Hooks {
    std::function<void(const Entity&)> on_attached;
    std::function<void(const Entity&)> on_detaching{};
  };

  // Loads every object of `view`, in parallel. The whole schema is judged first. `report` must
  // outlive it, and gets the dropped fields and the dormant objects.
  Loader(EntityTable& table, const SnapshotView& view, const Registry& registry,
         const OpenOptions& options, Hooks hooks, LoadReport& report);

  // From the snapshot that has been loaded to a later one. Both are in memory.
  void Follow(const Snapshot& loaded, const Snapshot& later);

  // Last of all. `layouts` go on from the snapshot's, and no ID is beyond `generation`.
  void AddUnsaved(std::span<const Record> records, const Layouts& layouts,
                  std::uint32_t generation);

  ReadPlans plans;
  SerialSet with_after_load;
  SerialSet outdated;  // The saved objects that this build would save differently.
  SerialSet reshaped;  // Those of them for which more was done than to give fields their defaults.

 private:
  class Worker;

  void Judge(std::span<const Record> records, const Layouts& layouts);
  void Attach(const Entity& entity);
  void Unload(Entity& entity, bool is_deleted);
  void LoadMore(std::span<const Record> records, Saving saving);
  void Gather(Worker& worker);

  EntityTable& table_;
  Hooks hooks_;
  LoadReport& report_;
  std::vector<char> has_after_load_;  // By TypeInfo::index.
  std::uint32_t last_generation_;
  std::size_t least_kept_ = SIZE_MAX;  // As SavedCopies::StartOver gave it.
};

inline Rollback RollbackIn(const OpenOptions& options) {
  if (options.reset_lost_fields) return Rollback::kLostFieldsToo;
  return options.drop_newer_fields ? Rollback::kNewerFields : Rollback::kNothing;
}

}  // namespace shardkeep::detail
