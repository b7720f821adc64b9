// The game thread's part of an erasure. The files are the store's to see to: see store/eraser.h.
#pragma once

#include <shardkeep/persist/database.h>

#include "history/transfer_record.h"
#include "store/manifest.h"

namespace shardkeep::detail {

// What the world still has of some erased objects.
struct Traces {
  // `ids` gains those that the same objects have on other timelines, by the exchange's records.
  Traces(Database& world, std::set<ObjectId>& ids);

  [[nodiscard]] bool IsEmpty() const { return objects.empty() && transfers.empty(); }

  std::vector<Ref<Entity>> objects;

  // Those that they were in, and that still name them. Such a record must stay, since it keeps a
  // parcel from arriving twice, and can lose its text only once it is final.
  std::vector<Ref<TransferRecord>> transfers;
  Ref<TransferRecord> open_transfer;
};

// In a transaction: deletes the objects with all that they hold, and makes the records anonymous.
// Once that has committed, the store is asked to erase them all, and `ids`. Returns its token.
std::uint64_t Erase(Database& world, const Traces& traces, std::set<ObjectId> ids,
                    std::vector<std::string> kept);

}  // namespace shardkeep::detail
