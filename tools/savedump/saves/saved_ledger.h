// A save's ledger, with what it takes to show its entries.
#pragma once

#include <map>

#include "history/entry_text.h"
#include "ledger/ledger_query.h"
#include "saves/scan.h"

namespace shardkeep::savedump {

class SavedLedger {
 public:
  // The ledger of the snapshot that `options` names, and its filters. Throws UsageError if the save
  // is of a kind that has none.
  SavedLedger(const Options& options, Context& context,
              detail::LedgerView::Search search = detail::LedgerView::Search::kAtOnce);

  // The object as the snapshot has it. Null if it is gone.
  const Identity* Present(ObjectId id);
  std::string TitleOf(ObjectId id);

  // Its type, and its name and amount as far as the entry or the snapshot gives them.
  Identity Identify(const detail::ObjectChange& change);

  Save save;
  detail::LedgerQuery query;
  detail::LedgerView view;
  detail::Codec codec;

 private:
  std::map<ObjectId, std::optional<Identity>> present_;
};

// Notes what the ledger lacks, and returns the exit status.
int ReportDamage(const detail::LedgerView& ledger, Context& context);

// A row for each prop that differs, named by its path.
void AddChangedProps(const detail::Layout::Cell& cell, const detail::CellChange& changed,
                     Table& fields);

// Rows of field, before and after, as diff has them.
Table ChangedFieldsOf(detail::Codec codec, const detail::ObjectChange& change);

std::string_view NameOfKind(detail::ObjectChange::Kind kind);

// For a list whose pages count back from the latest. The whole list reports damage in any file, and
// a page opens only the files that it needs.
inline detail::LedgerView::Search SearchForPage(const Options& options) {
  return options.limit ? detail::LedgerView::Search::kAsNeeded
                       : detail::LedgerView::Search::kAtOnce;
}

// An entry's "actor", "actor_generation", "actor_name", "staff" and "sudo_user". `ledger` may be
// null if the entry has no actor.
Facts WhoFacts(SavedLedger* ledger, const detail::LedgerEntry& entry);

}  // namespace shardkeep::savedump
