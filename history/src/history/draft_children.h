// One holder's list of children, while a revert is worked out. Taking back a move must not cost the
// whole list, so it is kept in short runs, with a note of which run has each child.
#pragma once

#include <list>
#include <map>

#include "ledger/entry.h"

namespace shardkeep::detail {

class DraftChildren {
 public:
  explicit DraftChildren(const std::vector<ObjectId>& children = {});
  DraftChildren(const DraftChildren&) = delete;
  DraftChildren& operator=(const DraftChildren&) = delete;

  // Gives the same list as the TakeBack of ledger/entry.h.
  void TakeBack(const ChildrenChange& change);

  [[nodiscard]] std::vector<ObjectId> InOrder() const;

 private:
  using Runs = std::list<std::vector<ObjectId>>;

  // Returns false if it is not there.
  bool Remove(ObjectId child);

  // At the end, if the list is shorter than that.
  void Insert(std::size_t position, ObjectId child);

  void Halve(Runs::iterator run);

  Runs runs_;  // None is empty.
  std::multimap<ObjectId, Runs::iterator> run_of_;
};

}  // namespace shardkeep::detail
