// From a draft in which entries have been taken back, to the plan that does the same to the world.
#pragma once

#include "history/revert.h"
#include "history/revert_selection.h"

namespace shardkeep::detail {

TakeBackRules RulesFor(const RevertRequest& request, const Manifest& store);

// In this order: the first for each entry, newest first, and each of the others once.
void AddToPlan(DraftWorld& draft, const LedgerEntry& entry, bool is_whole, RevertPlan& plan);
void ListSteps(DraftWorld& draft, RevertPlan& plan);
void ListReferrers(const Snapshot& snapshot, RevertPlan& plan);

// A player who logs in after their character was deleted gets a new one. So this gives each mobile
// that a section has stopped pointing at, with that section, in the entries beyond `after` that
// stand.
using FormerLinks = std::multimap<ObjectId, ObjectId>;
FormerLinks FindFormerLinks(LedgerView& ledger, Codec codec, EntryId after,
                            const std::function<bool(EntryId)>& stands);
bool RevivesMobiles(const RevertPlan& plan);
void ListDisplaced(const FormerLinks& links, RevertPlan& plan);

inline bool IsRecordOfRestoring(const Layout& layout) {
  return layout.HasLayer(saved::kReplacement.layer);
}

}  // namespace shardkeep::detail
