#include "ledger/ledger_query.h"

#include "base/concat.h"
#include "base/time_text.h"

namespace shardkeep::detail {
namespace {

enum class Bound : bool { kSince, kUntil };

// Gives a bound to `time` if `text` is one, and otherwise to `entry`. An entry that is named lies
// within its own bound.
void ParseBound(Bound bound, const std::string& text, StoreReader& store, WallTime now,
                WallTime& time, EntryId& entry) {
  const std::string subject = bound == Bound::kSince ? "--since: " : "--until: ";
  if (Trim(text).starts_with('#')) {
    const EntryId named = ParseInteger<EntryId>(Trim(text).substr(1)).value_or(0);
    if (named == 0)
      throw UsageError(Concat(subject, "\"", Printable(text), "\" is not an entry, such as #12"));
    entry = bound == Bound::kSince ? named - 1 : named;
  } else if (const auto number = SelectByNumberOrName(store.Contents(), Trim(text))) {
    entry = store.Open(*number).Info().ledger.newest;
  } else if (const auto parsed = AsUsage(subject, [&] { return ParseTime(text, now); })) {
    time = *parsed;
  } else {
    throw UsageError(subject + NoSuchRestorePoint(store.Path(), store.Contents(), text));
  }
}

std::set<EntryId> ParseEntryIds(const std::string& text) {
  std::set<EntryId> ids;
  for (std::string_view word : Split(text, ", ")) {
    if (word.starts_with('#')) word.remove_prefix(1);
    ids.insert(ParseInteger<EntryId>(word).value_or(0));
  }
  if (ids.empty() || ids.contains(0))
    throw UsageError(Concat("--id takes the numbers of entries, as in 12,15, and not \"",
                            Printable(text), "\""));
  return ids;
}

}  // namespace

LedgerQuery::LedgerQuery(const LedgerFilters& filters, StoreReader& store, WallTime now)
    : action_(filters.action), staff_(filters.staff) {
  if (filters.actor) actor = RequireObjectId(*filters.actor);
  if (filters.object) object = RequireObjectId(*filters.object);
  if (object || actor) sieve_.keys = {(object ? *object : *actor).serial};
  if (filters.area) area_ = Area::Parse(*filters.area);
  if (filters.map) {
    map_ = ParseInteger<std::int64_t>(Trim(*filters.map));
    if (!map_) throw UsageError("--map takes a map's number");
  }
  if (filters.since)
    ParseBound(Bound::kSince, *filters.since, store, now, sieve_.since, sieve_.after);
  if (filters.until)
    ParseBound(Bound::kUntil, *filters.until, store, now, sieve_.until, sieve_.through);
  if (sieve_.since > sieve_.until || sieve_.after > sieve_.through)
    throw UsageError("--since is later than --until");
  if (!filters.ids) return;
  ids = ParseEntryIds(*filters.ids);
  sieve_.after = std::max(sieve_.after, *ids.begin() - 1);
}

std::optional<LedgerView::Sieve> LedgerQuery::AfterItsEnd() const {
  if (sieve_.through != UINT64_MAX) return LedgerView::Sieve{.after = sieve_.through};
  if (sieve_.until == WallTime::max()) return std::nullopt;
  return LedgerView::Sieve{.since = sieve_.until + std::chrono::milliseconds(1)};
}

bool LedgerQuery::Matches(const LedgerEntry& entry) const {
  if (!ids.empty() && !ids.contains(entry.id) && !ids.contains(entry.act)) return false;
  if (among && !among->contains(entry.id)) return false;
  if (actor && !IsNamedBy(entry.actor, *actor)) return false;
  if (action_ && entry.action != *action_ && !entry.action.starts_with(*action_ + " "))
    return false;
  if (staff_ && !(entry.staff && !staff_->empty() &&
                  (entry.staff->user == *staff_ || entry.staff->sudo_user == *staff_)))
    return false;
  const auto is_the_object = [&](const ObjectChange& change) {
    return IsNamedBy(change.id, *object);
  };
  if (object && std::ranges::none_of(entry.changes, is_the_object)) return false;
  return (!area_ && !map_) || std::ranges::any_of(entry.places, [&](const Place& place) {
           return (!map_ || place.map == *map_) && (!area_ || area_->Contains(place.x, place.y));
         });
}

std::chrono::milliseconds LedgerQuery::SpanIn(const LedgerView& ledger) const {
  const ChunkHead extent = ledger.Extent().value_or(ChunkHead());
  return std::min(extent.latest, sieve_.until) - std::max(extent.earliest, sieve_.since);
}

void LedgerQuery::ForEach(LedgerView& ledger, const LedgerView::Visit& visit) const {
  ForEachBetween(0, UINT64_MAX, ledger, visit);
}

void LedgerQuery::ForEachBetween(EntryId after, EntryId through, LedgerView& ledger,
                                 const LedgerView::Visit& visit) const {
  LedgerView::Sieve sieve = sieve_;
  sieve.after = std::max(sieve.after, after);
  sieve.through = std::min(LastThatMayMatch(ledger), through);
  if (sieve.after >= sieve.through) return;
  ledger.ForEach(sieve, [&](LedgerEntry& entry) {
    if (Matches(entry)) visit(entry);
  });
}

// Nothing says where an act ends, so only for one of those is the rest of the ledger read.
EntryId LedgerQuery::LastThatMayMatch(LedgerView& ledger) const {
  if (ids.empty()) return sieve_.through;
  return ledger.OpensAnyAct(ids) ? sieve_.through : std::min(sieve_.through, *ids.rbegin());
}

void LedgerQuery::ForEachNewestFirst(LedgerView& ledger,
                                     const LedgerView::VisitWhile& visit) const {
  LedgerView::Sieve sieve = sieve_;
  sieve.through = LastThatMayMatch(ledger);
  ledger.ForEachNewestFirst(
      sieve, [&](const LedgerEntry& entry) { return !Matches(entry) || visit(entry); });
}

}  // namespace shardkeep::detail
