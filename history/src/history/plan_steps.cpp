#include "history/plan_steps.h"

#include "base/wrapping.h"
#include "history/referrers.h"
#include "history/update_record.h"
#include "ledger/prop_change.h"

namespace shardkeep::detail {
namespace {

// The draft's record, in which links that the ledger gave lead to what has taken their targets'
// places.
std::string WithLinksFollowed(DraftWorld& draft, ObjectId id, ByteSpan stored) {
  SplitRecord object = draft.Find(id).value();
  const Layout& layout = draft.codec.LayoutAt(object.layout);
  const SplitRecord untouched = stored.empty() ? SplitRecord() : draft.codec.Split(stored);
  const bool is_all_new = stored.empty() || untouched.layout != object.layout;
  const Rewrite follow{[&](ObjectId link) {
    const ObjectId latest = draft.Follow(link);
    return draft.Has(latest) ? latest : link;
  }};
  for (std::size_t i = 0; i < layout.field_count && !IsRecordOfRestoring(layout); ++i) {
    if (is_all_new || untouched.cells[i] != object.cells[i])
      object.cells[i] = draft.codec.Rewritten(layout.At(i), object.cells[i], follow);
  }
  return draft.codec.Join(object);
}

std::set<ObjectId> RevivedIn(const RevertPlan& plan) {
  std::set<ObjectId> revived;
  for (const Change::Step& step : plan.revivals) revived.insert(step.id);
  return revived;
}

}  // namespace

TakeBackRules RulesFor(const RevertRequest& request, const Manifest& store) {
  const std::vector<ObjectId> erased = AllOf(store.erasures.list).objects;
  return {request.blanks_secrets, {erased.begin(), erased.end()}};
}

void AddToPlan(DraftWorld& draft, const LedgerEntry& entry, bool is_whole, RevertPlan& plan) {
  plan.reverts.push_back(entry.id);
  for (const QuantityFlow& flow : entry.flows) {
    // In an act, what seems to have moved was minted in some objects and burned in others.
    const std::int64_t apart = !is_whole && entry.act != 0 ? flow.moved : 0;
    ConservedTotal::Flow& reversed = (is_whole ? plan.flows : plan.leeway)[flow.quantity];
    reversed = {WrappingPlus(reversed.minted, WrappingPlus(flow.burned, apart)),
                WrappingPlus(reversed.burned, WrappingPlus(flow.minted, apart))};
  }
  if (constexpr std::string_view kTimer = "timer "; entry.action.starts_with(kTimer))
    plan.fired.emplace(draft.Follow(entry.actor), entry.action.substr(kTimer.size()));
  for (const ObjectChange& change : entry.changes) {
    const ObjectId id = draft.Follow(change.id);
    if (entry.act != 0 && KindOf(id.serial) == EntityKind::kSection &&
        IsRecordOfUpdate(draft.codec.LayoutAt(change.layout)))
      plan.updates.insert(id);
    if (draft.Has(id)) plan.goes_back_to[id] = entry.time;
    for (const CellChange& cell : change.cells) {
      if (!cell.is_amount) continue;
      const Layout::Cell& field = draft.codec.LayoutAt(change.layout).At(cell.cell);
      plan.amounts.emplace(id, field.key);
      if (!IsChangeOfProp(field, cell)) continue;
      for (const PropDifference& part : DifferencesIn(field, cell)) {
        if (part.is_amount) plan.amounts.emplace(id, part.name);
      }
    }
  }
}

void ListSteps(DraftWorld& draft, RevertPlan& plan) {
  for (const ObjectId id : draft.ChangedIds()) {
    const ByteSpan stored = draft.stored.Find(id).value_or(Record()).bytes;
    Change::Step step{id, std::string(AsText(stored)),
                      draft.Has(id) ? WithLinksFollowed(draft, id, stored) : ""};
    if (step.before == step.after) continue;
    if (step.after.empty()) {
      plan.removals.push_back(std::move(step));
    } else if (stored.empty()) {
      plan.revivals.push_back(std::move(step));
    } else {
      plan.alterations.push_back(std::move(step));
    }
  }
  const std::size_t count = plan.removals.size() + plan.revivals.size() + plan.alterations.size();
  if (count > kMostObjectsReverted) {
    throw Error(Concat("that would change ", count, " objects, and one revert takes at most ",
                       kMostObjectsReverted, "; revert a part at a time, the newest first"));
  }
}

// Deleting an object leaves the links to it as they are, so the ledger does not know who has them.
void ListReferrers(const Snapshot& snapshot, RevertPlan& plan) {
  if (plan.revivals.empty()) return;
  std::set<ObjectId> settled;
  for (const auto* steps : {&plan.removals, &plan.alterations}) {
    for (const Change::Step& step : *steps) settled.insert(step.id);
  }
  plan.referrers = FindReferrers(snapshot, RevivedIn(plan));
  std::erase_if(plan.referrers, [&](ObjectId id) { return settled.contains(id); });
}

FormerLinks FindFormerLinks(LedgerView& ledger, Codec codec, EntryId after,
                            const std::function<bool(EntryId)>& stands) {
  FormerLinks links;
  ledger.ForEach({.after = after}, [&](const LedgerEntry& entry) {
    for (const ObjectChange& change : entry.changes) {
      if (KindOf(change.id.serial) != EntityKind::kSection || !stands(entry.id) ||
          change.kind != ObjectChange::Kind::kChanged)
        continue;
      for (const CellChange& changed : change.cells) {
        const Layout::Cell& cell = codec.LayoutAt(change.layout).At(changed.cell);
        if (cell.field == nullptr || changed.before.is_secret) continue;
        const Value before = codec.Decode(cell, changed.before);
        const ObjectId link = LinkOf(&before);
        if (link != ObjectId() && KindOf(link.serial) == EntityKind::kMobile)
          links.emplace(link, change.id);
      }
    }
  });
  return links;
}

bool RevivesMobiles(const RevertPlan& plan) {
  return std::ranges::any_of(plan.revivals, [](const Change::Step& step) {
    return KindOf(step.id.serial) == EntityKind::kMobile;
  });
}

void ListDisplaced(const FormerLinks& links, RevertPlan& plan) {
  for (const Change::Step& step : plan.revivals) {
    const auto [first, last] = links.equal_range(step.id);
    for (auto link = first; link != last; ++link)
      plan.displaced.emplace_back(link->second, step.id);
  }
}

}  // namespace shardkeep::detail
