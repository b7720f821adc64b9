// Where a stack came from. The ledger has no word for a split or a merge, and needs none: where one
// transaction adds to a stack and takes from others of its type, those are its sources.
#pragma once

#include "saves/saved_ledger.h"

namespace shardkeep::savedump {

// By how much a change raises its object's amount. An object that is not there has none.
std::int64_t AmountGained(SavedLedger& ledger, const detail::ObjectChange& change);

// The stacks that `entry` took from as it added to `change`'s, and those that it added to as it
// took from that.
std::vector<ObjectId> SourcesOf(SavedLedger& ledger, const detail::LedgerEntry& entry,
                                const detail::ObjectChange& change);
std::vector<ObjectId> TakersOf(SavedLedger& ledger, const detail::LedgerEntry& entry,
                               const detail::ObjectChange& change);

struct Lineage {
  struct Step {
    std::shared_ptr<const detail::LedgerEntry> entry;
    std::size_t change;  // Of the entry's: the one that is of the object, or of one of its sources.
  };

  std::vector<Step> steps;  // Oldest first.
  bool is_cut_short = false;
};

// Every change of the object, and each gain or move of its sources up to when they gave to it, and
// so on backwards. A source that lies off-world, such as a treasury's pile, is not followed.
Lineage TraceBack(SavedLedger& ledger, ObjectId id);

}  // namespace shardkeep::savedump
