#include "history/revert_selection.h"

#include "base/wrapping.h"
#include "history/entry_text.h"
#include "ledger/prop_change.h"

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

bool IsWithin(std::string_view path, std::string_view outer) {
  return path.starts_with(outer) && path.substr(outer.size()).starts_with('.');
}

// By how much a change has lowered a field. Nothing if it did not change that field.
std::optional<std::int64_t> FallOf(Codec codec, const ObjectChange& change,
                                   const std::string& field) {
  const Layout& cells = codec.LayoutAt(change.layout);
  if (change.children && cells.At(change.children->cell).key == field) return 0;
  for (const CellChange& changed : change.cells) {
    const Layout::Cell& cell = cells.At(changed.cell);
    if (cell.key != field) {
      if (!IsChangeOfProp(cell, changed) || !IsWithin(field, cell.key)) continue;
      for (const PropDifference& part : DifferencesIn(cell, changed)) {
        if (part.name == field) return WrappingMinus(0, part.Gain().value_or(0));
        if (IsWithin(field, part.name) || IsWithin(part.name, field)) return 0;
      }
      continue;
    }
    return WrappingMinus(codec.IntegerIn(cell, changed.before).value_or(0),
                         codec.IntegerIn(cell, changed.after).value_or(0));
  }
  return std::nullopt;
}

}  // namespace

RevertSelection::RevertSelection(LedgerView& ledger, DraftWorld& draft, const Registry& types,
                                 const Reviver& reviver, TakeBackRules rules)
    : ledger_(ledger),
      draft_(draft),
      packed_(ledger),
      reverter_(draft, packed_, types, reviver, std::move(rules),
                [this](const LedgerEntry& entry, ObjectId id, const std::string& field) {
                  return !Blockers(entry, {Obstacle::Cause::kChanged, id, "", field}, 1).empty();
                }) {}

std::vector<Verdict> RevertSelection::Run(const LedgerQuery& query, WhenBlocked when_blocked) {
  when_blocked_ = when_blocked;
  const bool cascades = when_blocked == WhenBlocked::kCascade;
  Choose(query);
  if (chosen_.empty()) return {};
  ledger_.ForEach({.after = *chosen_.begin(), .keys = {kKeyOfReverts}}, [&](LedgerEntry& entry) {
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
  query.ForEach(ledger_, [&](LedgerEntry& read) {
    if (read.changes.empty() && read.reverts.empty() && query.ids.empty()) return;
    const LedgerEntry& entry = Keep(read);
    chosen_.insert(entry.id);
    if (query.actor) actors.insert(entry.actor);
    for (const ObjectChange& change : entry.changes) {
      if (query.object && IsNamedBy(change.id, *query.object)) objects.insert(change.id);
    }
  });
  RefuseAmbiguous("actor", query.actor, actors);
  RefuseAmbiguous("object", query.object, objects);
}

// It moves from `entry`, unless that is kept already.
const LedgerEntry& RevertSelection::Keep(LedgerEntry& entry) {
  constexpr std::size_t kMostChangesKept = 4 * kMostObjectsReverted;
  const EntryId id = entry.id;
  const auto [kept, is_new] = entries_.try_emplace(id, std::move(entry));
  packed_.Keep(id);
  if (is_new) changes_kept_ += kept->second.changes.size();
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
  suspects_.clear();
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
        Judge(verdict);
        if (verdict.kind == Verdict::Kind::kReverted) taken_back_by_[id] = 0;
      }
    }
    if (!Stands(id)) continue;
    for (const EntryId reverted : entry.reverts) taken_back_by_.try_emplace(reverted, id);
  }
  return verdicts;
}

void RevertSelection::Judge(Verdict& verdict) {
  const LedgerEntry& entry = *verdict.entry;
  Remainder remainder;
  if (when_blocked_ == WhenBlocked::kTakeBackPartly) {
    remainder = reverter_.TakeBackWhatStands(entry);
  } else {
    remainder.obstacles = reverter_.TakeBack(entry);
    remainder.is_all = !remainder.obstacles.empty();
  }
  for (const Obstacle& obstacle : remainder.obstacles)
    verdict.reasons.push_back(Explain(entry, obstacle));
  if (remainder.is_all) verdict.kind = Verdict::Kind::kBlocked;
  if (!remainder.is_all) verdict.objects_left = remainder.objects;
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
  const auto is_wanted = [&](const ObjectChange& change) { return wanted.contains(change.id); };
  ledger_.ForEach(sieve, [&](LedgerEntry& read) {
    if (std::ranges::none_of(read.changes, is_wanted)) return;
    const LedgerEntry& entry = Keep(read);
    for (const ObjectChange& change : entry.changes) {
      if (is_wanted(change)) histories_[change.id].emplace_back(entry.id, &change);
    }
    has_found = true;
  });
  return has_found;
}

