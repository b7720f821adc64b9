#include "saves/saved_ledger.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::LedgerEntry;
using detail::ObjectChange;

constexpr std::uint64_t kMostShown = 20;

// JSON for a program has all of an entry's objects. For a person it has a page of them, and the one
// that was asked about.
bool IsShown(const SavedLedger& ledger, const LedgerEntry& entry, const ObjectChange& change,
             const Options& options) {
  const bool shows_all = options.all || (options.json && !options.as_text);
  const auto place = static_cast<std::uint64_t>(&change - entry.changes.data());
  const std::uint64_t most = options.objects.value_or(shows_all ? UINT64_MAX : kMostShown);
  return (place >= options.objects_offset && place - options.objects_offset < most) ||
         (ledger.query.object && detail::IsNamedBy(change.id, *ledger.query.object));
}

std::vector<const ObjectChange*> ChangesShown(const SavedLedger& ledger, const LedgerEntry& entry,
                                              const Options& options) {
  std::vector<const ObjectChange*> shown;
  for (const ObjectChange& change : entry.changes) {
    if (IsShown(ledger, entry, change, options)) shown.push_back(&change);
  }
  return shown;
}

void ThinToWhatIsShown(SavedLedger& ledger, const Options& options) {
  ledger.view.ThinLargeEntries([&](const LedgerEntry& entry, ObjectChange& change) {
    if (!IsShown(ledger, entry, change, options)) detail::LedgerView::DropCells(entry, change);
  });
}

Table FieldsWithNames(SavedLedger& ledger, const LedgerEntry& entry, const ObjectChange& change) {
  return ChangedFieldsOf(ledger.codec, change,
                         [&](ObjectId id) { return ledger.Describe(id, entry.id); });
}

Facts ChangeFacts(SavedLedger& ledger, const LedgerEntry& entry, const ObjectChange& change,
                  bool as_text) {
  const Identity object = ledger.Identify(entry, change);
  Table fields = as_text && change.kind == ObjectChange::Kind::kChanged
                     ? FieldsWithNames(ledger, entry, change)
                     : ChangedFieldsOf(ledger.codec, change);
  if (as_text) fields.MakeText();
  Facts facts = {{"serial", Cell::Of(change.id)},
                 {"generation", Cell::Count(change.id.generation)},
                 {"type", Cell::Text(object.type)},
                 {"name", Cell::Text(object.name)},
                 {"change", Cell::Text(NameOfKind(change.kind))},
                 {"fields", Cell::Json(fields.Json())}};
  if (!as_text) return facts;
  facts.emplace_back("amount", AmountCell(object));
  std::ranges::move(NamedFacts("owner", ledger.OwnerIn(entry, change)), std::back_inserter(facts));
  return facts;
}

std::string EntryJson(SavedLedger& ledger, const LedgerEntry& entry, const Options& options) {
  Table changes;
  for (const ObjectChange* change : ChangesShown(ledger, entry, options)) {
    ledger.save.context.CheckRows(changes.rows.size());
    changes.Add(ChangeFacts(ledger, entry, *change, options.as_text));
  }
  const EntryId revert = ledger.reverts.Of(entry.id);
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
                             {"act", entry.act != 0 ? Cell::Count(entry.act) : Cell::Null()},
                             {"reverted_by", revert != 0 ? Cell::Count(revert) : Cell::Null()}});
  if (options.as_text)
    facts.emplace_back("left_out", Cell::Count(entry.changes.size() - changes.rows.size()));
  return FactsJson(facts);
}

// Those of an object that is added or removed would be all that it has, and are left to --json.
std::string ChangeText(SavedLedger& ledger, const LedgerEntry& entry, const ObjectChange& change) {
  const Identity object = ledger.Identify(entry, change);
  const bool is_changed = change.kind == ObjectChange::Kind::kChanged;
  std::string text = Concat("  ", NameOfKind(change.kind),
                            change.kind == ObjectChange::Kind::kAdded ? "    " : "  ",
                            is_changed ? object.Title() : object.TitleAndAmount());
  const ObjectId parent = is_changed ? ObjectId() : object.parent;
  if (parent != ObjectId()) text += Concat(", in ", parent, ledger.Describe(parent, entry.id));
  if (const auto owner = ledger.OwnerIn(entry, change); owner && owner->id != parent)
    text += ", held by " + NameAndId(*owner);
  text += "\n";
  if (!is_changed) return text;
  const Table fields = FieldsWithNames(ledger, entry, change);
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

std::string EntryText(SavedLedger& ledger, const LedgerEntry& entry, const Options& options) {
  const EntryId revert = ledger.reverts.Of(entry.id);
  std::string text = HeadlineOf(entry, [&](ObjectId id) { return ledger.TitleOf(id, entry.id); }) +
                     (revert != 0 ? Concat("  (reverted by #", revert, ")\n") : "\n");
  if (!entry.reverts.empty()) {
    const auto shown = std::span(entry.reverts)
                           .first(std::min<std::size_t>(entry.reverts.size(),
                                                        options.all ? SIZE_MAX : kMostShown));
    text += Concat("  reverts  #", detail::Join(shown, ", #"),
                   shown.size() < entry.reverts.size()
                       ? Concat(", and ", entry.reverts.size() - shown.size(), " more\n")
                       : "\n");
  }
  const std::vector<const ObjectChange*> changes = ChangesShown(ledger, entry, options);
  for (const ObjectChange* change : changes) text += ChangeText(ledger, entry, *change);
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
  ledger.names_the_deleted = !options.json || options.as_text;
  std::uint64_t printed = 0;
  const auto print = [&](const LedgerEntry& entry) {
    if (options.json) context.Print(printed > 0 ? ",\n" : "");
    context.Print(options.json ? EntryJson(ledger, entry, options)
                               : EntryText(ledger, entry, options));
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
