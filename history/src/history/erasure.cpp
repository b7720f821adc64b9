#include "history/erasure.h"

#include "base/envelope.h"
#include "engine/directory_of.h"
#include "engine/ledger_notes.h"

namespace shardkeep::detail {

Traces::Traces(Database& world, std::set<ObjectId>& ids) {
  std::vector<Ref<TransferRecord>> records;
  world.ForEach<TransferRecord>(
      [&](const TransferRecord& record) { records.push_back(RefTo(record)); });
  // One that has gone back lands its travellers again, and sends them off again, under new IDs.
  for (const Ref<TransferRecord>& record : records) {
    if (record->aliases.empty()) continue;
    for (const std::uint32_t place : PlacesAmong(*record, ids)) {
      if (record->objects[place] != 0) ids.insert(IdOfNumber(record->objects[place]));
      for (std::size_t i = place; i < record->aliases.size(); i += record->objects.size()) {
        // After a restore from a backup, this timeline may have given that ID to something else.
        const ObjectId alias = IdOfNumber(record->aliases[i]);
        if (!world.Find(alias)) ids.insert(alias);
      }
    }
  }
  for (const Ref<TransferRecord>& record : records) {
    const bool is_listed = ids.contains(record.Id());
    if (!is_listed && PlacesAmong(*record, ids).empty()) continue;
    if (!IsFinal(*record)) {
      open_transfer = record;
    } else if (!is_listed || !record->title.empty() || !record->reason.empty()) {
      transfers.push_back(record);
    }
  }
  for (const ObjectId id : ids) {
    const Ref<Entity> entity = world.Find(id);
    if (entity && !entity.As<TransferRecord>()) objects.push_back(entity);
  }
}

std::uint64_t Erase(Database& world, const Traces& traces, std::set<ObjectId> ids,
                    std::vector<std::string> kept) {
  NoteForLedger(world);
  ForgetSecretsOfDeleted(world);
  for (const Ref<Entity>& object : traces.objects) {
    if (object) world.Delete(object);
  }
  for (const Ref<TransferRecord>& record : traces.transfers) {
    const Editor<TransferRecord> edit = record.Edit();
    edit->title.clear();
    edit->reason.clear();
    edit->paths.clear();
    edit->parcel.clear();
    ids.insert(record.Id());
  }
  const Erasure erasure{RandomToken(), {ids.begin(), ids.end()}, std::move(kept)};
  world.AfterCommit([&world, erasure] { RequestErasure(world, erasure); });
  return erasure.token;
}

}  // namespace shardkeep::detail