Verdict::Reason RevertSelection::Explain(const LedgerEntry& entry, const Obstacle& obstacle) {
  const ObjectId id = obstacle.object;
  if (id.serial == Serial{}) return {obstacle.text, {}};
  Verdict::Reason reason{
      Concat(draft_.Has(id) ? draft_.TitleOf(id) : Concat(id), ": ", obstacle.text),
      Blockers(entry, obstacle,
               when_blocked_ == WhenBlocked::kCascade ? SIZE_MAX : Verdict::kMostShown + 1)};
  if (reason.blockers.empty() && obstacle.cause != Obstacle::Cause::kOther)
    reason.text += ", by something that the ledger did not record";
  return reason;
}

// The newest `most`. For an amount, they are the latest that together took enough of it.
std::vector<EntryId> RevertSelection::Blockers(const LedgerEntry& entry, const Obstacle& obstacle,
                                               std::size_t most) {
  if (obstacle.cause == Obstacle::Cause::kOther) return {};
  const std::size_t successions = draft_.successions.earlier_ids.size();
  if (std::exchange(successions_known_, successions) != successions) suspects_.clear();
  const auto [known, is_new] =
      suspects_.try_emplace({obstacle.object, obstacle.cause, obstacle.field});
  Suspects& suspects = known->second;
  if (is_new) suspects.all = FindSuspects(obstacle);
  for (; suspects.passed < suspects.all.size(); ++suspects.passed) {
    const Suspects::One& suspect = suspects.all[suspects.passed];
    if (suspect.entry <= entry.id) break;
    if (Stands(suspect.entry)) suspects.standing.push_back(suspect);
  }

  std::vector<EntryId> blockers;
  const bool is_of_amount = obstacle.cause == Obstacle::Cause::kLowered;
  std::int64_t shortfall = obstacle.shortfall;
  for (const Suspects::One& suspect : suspects.standing) {
    if (blockers.size() == most || (is_of_amount && shortfall <= 0)) break;
    if (is_of_amount) shortfall -= suspect.fall;
    if (blockers.empty() || blockers.back() != suspect.entry) blockers.push_back(suspect.entry);
  }
  return blockers;
}

std::vector<RevertSelection::Suspects::One> RevertSelection::FindSuspects(
    const Obstacle& obstacle) {
  using Cause = Obstacle::Cause;
  using Kind = ObjectChange::Kind;
  std::vector<Suspects::One> suspects;
  for (const ObjectId alias : draft_.successions.AliasesOf(obstacle.object)) {
    const auto history = histories_.find(alias);
    if (history == histories_.end()) {
      wanted_histories_.insert(alias);
      continue;
    }
    for (const auto& [id, change] : history->second) {
      // That an object was deleted and has been brought back is no change to it.
      if (alias != obstacle.object && change->kind != Kind::kChanged) continue;
      const std::optional<std::int64_t> fall =
          FallOf(draft_.codec, packed_.Whole(entries_.at(id), *change), obstacle.field);
      bool blocks = false;
      if (obstacle.cause == Cause::kChanged) {
        const bool is_revival =
            change->kind == Kind::kAdded && draft_.successions.AliasesOf(change->id).size() > 1;
        blocks = !is_revival && (obstacle.field.empty() || fall.has_value());
      } else if (obstacle.cause == Cause::kLowered) {
        blocks = fall > 0;
      } else {
        blocks =
            change->kind == (obstacle.cause == Cause::kRemoved ? Kind::kRemoved : Kind::kAdded);
      }
      if (blocks) suspects.push_back({id, fall.value_or(0)});
    }
  }
  std::ranges::stable_sort(suspects, std::greater(), &Suspects::One::entry);
  return suspects;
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
