#include <deque>

#include "saves/saved_ledger.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::LedgerEntry;
using detail::ObjectChange;

std::string_view NameOfKind(ObjectChange::Kind kind) {
  constexpr std::array<std::string_view, 3> kNames = {"changed", "added", "removed"};
  return kNames.at(static_cast<std::size_t>(kind));
}

// Text leaves out much of a large entry, unless it is asked for `all`.
std::size_t ShownOf(std::size_t count, bool all) {
  constexpr std::size_t kMostShown = 20;
  return all ? count : std::min(count, kMostShown);
}

std::vector<const ObjectChange*> ChangesShown(const SavedLedger& ledger, const LedgerEntry& entry,
                                              bool all) {
  std::vector<const ObjectChange*> shown;
  for (const ObjectChange& change : entry.changes) {
    const bool is_asked_for =
        ledger.query.object && detail::IsNamedBy(change.id, *ledger.query.object);
    if (shown.size() < ShownOf(entry.changes.size(), all) || is_asked_for) shown.push_back(&change);
  }
  return shown;
}

std::string EntryJson(SavedLedger& ledger, const LedgerEntry& entry, const Options& options) {
  Table changes{{"serial", "generation", "type", "name", "change", "fields"}};
  for (const ObjectChange* change : ChangesShown(ledger, entry, options.all || !options.as_text)) {
    const Identity object = ledger.Identify(*change);
    Table fields = ledger.FieldsOf(*change);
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
                             {"reverts", {"", "[" + detail::Join(entry.reverts, ",") + "]"}}});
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
  const Table fields = ledger.FieldsOf(change);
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

// Pages count back from the newest entry. A ledger may hold a month, so it is read backwards in
// ever longer runs, until the page is full.
std::deque<LedgerEntry> PageOf(SavedLedger& ledger, const Options& options) {
  std::deque<LedgerEntry> page;
  detail::EntryId through = ledger.save.view.Info().ledger.newest;
  for (detail::EntryId length = 1024; through > 0 && page.size() < options.EndOfPage();
       length *= 4) {
    const detail::EntryId after = through - std::min(through, length);
    std::deque<LedgerEntry> run;
    ledger.query.ForEachBetween(after, through, ledger.view, [&](const LedgerEntry& entry) {
      run.push_back(entry);
      if (page.size() + run.size() > options.EndOfPage()) run.pop_front();
      ledger.save.context.CheckRows(page.size() + run.size());
    });
    std::move(run.rbegin(), run.rend(), std::front_inserter(page));
    through = after;
  }
  page.resize(page.size() - std::min<std::size_t>(page.size(), options.offset));
  return page;
}

}  // namespace

int Log(const Options& options, Context& context) {
  SavedLedger ledger(options, context);
  std::uint64_t printed = 0;
  const auto print = [&](const LedgerEntry& entry) {
    if (options.json) context.Print(printed > 0 ? ",\n" : "");
    context.Print(options.json ? EntryJson(ledger, entry, options)
                               : EntryText(ledger, entry, options.all));
    ++printed;
  };
  if (options.json) context.Print("[");
  if (options.limit || options.offset > 0) {
    for (const LedgerEntry& entry : PageOf(ledger, options)) print(entry);
  } else {
    ledger.query.ForEach(ledger.view, print);
  }
  if (options.json) context.Print("]\n");
  if (printed == 0 && !options.json) context.Note("note: " + ledger.view.WhyNothingMatches());
  return ledger.ReportDamage();
}

}  // namespace shardkeep::savedump
