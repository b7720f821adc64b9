#include "history/entry_ties.h"

namespace shardkeep::detail {
namespace {

bool MayHoldAmount(const Layout& layout, const ObjectChange& change) {
  return change.kind != ObjectChange::Kind::kChanged ||
         std::ranges::any_of(change.cells, [&](const CellChange& changed) {
           // An amount that comes with a new map of props is not marked.
           const Layout::Cell& cell = layout.At(changed.cell);
           return changed.is_amount || cell.Is(saved::kAmount) || cell.Is(saved::kProps);
         });
}

}  // namespace

EntryTies::EntryTies(const DraftWorld& draft, const PackedCells& packed, const LedgerEntry& entry) {
  for (const ObjectChange& change : entry.changes) kinds_[draft.Follow(change.id)] = change.kind;
  const bool moves_amounts =
      entry.act == 0 &&
      std::ranges::any_of(entry.flows, [](const QuantityFlow& flow) { return flow.moved != 0; });
  std::optional<ObjectId> first_with_amount;
  for (const ObjectChange& change : entry.changes) {
    const ObjectId id = draft.Follow(change.id);
    TieLinks(draft, id, packed.Whole(entry, change));
    if (!moves_amounts || !MayHoldAmount(draft.codec.LayoutAt(change.layout), change)) continue;
    first_with_amount = first_with_amount.value_or(id);
    TieBoth(*first_with_amount, id);
  }
}

void EntryTies::TieBoth(ObjectId one, ObjectId other) {
  holds_back_.emplace(one, other);
  holds_back_.emplace(other, one);
}

void EntryTies::TieLinks(const DraftWorld& draft, ObjectId id, const ObjectChange& change) {
  for (const CellChange& changed : change.cells) {
    const Layout::Cell& cell = draft.codec.LayoutAt(change.layout).At(changed.cell);
    for (const CellValue* value : {&changed.before, &changed.after}) {
      for (const ObjectId link : draft.codec.LinksIn(cell, *value)) {
        const auto target = kinds_.find(draft.Follow(link));
        if (target == kinds_.end()) continue;
        if (!cell.Is(saved::kParent) || target->second != ObjectChange::Kind::kChanged)
          TieBoth(id, target->first);
      }
    }
  }
  if (!change.children) return;
  for (const ChildrenChange::Leaver& leaver : change.children->left)
    holds_back_.emplace(id, draft.Follow(leaver.id));
  for (const ObjectId child : change.children->came) holds_back_.emplace(id, draft.Follow(child));
}

void EntryTies::AddWithThoseTied(ObjectId id, std::set<ObjectId>& left) const {
  for (std::vector<ObjectId> due = {id}; !due.empty();) {
    const ObjectId next = due.back();
    due.pop_back();
    if (!kinds_.contains(next) || !left.insert(next).second) continue;
    const auto [first, last] = holds_back_.equal_range(next);
    for (auto tie = first; tie != last; ++tie) due.push_back(tie->second);
  }
}

}  // namespace shardkeep::detail
