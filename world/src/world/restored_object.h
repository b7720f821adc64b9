// The record of what a restore or a revert has brought back, so that nothing comes back twice.
#pragma once

#include <shardkeep/world/world.h>

#include <map>

#include "base/concat.h"
#include "world/saved_names.h"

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

// Of one object. It ends a loop, which only an operator's edit could make.
inline constexpr int kMostRestorations = 1000;

inline std::string RestoredPath(ObjectId id) { return Concat(saved::kRestoredFolder, id); }

inline void NoteRestored(World& world, ObjectId id, Ref<Entity> replacement, SnapshotNumber from) {
  const Editor<RestoredObject> record = world.SectionAt<RestoredObject>(RestoredPath(id)).Edit();
  record->replacement = replacement;
  record->from_snapshot = ToNumber(from);
}

// `id`, and then each that its object had before. `earlier_ids` leads from an ID to the one before.
inline std::vector<ObjectId> AliasesIn(const std::multimap<ObjectId, ObjectId>& earlier_ids,
                                       ObjectId id) {
  std::vector<ObjectId> aliases = {id};
  for (std::size_t i = 0; i < aliases.size() && i < kMostRestorations; ++i) {
    const auto [first, last] = earlier_ids.equal_range(aliases[i]);
    for (auto earlier = first; earlier != last; ++earlier) aliases.push_back(earlier->second);
  }
  return aliases;
}

// The ID under which an object was last brought back, whether that exists or not; else its own.
inline ObjectId LatestIdOf(const World& world, ObjectId id) {
  for (int hops = 0; hops < kMostRestorations && !world.Find(id); ++hops) {
    const Ref<RestoredObject> record = world.FindSection<RestoredObject>(RestoredPath(id));
    if (!record) break;
    id = record->replacement.Id();
  }
  return id;
}

}  // namespace shardkeep::detail
