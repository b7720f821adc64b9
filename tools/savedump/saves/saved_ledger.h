// A save's ledger, with what it takes to show its entries.
#pragma once

#include <map>

#include "history/entry_text.h"
#include "ledger/ledger_query.h"
#include "saves/hindsight.h"
#include "saves/scan.h"

namespace shardkeep::savedump {

// Which entries have been taken back, by a revert that has not been taken back itself.
class Reverts {
 public:
  // As of the newest snapshot, unless the save's is not in its past.
  explicit Reverts(Save& save) : save_(save) {}

  // The revert's own entry, or 0.
  EntryId Of(EntryId entry);

 private:
  Save& save_;
  std::optional<detail::LedgerView> view_;
  EntryId read_after_ = UINT64_MAX;
  std::map<EntryId, EntryId> taken_back_by_;
};

class SavedLedger {
 public:
  // The ledger of the snapshot that `options` names, and its filters. Throws UsageError if the save
  // is of a kind that has none.
  SavedLedger(const Options& options, Context& context,
              detail::LedgerView::Search search = detail::LedgerView::Search::kAtOnce);

  // These are of an object that `entry` mentions, whether or not it has been deleted since. The
  // last is for after its ID: ` (Bag "a backpack")`.
  std::optional<Identity> Known(ObjectId id, EntryId entry);
  std::string TitleOf(ObjectId id, EntryId entry);
  std::string Describe(ObjectId id, EntryId entry);

  // Its type, and its name and amount as far as they are known.
  Identity Identify(const detail::LedgerEntry& entry, const detail::ObjectChange& change);

  // Its outermost holder after the entry, or before if that has deleted it. Nothing if it had none.
  std::optional<Identity> OwnerIn(const detail::LedgerEntry& entry,
                                  const detail::ObjectChange& change);

  Save save;
  detail::LedgerFilters filters;  // With IDs for names.
  detail::LedgerQuery query;
  detail::LedgerView view;
  detail::Codec codec;
  Hindsight past{save};
  Reverts reverts{save};
  bool names_the_deleted = true;  // That takes more reading.
};

// Notes what the ledger lacks, and returns the exit status.
int ReportDamage(const detail::LedgerView& ledger, Context& context);

// A row for each prop that differs, named by its path.
void AddChangedProps(const detail::Layout::Cell& cell, const detail::CellChange& changed,
                     Table& fields);

// Rows of field, before and after, as diff has them.
Table ChangedFieldsOf(detail::Codec codec, const detail::ObjectChange& change,
                      const DescribeLink& describe = nullptr);

std::string_view NameOfKind(detail::ObjectChange::Kind kind);

// For a list whose pages count back from the latest. The whole list reports damage in any file, and
// a page opens only the files that it needs.
inline detail::LedgerView::Search SearchForPage(const Options& options) {
  return options.limit ? detail::LedgerView::Search::kAsNeeded
                       : detail::LedgerView::Search::kAtOnce;
}

// "staff root", a character's name and ID, or "-".
std::string DoerText(SavedLedger& ledger, const detail::LedgerEntry& entry);

// An entry's "actor", "actor_generation", "actor_name", "staff" and "sudo_user". `ledger` may be
// null if the entry has no actor.
Facts WhoFacts(SavedLedger* ledger, const detail::LedgerEntry& entry);

// An object's serial, generation and name, as "KEY", "KEY_generation" and "KEY_name". They are null
// if there is none. One with no name goes by its type.
Facts NamedFacts(const std::string& key, const std::optional<Identity>& object);

}  // namespace shardkeep::savedump
