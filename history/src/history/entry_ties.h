// Which of an entry's objects can go back only together. If one is left as it is, so are
//
//   - those that it gained or lost a link to, or that did to it;
//   - those that came into it or left it, if it is a holder. But a holder that was there both
//     before and after goes back without one child, which it keeps or lacks as it does now; and
//   - all that may have had a part in an amount that moved from some objects to others, if it may
//     have too. The objects of an act are changed one by one, so nothing moves among those.
#pragma once

#include "history/draft_world.h"
#include "history/packed_cells.h"

namespace shardkeep::detail {

// It knows the objects by their IDs in the draft.
class EntryTies {
 public:
  EntryTies(const DraftWorld& draft, const PackedCells& packed, const LedgerEntry& entry);

  void AddWithThoseTied(ObjectId id, std::set<ObjectId>& left) const;

 private:
  void TieLinks(const DraftWorld& draft, ObjectId id, const ObjectChange& change);
  void TieBoth(ObjectId one, ObjectId other);

  std::map<ObjectId, ObjectChange::Kind> kinds_;
  std::multimap<ObjectId, ObjectId> holds_back_;
};

}  // namespace shardkeep::detail
