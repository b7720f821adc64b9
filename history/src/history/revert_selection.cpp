#include "history/revert_selection.h"

#include "base/wrapping.h"
#include "history/entry_text.h"

namespace shardkeep::detail {
namespace {

// Serials are reused, and a revert must not take a stranger's doings for those that were meant.
void RefuseAmbiguous(const char* option, std::optional<ObjectId> given,
                     const std::set<ObjectId>& ids) {
  if (!given || given->generation != 0 || ids.empty()) return;
  throw UsageError(
      Concat("--", option, " ", given->serial,
             " is only a serial, and serials are reused; give the whole ID: ", Join(ids, " or ")));
}

// By how much a change has lowered a field. Nothing if it did not change that field.
std::optional<std::int64_t> FallOf(Codec codec, const ObjectChange& change,
                                   const std::string& field) {
  const Layout& cells = codec.LayoutAt(change.layout);
  if (change.children && cells.At(change.children->cell).key == field) return 0;
  for (const CellChange& changed : change.cells) {
    const Layout::Cell& cell = cells.At(changed.cell);
    if (cell.key != field) continue;
    return WrappingMinus(codec.IntegerIn(cell, changed.before).value_or(0),
                         codec.IntegerIn(cell, changed.after).value_or(0));
  }
  return std::nullopt;
}

}  // namespace

RevertSelection::RevertSelection(LedgerView& ledger, DraftWorld& draft, const Registry& types,
                                 const Reviver& reviver, bool blanks_secrets)
    : ledger_(ledger),
      draft_(draft),
      reverter_(draft, types, reviver, blanks_secrets,
                [this](const LedgerEntry& entry, ObjectId id, const std::string& field) {
                  return !Blockers(entry, {Obstacle::Cause::kChanged, id, "", field}).empty();
                }) {}

std::vector<Verdict> RevertSelection::Run(const LedgerQuery& query, bool cascades) {
  Choose(query);
  if (chosen_.empty()) return {};
  ledger_.ForEach({.after = *chosen_.begin(), .keys = {kKeyOfReverts}}, [&](const auto& entry) {
    if (!entry.reverts.empty()) Keep(entry);
  });
  std::vector<Verdict> verdicts = TryUntilAllIsKnown();
  while (cascades && Cascade(verdicts)) verdicts = TryUntilAllIsKnown();
  while (cascades && DropNeedlessCascade(verdicts)) verdicts = TryUntilAllIsKnown();
  return verdicts;
}

void RevertSelection::Choose(const LedgerQuery& query) {
  std::set<ObjectId> actors;
  std::set<ObjectId> objects;
  query.ForEach(ledger_, [&](const LedgerEntry& entry) {
    if (entry.changes.empty() && entry.reverts.empty() && query.ids.empty()) return;
    chosen_.insert(Keep(entry).id);
    if (query.actor) actors.insert(entry.actor);
    for (const ObjectChange& change : entry.changes) {
      if (query.object && IsNamedBy(change.id, *query.object)) objects.insert(change.id);
    }
  });
  RefuseAmbiguous("actor", query.actor, actors);
  RefuseAmbiguous("object", query.object, objects);
}

const LedgerEntry& RevertSelection::Keep(const LedgerEntry& entry) {
  constexpr std::size_t kMostChangesKept = 4 * kMostObjectsReverted;
  const auto [kept, is_new] = entries_.try_emplace(entry.id, entry);
  if (is_new) changes_kept_ += entry.changes.size();
  if (changes_kept_ > kMostChangesKept) {
    throw Error(Concat("that involves over ", kMostChangesKept,
                       " changes; revert a part at a time, the newest first"));
  }
  return kept->second;
}

std::vector<Verdict> RevertSelection::TryUntilAllIsKnown() {
  std::vector<Verdict> verdicts = Try();
  while (ReadWantedHistories()) verdicts = Try();
  return verdicts;
}

// An earlier revert counts unless it has itself been taken back, by a later one or by this one.
std::vector<Verdict> RevertSelection::Try() {
  draft_.Reset();
  taken_back_by_.clear();
  std::vector<Verdict> verdicts;
  for (const auto& [id, entry] : entries_) {
    if (chosen_.contains(id) || cascaded_.contains(id)) {
      Verdict& verdict = verdicts.emplace_back(Verdict{&entry});
      verdict.is_by_cascade = !chosen_.contains(id);
      if (!Stands(id)) {
        verdict.kind = Verdict::Kind::kRevertedBefore;
        verdict.reverted_by = taken_back_by_.at(id);
      } else if (entry.changes.empty() && entry.reverts.empty()) {
        verdict.kind = Verdict::Kind::kChangedNothing;
      } else {
        for (const Obstacle& obstacle : reverter_.TakeBack(entry)) {
          verdict.kind = Verdict::Kind::kBlocked;
          verdict.reasons.push_back(Explain(entry, obstacle));
        }
        if (verdict.kind == Verdict::Kind::kReverted) taken_back_by_[id] = 0;
      }
    }
    if (!Stands(id)) continue;
    for (const EntryId reverted : entry.reverts) taken_back_by_.try_emplace(reverted, id);
  }
  return verdicts;
}

// Returns whether that may change a verdict, or its reasons.
bool RevertSelection::ReadWantedHistories() {
  constexpr std::size_t kMostKeys = 500;  // With more, hardly a chunk would be passed over.
  const std::set<ObjectId> wanted = std::exchange(wanted_histories_, {});
  if (wanted.empty()) return false;
  LedgerView::Sieve sieve{.after = *chosen_.begin()};
  for (const ObjectId id : wanted) {
    histories_.try_emplace(id);
    if (wanted.size() <= kMostKeys) sieve.keys.push_back(id.serial);
  }
  bool has_found = false;
  ledger_.ForEach(sieve, [&](const LedgerEntry& entry) {
    for (std::size_t i = 0; i < entry.changes.size(); ++i) {
      if (!wanted.contains(entry.changes[i].id)) continue;
      histories_[entry.changes[i].id].emplace_back(entry.id, &Keep(entry).changes[i]);
      has_found = true;
    }
  });
  return has_found;
}

Verdict::Reason RevertSelection::Explain(const LedgerEntry& entry, const Obstacle& obstacle) {
  const ObjectId id = obstacle.object;
  if (id.serial == Serial{}) return {obstacle.text, {}};
  Verdict::Reason reason{
      Concat(draft_.Has(id) ? draft_.TitleOf(id) : Concat(id), ": ", obstacle.text),
      Blockers(entry, obstacle)};
  if (reason.blockers.empty() && obstacle.cause != Obstacle::Cause::kOther)
    reason.text += ", by something that the ledger did not record";
  return reason;
}

// Newest first. For an amount, they are the latest that together took enough of it.
std::vector<EntryId> RevertSelection::Blockers(const LedgerEntry& entry, const Obstacle& obstacle) {
  using Cause = Obstacle::Cause;
  if (obstacle.cause == Cause::kOther) return {};
  std::multimap<EntryId, const ObjectChange*, std::greater<>> later;
  for (const ObjectId alias : draft_.successions.AliasesOf(obstacle.object)) {
    const auto history = histories_.find(alias);
    if (history == histories_.end()) {
      wanted_histories_.insert(alias);
      continue;
    }
    for (auto at = history->second.rbegin(); at != history->second.rend() && at->first > entry.id;
         ++at) {
      // That an object was deleted and has been brought back is no change to it.
      const bool is_of_its_life = at->second->kind != ObjectChange::Kind::kChanged;
      if (Stands(at->first) && (alias == obstacle.object || !is_of_its_life)) later.insert(*at);
    }
  }
  std::vector<EntryId> blockers;
  std::int64_t shortfall = obstacle.shortfall;
  for (const auto& [id, change] : later) {
    const std::optional<std::int64_t> fall = FallOf(draft_.codec, *change, obstacle.field);
    bool blocks = false;
    if (obstacle.cause == Cause::kChanged) {
      const bool is_revival = change->kind == ObjectChange::Kind::kAdded &&
                              draft_.successions.AliasesOf(change->id).size() > 1;
      blocks = !is_revival && (obstacle.field.empty() || fall.has_value());
    } else if (obstacle.cause == Cause::kLowered) {
      blocks = shortfall > 0 && fall > 0;
      if (blocks) shortfall -= *fall;
    } else {
      blocks = change->kind == (obstacle.cause == Cause::kRemoved ? ObjectChange::Kind::kRemoved
                                                                  : ObjectChange::Kind::kAdded);
    }
    if (blocks && (blockers.empty() || blockers.back() != id)) blockers.push_back(id);
  }
  return blockers;
}

// Returns whether it has added any.
bool RevertSelection::Cascade(const std::vector<Verdict>& verdicts) {
  const std::size_t before = cascaded_.size();
  for (const Verdict& verdict : verdicts) {
    for (const Verdict::Reason& reason : verdict.reasons) {
      for (const EntryId blocker : reason.blockers) {
        blocks_.emplace(verdict.entry->id, blocker);
        if (!chosen_.contains(blocker)) cascaded_.insert(blocker);
      }
    }
  }
  return cascaded_.size() != before;
}

// Nobody's transaction is taken back for the sake of one that stays blocked all the same. Returns
// whether it has dropped any.
bool RevertSelection::DropNeedlessCascade(const std::vector<Verdict>& verdicts) {
  std::set<EntryId> needed;
  for (auto verdict = verdicts.rbegin(); verdict != verdicts.rend(); ++verdict) {
    const EntryId id = verdict->entry->id;
    if (verdict->kind != Verdict::Kind::kReverted ||
        (verdict->is_by_cascade && !needed.contains(id)))
      continue;
    for (auto edge = blocks_.lower_bound({id, 0}); edge != blocks_.end() && edge->first == id;
         ++edge)
      needed.insert(edge->second);
  }
  return std::erase_if(cascaded_, [&](EntryId id) { return !needed.contains(id); }) > 0;
}

}  // namespace shardkeep::detail
