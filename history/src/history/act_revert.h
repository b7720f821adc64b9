// Takes back an act of any size: each of its transactions by one of its own, newest first.
//
// They are planned one at a time from one snapshot, as they are needed. That is sound, since the
// parts of an act are about different objects, and what they do share, such as a holder's list, is
// merged in as any later change is. If that fails, the caller goes on from a newer snapshot.
#pragma once

#include "history/revert.h"

namespace shardkeep::detail {

// The newest first entry of an act; if `record` is given, of the one that made that. 0 if none.
EntryId FindFirstOfAct(StoreReader& store, SnapshotNumber snapshot, ObjectId record = {});

// For one thread at a time, which is not the game's. It reads only the types of `world`.
class ActRevert {
 public:
  struct Part {
    EntryId entry = 0;
    RevertPlan plan;  // It reverts nothing if none of the entry stands.
    std::size_t objects_left = 0;
    std::vector<std::string> obstacles;
  };

  // Null unless the request is just the number of an act that has several transactions. It leaves
  // out those of them that are reverted, and those from `end` on.
  static std::unique_ptr<ActRevert> IfOfAct(World& world, const std::string& directory,
                                            SnapshotNumber snapshot, const RevertRequest& request,
                                            EntryId end = UINT64_MAX);
  virtual ~ActRevert() = default;

  // Of the next of `standing`. Each is carried out, or given up, before the next is asked for.
  virtual std::optional<Part> Next() = 0;
  virtual void StartOver() = 0;  // If none has been carried out.

  std::string headline;
  std::vector<EntryId> standing;  // Newest first.
  EntryId reverted_by = 0;        // The act that has taken back the others, if any has.
  std::vector<std::string> gaps;  // Of the ledger.
};

}  // namespace shardkeep::detail
