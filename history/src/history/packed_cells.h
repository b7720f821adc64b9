// An object that an entry adds or removes has all its cells there, and decoded they take many
// times the room of its record. So while a large entry is read, each such change gives up its
// cells, and they are kept here as the ledger stores them.
#pragma once

#include <map>

#include "ledger/ledger_query.h"

namespace shardkeep::detail {

class PackedCells {
 public:
  // From now on, and as long as this lives, it takes those cells from all that `ledger` reads.
  explicit PackedCells(LedgerView& ledger);
  PackedCells(const PackedCells&) = delete;
  PackedCells& operator=(const PackedCells&) = delete;
  ~PackedCells();

  // For the entry that is being visited. The cells of any other are dropped.
  void Keep(EntryId id);
  void Forget(EntryId id) { kept_.erase(id); }

  // One of the changes of an entry that was kept, with its cells.
  [[nodiscard]] ObjectChange Whole(const LedgerEntry& entry, const ObjectChange& change) const;

 private:
  void TakeFrom(const LedgerEntry& entry, ObjectChange& change);

  using Chunks = std::vector<std::string>;  // For each change. Empty where it still has its cells.

  LedgerView& ledger_;
  EntryId last_read_ = 0;
  Chunks of_last_read_;
  std::map<EntryId, Chunks> kept_;
};

}  // namespace shardkeep::detail
