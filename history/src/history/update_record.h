// What a world keeps of an `admin update`, so that no kill can make it happen twice. Each batch
// changes the record in its own transaction, so the two are saved together.
#pragma once

#include <shardkeep/world/world.h>

#include "record/layout.h"

namespace shardkeep::detail {

inline constexpr std::string_view kUpdatesFolder = "shardkeep/updates";

// The objects that the filters found. It is apart from the record, which is copied at each batch.
struct UpdateTargets : Section {
  SHARDKEEP_PERSISTENT(UpdateTargets, "ShardkeepUpdateTargets");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.WriteSecret(packed);  // Which keeps it out of the ledger.
  }

  std::vector<std::byte> packed;
};

struct UpdateRecord : Section {
  SHARDKEEP_PERSISTENT(UpdateRecord, "ShardkeepUpdate");

  void Serialize(GenericWriter& w) const override {
    Section::Serialize(w);
    w.WriteSecret(fingerprint);
    w.Write(act);
    w.Write(done);
    w.Write(total);
    w.Write(from_snapshot);
    w.Write(ended);
    w.Write(targets);
  }

  // Of the command line. That is not kept itself, since it may hold a name or a secret.
  std::uint64_t fingerprint = 0;

  std::uint64_t act = 0;  // Its number in the ledger, from the second batch on.
  std::uint64_t done = 0;
  std::uint64_t total = 0;
  std::uint64_t from_snapshot = 0;
  std::optional<WallTime> ended;
  Ref<UpdateTargets> targets;
};

// No revert takes a change to one of these back, since they say what has happened.
inline bool IsRecordOfUpdate(const Layout& layout) {
  return layout.HasLayer("ShardkeepUpdate") || layout.HasLayer("ShardkeepUpdateTargets");
}

inline std::vector<Ref<UpdateRecord>> UpdatesIn(const World& world) {
  std::vector<Ref<UpdateRecord>> records;
  for (const Ref<Section>& section : world.SectionsUnder(kUpdatesFolder)) {
    if (const Ref<UpdateRecord> record = section.As<UpdateRecord>()) records.push_back(record);
  }
  return records;
}

inline void EndUpdate(World& world, Ref<UpdateRecord> record) {
  if (record->targets) world.Delete(record->targets);
  if (!record->ended) record.Edit()->ended = world.WallNow();
}

inline void ForgetUpdate(World& world, Ref<UpdateRecord> record) {
  if (record->targets) world.Delete(record->targets);
  world.Delete(record);
}

}  // namespace shardkeep::detail
