#include "saves/lineage.h"

namespace shardkeep::savedump {
namespace {

using detail::LedgerEntry;
using detail::ObjectChange;

// The other stacks of `change`'s type whose amount goes the other way, if its own goes by `sign`.
std::vector<ObjectId> CounterpartsOf(SavedLedger& ledger, const LedgerEntry& entry,
                                     const ObjectChange& change, int sign) {
  std::vector<ObjectId> found;
  if (AmountGained(ledger, change) * sign <= 0) return found;
  for (const ObjectChange& other : entry.changes) {
    if (other.layout == change.layout && other.id != change.id &&
        AmountGained(ledger, other) * sign < 0)
      found.push_back(other.id);
  }
  return found;
}

bool LiesOffWorld(SavedLedger& ledger, ObjectId id) {
  const Identity* const object = ledger.Present(id);
  return object != nullptr && object->Place() == detail::kOffWorldPlace;
}

}  // namespace

std::int64_t AmountGained(SavedLedger& ledger, const ObjectChange& change) {
  const detail::CellChange* const amount = FindCellChange(ledger.codec, change, saved::kAmount);
  if (amount == nullptr) return 0;
  if (change.kind != ObjectChange::Kind::kChanged) {  // One sword for another is no merge.
    const auto* const stacks = FindCellChange(ledger.codec, change, saved::kStackable);
    if (stacks == nullptr || stacks->before.bytes + stacks->after.bytes != "\x01") return 0;
  }
  const detail::Layout::Cell& cell = ledger.codec.LayoutAt(change.layout).At(amount->cell);
  return ledger.codec.IntegerIn(cell, amount->after).value_or(0) -
         ledger.codec.IntegerIn(cell, amount->before).value_or(0);
}

std::vector<ObjectId> SourcesOf(SavedLedger& ledger, const LedgerEntry& entry,
                                const ObjectChange& change) {
  return CounterpartsOf(ledger, entry, change, 1);
}

std::vector<ObjectId> TakersOf(SavedLedger& ledger, const LedgerEntry& entry,
                               const ObjectChange& change) {
  return CounterpartsOf(ledger, entry, change, -1);
}

Lineage TraceBack(SavedLedger& ledger, ObjectId id) {
  constexpr std::size_t kMostStacks = 200;  // Money mixes, so a purse may lead to every other.
  Lineage lineage;
  std::map<std::pair<detail::EntryId, ObjectId>, Lineage::Step> steps;
  using Reach = std::map<ObjectId, detail::EntryId>;  // Each stack matters before this entry.
  Reach followed = {{id, UINT64_MAX}};
  for (Reach wanted = followed; !wanted.empty();) {
    const Reach round = std::exchange(wanted, {});
    detail::LedgerView::Sieve sieve{.through = 0};
    for (const auto& [stack, end] : round) {
      sieve.keys.push_back(stack.serial);
      sieve.through = std::max(sieve.through, end - 1);
    }
    ledger.view.ForEach(sieve, [&](const LedgerEntry& entry) {
      std::shared_ptr<const LedgerEntry> kept;
      for (std::size_t i = 0; i < entry.changes.size(); ++i) {
        const ObjectChange& change = entry.changes[i];
        const auto reach = round.find(change.id);
        if (reach == round.end() || entry.id >= reach->second) continue;
        if (change.id != id && AmountGained(ledger, change) <= 0 &&
            FindCellChange(ledger.codec, change, saved::kParent) == nullptr)
          continue;
        if (kept == nullptr) kept = std::make_shared<const LedgerEntry>(entry);
        steps[{entry.id, change.id}] = {kept, i};
        ledger.save.context.CheckRows(steps.size());
        for (const ObjectId source : SourcesOf(ledger, entry, change)) {
          if (LiesOffWorld(ledger, source)) continue;
          if (!followed.contains(source) && followed.size() == kMostStacks) {
            lineage.is_cut_short = true;
          } else if (followed[source] < entry.id) {
            wanted[source] = followed[source] = entry.id;
          }
        }
      }
    });
  }
  for (auto& [key, step] : steps) lineage.steps.push_back(std::move(step));
  return lineage;
}

}  // namespace shardkeep::savedump
