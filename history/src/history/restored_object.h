// The record of what a restore or a revert has brought back, so that nothing comes back twice.
#pragma once

#include <shardkeep/world/world.h>

#include "history/successions.h"

namespace shardkeep::detail {

// At RestoredPath of each object that has been brought back.
struct RestoredObject : Section {
  SHARDKEEP_PERSISTENT(RestoredObject, "RestoredObject");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.Write(replacement);
    w.Write(from_snapshot);
  }

  Ref<Entity> replacement;  // If that has gone and come back too, it has a record of its own.
  std::uint64_t from_snapshot = 0;  // 0 if it came from the ledger.
};

inline void NoteRestored(World& world, ObjectId id, Ref<Entity> replacement, SnapshotNumber from) {
  const Editor<RestoredObject> record = world.SectionAt<RestoredObject>(RestoredPath(id)).Edit();
  record->replacement = replacement;
  record->from_snapshot = ToNumber(from);
}

inline ObjectId LatestIdOf(const World& world, ObjectId id) {
  return LatestId(id, [&](ObjectId lost) -> std::optional<ObjectId> {
    if (world.Find(lost)) return std::nullopt;
    const Ref<RestoredObject> record = world.FindSection<RestoredObject>(RestoredPath(lost));
    return record ? std::optional(record->replacement.Id()) : std::nullopt;
  });
}

}  // namespace shardkeep::detail
