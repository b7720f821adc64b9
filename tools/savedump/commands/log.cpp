#include "saves/saved_ledger.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::LedgerEntry;
using detail::ObjectChange;

// Text leaves out much of a large entry, unless it is asked for `all`.
std::size_t ShownOf(std::size_t count, bool all) {
  constexpr std::size_t kMostShown = 20;
  return all ? count : std::min(count, kMostShown);
}

// `change` is one of the entry's.
bool IsShown(const SavedLedger& ledger, const LedgerEntry& entry, const ObjectChange& change,
             bool all) {
  return std::cmp_less(&change - entry.changes.data(), ShownOf(entry.changes.size(), all)) ||
         (ledger.query.object && detail::IsNamedBy(change.id, *ledger.query.object));
}

std::vector<const ObjectChange*> ChangesShown(const SavedLedger& ledger, const LedgerEntry& entry,
                                              bool all) {
  std::vector<const ObjectChange*> shown;
  for (const ObjectChange& change : entry.changes) {
    if (IsShown(ledger, entry, change, all)) shown.push_back(&change);
  }
  return shown;
}

bool ShowsAllChanges(const Options& options) {
  return options.all || (options.json && !options.as_text);
}

void ThinToWhatIsShown(SavedLedger& ledger, const Options& options) {
  ledger.view.ThinLargeEntries([&](const LedgerEntry& entry, ObjectChange& change) {
    if (!IsShown(ledger, entry, change, ShowsAllChanges(options)))
      detail::LedgerView::DropCells(entry, change);
  });
}

std::string EntryJson(SavedLedger& ledger, const LedgerEntry& entry, const Options& options) {
  Table changes{{"serial", "generation", "type", "name", "change", "fields"}};
  for (const ObjectChange* change : ChangesShown(ledger, entry, ShowsAllChanges(options))) {
    const Identity object = ledger.Identify(*change);
    Table fields = ChangedFieldsOf(ledger.codec, *change);
    if (options.as_text) fields.MakeText();
    ledger.save.context.CheckRows(changes.rows.size());
    changes.rows.push_back({Cell::Of(change->id), Cell::Count(change->id.generation),
                            Cell::Text(object.type), Cell::Text(object.name),
                            Cell::Text(NameOfKind(change->kind)), Cell::Json(fields.Json())});
  }
  Table totals{{"quantity", "minted", "burned", "moved", "total"}};
  for (const detail::QuantityFlow& flow : entry.flows) {
    totals.rows.push_back({Cell::Text(flow.quantity), Cell::Integer(flow.minted),
                           Cell::Integer(flow.burned), Cell::Integer(flow.moved),
                           Cell::Integer(flow.total)});
  }
  Facts facts = {{"id", Cell::Count(entry.id)},
                 {"time", Cell::Of(entry.time)},
                 {"action", Cell::Text(entry.action)}};
  std::ranges::move(WhoFacts(&ledger, entry), std::back_inserter(facts));
  facts.insert(facts.end(), {{"changes", Cell::Json(changes.Json())},
                             {"totals", Cell::Json(totals.Json())},
                             {"partial", {"", entry.is_partial ? "true" : "false"}},
                             {"reverts", {"", "[" + detail::Join(entry.reverts, ",") + "]"}},
                             {"act", entry.act != 0 ? Cell::Count(entry.act) : Cell::Null()}});
  if (options.as_text)
    facts.emplace_back("left_out", Cell::Count(entry.changes.size() - changes.rows.size()));
  return FactsJson(facts);
}

