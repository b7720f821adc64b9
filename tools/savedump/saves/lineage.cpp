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
  const std::optional<Identity> object = ledger.save.Identify(id);
  return object && object->Place() == detail::kOffWorldPlace;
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

Lineage::Lineage(SavedLedger& ledger, ObjectId id)
    : ledger_(ledger), id_(id), followed_{id}, existing_{id} {}

void Lineage::GoBackTo(detail::EntryId after, const Hindsight::Seen& seen, const Visit& visit) {
  sieve_.through = std::min(sieve_.through, seen.newest_entry);
  if (IsAtItsStart() || after >= sieve_.through) return;
  sieve_.after = after;
  // The object itself is followed in any case, so one that is gone has no holders until then.
  holders_.clear();
  for (const auto& [held, holder] : seen.parents) {
    if (holder != ObjectId()) holders_.push_back(holder);
  }
  ChooseKeys();
  ledger_.view.ForEachNewestFirst(sieve_, [&](const LedgerEntry& entry) {
    const Steps steps = TakeIn(entry);
    const ObjectChange* const move = steps.contains(id_) ? nullptr : MoveOfHolderIn(entry);
    if (move != nullptr && !visit(entry, *move, true)) return false;
    for (const auto& [stack, change] : steps) {
      if (!visit(entry, *change, false)) return false;
    }
    if (move == nullptr && steps.empty()) return true;
    FindHoldersAfter(entry.id - 1, seen);
    ChooseKeys();
    return !IsAtItsStart();
  });
  sieve_.through = after;
}

const ObjectChange* Lineage::MoveOfHolderIn(const LedgerEntry& entry) const {
  const auto move = std::ranges::find_if(entry.changes, [&](const ObjectChange& change) {
    return std::ranges::count(holders_, change.id) > 0 &&
           FindCellChange(ledger_.codec, change, saved::kParent) != nullptr;
  });
  return move != entry.changes.end() ? &*move : nullptr;
}

void Lineage::FindHoldersAfter(detail::EntryId entry, const Hindsight::Seen& seen) {
  holders_.clear();
  if (!existing_.contains(id_)) return;
  for (const Identity& object : ledger_.past.ChainAfter(id_, entry, seen)) {
    if (object.id != id_) holders_.push_back(object.id);
  }
}

// A mobile is in nothing, and is a key of all that it has done.
void Lineage::ChooseKeys() {
  sieve_.keys.clear();
  for (const ObjectId id : existing_) sieve_.keys.push_back(id.serial);
  for (const ObjectId id : holders_) {
    if (KindOf(id.serial) == EntityKind::kItem) sieve_.keys.push_back(id.serial);
  }
}

// A source matters only before the entry in which it gave, so it is followed from the next one on.
Lineage::Steps Lineage::TakeIn(const LedgerEntry& entry) {
  Steps steps;
  std::set<ObjectId> removed;
  std::vector<ObjectId> sources;
  for (const ObjectChange& change : entry.changes) {
    if (!followed_.contains(change.id)) continue;
    if (change.kind == ObjectChange::Kind::kRemoved) removed.insert(change.id);
    // One that was removed first has only changed its class.
    if (change.kind == ObjectChange::Kind::kAdded && !removed.contains(change.id))
      existing_.erase(change.id);
    if (change.id != id_ && AmountGained(ledger_, change) <= 0 &&
        FindCellChange(ledger_.codec, change, saved::kParent) == nullptr)
      continue;
    steps[change.id] = &change;
    std::ranges::copy(SourcesOf(ledger_, entry, change), std::back_inserter(sources));
  }
  for (const ObjectId source : sources) FollowSource(source);
  return steps;
}

void Lineage::FollowSource(ObjectId source) {
  constexpr std::size_t kMostStacks = 200;  // Money mixes, so a purse may lead to every other.
  if (followed_.contains(source) || LiesOffWorld(ledger_, source)) return;
  if (followed_.size() == kMostStacks) {
    is_cut_short_ = true;
    return;
  }
  followed_.insert(source);
  existing_.insert(source);
}

}  // namespace shardkeep::savedump
