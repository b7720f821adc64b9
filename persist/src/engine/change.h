// What is to be done to a live world, in terms of records. A revert, a restore and a parcel each
// make one, and Reviver::Apply carries out them all. The ledger's entries say the same of what has
// been done, cell by cell.
//
// Its records may be of another time or world, so an object that comes back has its old ID here. It
// gets a new one when the change is applied, and every link in the change follows it there.
#pragma once

#include <shardkeep/persist/transaction.h>

#include <map>

#include "ledger/entry.h"

namespace shardkeep::detail {

struct Change {
  // Of one object. A record is empty where the object is not there.
  struct Step {
    ObjectId id;
    std::string before;
    std::string after;
  };

  // No object is in two of these four.
  std::vector<Step> removals{};
  std::vector<Step> revivals{};
  std::vector<Step> alterations{};
  std::vector<ObjectId> referrers{};  // Others with links to old IDs, unless they have gone since.

  std::map<std::string, ConservedTotal::Flow> flows{};  // What it mints and burns, by total.
  std::vector<EntryId> reverts{};                       // The entries that it takes back.
};

}  // namespace shardkeep::detail