// Those of an object that is added or removed would be all that it has, and are left to --json.
std::string ChangeText(SavedLedger& ledger, const ObjectChange& change) {
  const Identity object = ledger.Identify(change);
  std::string text =
      Concat("  ", NameOfKind(change.kind),
             change.kind == ObjectChange::Kind::kAdded ? "    " : "  ", object.Title());
  if (change.kind != ObjectChange::Kind::kChanged) {
    if (object.amount.value_or(1) != 1) text += Concat(" x", object.amount.value_or(1));
    return text + (object.parent.serial == Serial{} ? "\n" : Concat(", in ", object.parent, "\n"));
  }
  text += "\n";
  const Table fields = ChangedFieldsOf(ledger.codec, change);
  for (const std::vector<Cell>& row : fields.rows) {
    text += Concat("             ", row[0].text, ":");
    if (change.children && &row == &fields.rows.back()) {
      if (!change.children->left.empty()) text += " lost " + row[1].text;
      if (!change.children->came.empty()) text += " got " + row[2].text;
    } else {
      text += Concat(" ", row[1].text, " -> ", row[2].text);
    }
    text += "\n";
  }
  return text;
}

std::string EntryText(SavedLedger& ledger, const LedgerEntry& entry, bool all) {
  std::string text = HeadlineOf(entry, [&](ObjectId id) { return ledger.TitleOf(id); }) + "\n";
  if (!entry.reverts.empty()) {
    const auto shown = std::span(entry.reverts).first(ShownOf(entry.reverts.size(), all));
    text += Concat("  reverts  #", detail::Join(shown, ", #"),
                   shown.size() < entry.reverts.size()
                       ? Concat(", and ", entry.reverts.size() - shown.size(), " more\n")
                       : "\n");
  }
  const std::vector<const ObjectChange*> changes = ChangesShown(ledger, entry, all);
  for (const ObjectChange* change : changes) text += ChangeText(ledger, *change);
  const std::size_t left_out = entry.changes.size() - changes.size();
  if (left_out > 0) text += Concat("  and ", left_out, " more objects; --all lists them\n");
  if (entry.is_partial) text += "  and changes that the ledger does not hold\n";
  for (const detail::QuantityFlow& flow : entry.flows) {
    const std::string quantity = detail::Printable(flow.quantity);
    if (flow.minted != 0) text += Concat("  minted   ", flow.minted, " ", quantity, "\n");
    if (flow.burned != 0) text += Concat("  burned   ", flow.burned, " ", quantity, "\n");
  }
  return text;
}

// Pages count back from the newest entry, but are listed oldest first. So a page is found
// backwards, and then read again, and no entry need be kept.
void ForEachOnPage(SavedLedger& ledger, const Options& options,
                   const detail::LedgerView::Visit& visit) {
  if (options.EndOfPage() == options.offset) return;
  std::uint64_t count = 0;
  detail::EntryId after = 0;
  detail::EntryId through = 0;
  ledger.view.ThinLargeEntries(detail::LedgerView::DropCells);
  ledger.query.ForEachNewestFirst(ledger.view, [&](const LedgerEntry& entry) {
    if (count++ == options.offset) through = entry.id;
    after = entry.id - 1;
    return count < options.EndOfPage();
  });
  ThinToWhatIsShown(ledger, options);
  ledger.query.ForEachBetween(after, through, ledger.view, visit);
}

}  // namespace

int Log(const Options& options, Context& context) {
  SavedLedger ledger(options, context, SearchForPage(options));
  std::uint64_t printed = 0;
  const auto print = [&](const LedgerEntry& entry) {
    if (options.json) context.Print(printed > 0 ? ",\n" : "");
    context.Print(options.json ? EntryJson(ledger, entry, options)
                               : EntryText(ledger, entry, options.all));
    ++printed;
  };
  if (options.json) context.Print("[");
  if (options.limit || options.offset > 0) {
    ForEachOnPage(ledger, options, print);
  } else {
    ThinToWhatIsShown(ledger, options);
    ledger.query.ForEach(ledger.view, print);
  }
  if (options.json) context.Print("]\n");
  if (printed == 0 && !options.json) context.Note("note: " + ledger.view.WhyNothingMatches());
  return ReportDamage(ledger.view, ledger.save.context);
}

}  // namespace shardkeep::savedump
