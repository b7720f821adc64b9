// Where a stack came from. The ledger has no word for a split or a merge, and needs none: where one
// transaction adds to a stack and takes from others of its type, those are its sources.
#pragma once

#include <set>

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

// Goes back through the ledger for every change of an object, each move of what held it at the
// time, and each gain or move of its sources up to when they gave to it, and so on. A source that
// lies off-world, such as a treasury's pile, is not followed. It keeps no entry, and reads no
// further than it is asked to.
class Lineage {
 public:
  // Returns whether to go on. `change` is of the object, of one of its sources, or of a holder.
  using Visit = std::function<bool(const detail::LedgerEntry&, const detail::ObjectChange& change,
                                   bool is_of_holder)>;

  Lineage(SavedLedger& ledger, ObjectId id);

  // Visits the steps whose entries are above `after`, newest first, from where the last call ended.
  // `seen` is of the snapshot there. Once `visit` has returned false, this may not be called again.
  void GoBackTo(detail::EntryId after, const Hindsight::Seen& seen, const Visit& visit);

  // Whether it has passed the making of the object and of all its sources.
  [[nodiscard]] bool IsAtItsStart() const { return existing_.empty(); }

  // Whether it has met more sources than it follows.
  [[nodiscard]] bool IsCutShort() const { return is_cut_short_; }

 private:
  // One for each object, by falling ID.
  using Steps = std::map<ObjectId, const detail::ObjectChange*, std::greater<>>;

  Steps TakeIn(const detail::LedgerEntry& entry);
  void FollowSource(ObjectId source);
  [[nodiscard]] const detail::ObjectChange* MoveOfHolderIn(const detail::LedgerEntry& entry) const;
  void FindHoldersAfter(detail::EntryId entry, const Hindsight::Seen& seen);
  void ChooseKeys();

  SavedLedger& ledger_;
  ObjectId id_;
  std::set<ObjectId> followed_;
  std::set<ObjectId> existing_;      // Those of them whose making it has yet to pass.
  std::vector<ObjectId> holders_;    // Of the object, at the point that it has reached.
  detail::LedgerView::Sieve sieve_;  // What is yet to be read.
  bool is_cut_short_ = false;
};

}  // namespace shardkeep::savedump
