// history: an object's story, as rows. Pages count back from the latest, as those of the log do.
#include "history/character_names.h"
#include "history/successions.h"
#include "saves/runuo_backups.h"
#include "saves/story.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::LedgerEntry;
using detail::ObjectChange;

// The last object that has had the serial. The others are named on standard error, so this reads
// all that is kept.
ObjectId LatestWithSerial(Serial serial, Moments moments, SavedLedger* ledger, Context& context) {
  const std::shared_ptr<const Sighting> newest =
      moments.Peek() != nullptr ? moments.Peek()->sighting : nullptr;
  std::map<ObjectId, std::string> types;
  while (const std::optional<Moment> moment = moments.Take()) {
    if (const auto& object = moment->sighting->object) types.try_emplace(object->id, object->type);
  }
  if (ledger != nullptr) {
    ledger->view.ThinLargeEntries(detail::LedgerView::DropCells);
    ledger->view.ForEach({.keys = {serial}}, [&](const LedgerEntry& entry) {
      for (const ObjectChange& change : entry.changes) {
        if (change.id.serial == serial)
          types.try_emplace(change.id, ledger->codec.LayoutAt(change.layout).Name());
      }
    });
  }
  if (types.empty()) return {serial, 0};
  // After a --from, the object that is there now may be older than others.
  const ObjectId latest = newest->object ? newest->object->id : types.rbegin()->first;
  types.erase(latest);
  std::vector<std::string> others;
  others.reserve(types.size());
  for (const auto& [id, type] : types) others.push_back(Concat(detail::Printable(type), " ", id));
  if (!others.empty()) {
    context.Note(Concat("note: this is the history of ", latest,
                        ". Other objects have had that serial: ", detail::Join(others, ", ")));
  }
  return latest;
}

// What an entry did besides, with the other objects that it involved.
class Details {
 public:
  Details(SavedLedger* ledger, const Event& event) : ledger_(ledger), entry_(event.entry) {
    if (entry_ == nullptr) return;
    const ObjectChange& change = *event.change;
    if (change.id != event.object.id) {
      AddObjects("with", {change.id}, with_);
      return;
    }
    if (change.kind == ObjectChange::Kind::kChanged) AddFields(change);
    AddObjects("from", SourcesOf(*ledger, *entry_, change), from_);
    AddObjects("to", TakersOf(*ledger, *entry_, change), to_);
    for (const detail::QuantityFlow& flow : entry_->flows) {
      if (flow.minted != 0) texts_.push_back(Concat("minted ", flow.minted, " ", flow.quantity));
      if (flow.burned != 0) texts_.push_back(Concat("burned ", flow.burned, " ", flow.quantity));
    }
  }

  [[nodiscard]] std::string Text() const { return detail::Printable(detail::Join(texts_, "; ")); }

  [[nodiscard]] Facts Json() const {
    return {{"fields", Cell::List(fields_)},     {"from", Cell::Json(from_.Json())},
            {"to", Cell::Json(to_.Json())},      {"lost", Cell::Json(lost_.Json())},
            {"got", Cell::Json(got_.Json())},    {"with", Cell::Json(with_.Json())},
            {"left_out", Cell::Count(left_out_)}};
  }

 private:
  void AddFields(const ObjectChange& change) {
    for (const std::vector<Cell>& row : ChangedFieldsOf(ledger_->codec, change).rows)
      fields_.push_back(row[0].text);
    if (!fields_.empty()) texts_.push_back(detail::Join(fields_, ", "));
    if (!change.children) return;
    std::vector<ObjectId> left;
    left.reserve(change.children->left.size());
    for (const auto& leaver : change.children->left) left.push_back(leaver.id);
    AddChildren("lost", std::move(left), lost_);
    AddChildren("got", change.children->came, got_);
  }

  void AddChildren(std::string_view label, std::vector<ObjectId> children, Table& table) {
    constexpr std::size_t kMostNamed = 10;
    const std::size_t more = children.size() - std::min(children.size(), kMostNamed);
    children.resize(children.size() - more);
    AddObjects(label, children, table);
    if (more > 0) texts_.back() += Concat(", and ", more, " more");
    left_out_ += more;
  }

  // Each with its owner, as the entry left it.
  void AddObjects(std::string_view label, const std::vector<ObjectId>& ids, Table& table) {
    std::vector<std::string> texts;
    for (const ObjectId id : ids) {
      const auto change = std::ranges::find(entry_->changes, id, &ObjectChange::id);
      const bool is_there = change != entry_->changes.end();  // One that is unsaved is not.
      const Identity object = is_there ? ledger_->Identify(*entry_, *change) : Identity();
      const std::optional<Identity> owner =
          is_there ? ledger_->OwnerIn(*entry_, *change) : std::nullopt;
      Facts facts = {{"serial", Cell::Of(id)},
                     {"generation", Cell::Count(id.generation)},
                     {"type", Cell::TextOrNull(object.type)},
                     {"name", Cell::Text(object.name)}};
      std::ranges::move(NamedFacts("owner", owner), std::back_inserter(facts));
      table.Add(facts);
      texts.push_back(Concat(id, is_there ? NameBeside(object) : "",
                             owner ? ", held by " + NameAndId(*owner) : ""));
    }
    if (!texts.empty()) texts_.push_back(Concat(label, " ", detail::Join(texts, ", ")));
  }

  SavedLedger* ledger_;
  const LedgerEntry* entry_;
  std::vector<std::string> texts_;
  std::vector<std::string> fields_;
  Table from_;  // Other stacks.
  Table to_;
  Table lost_;  // Its children.
  Table got_;
  Table with_;  // The holder whose move this is.
  std::size_t left_out_ = 0;
};

// Text has the same facts as JSON, in fewer columns.
Facts RowOf(SavedLedger* ledger, const Event& event, bool is_json) {
  const Identity& object = event.object;
  const Facts owner =
      NamedFacts("owner", event.owner && event.owner->id != object.id ? event.owner : std::nullopt);
  const EntryId revert = event.entry ? ledger->reverts.Of(event.entry->id) : 0;
  const std::string marks = Concat(event.is_abandoned ? " (abandoned)" : "",
                                   revert != 0 ? Concat(" (reverted by #", revert, ")") : "");
  const Details details(ledger, event);
  Facts facts = {{"snapshot", event.snapshot},
                 {"time", Cell::Of(event.time)},
                 {"event", Cell::Text(is_json ? event.what : event.what + marks)},
                 {"serial", Cell::Of(object.id)},
                 {"type", Cell::Text(object.type)},
                 {"name", Cell::Text(object.name)},
                 {"amount", AmountCell(object)},
                 {"parent", Cell::Of(object.parent)},
                 owner[0],
                 owner[2],
                 {"place", event.owner ? Cell::Text(event.owner->Place()) : Cell::Null()},
                 {"id", event.entry ? Cell::Count(event.entry->id) : Cell::Null()},
                 {"action", event.entry ? Cell::Text(event.entry->action) : Cell::Null()}};
  if (!is_json) {
    facts.emplace_back("by", Cell{event.entry ? DoerText(*ledger, *event.entry) : "-", ""});
    facts.emplace_back("details", Cell{details.Text(), ""});
    return facts;
  }
  const LedgerEntry no_entry;
  std::ranges::move(WhoFacts(ledger, event.entry ? *event.entry : no_entry),
                    std::back_inserter(facts));
  facts.insert(facts.end(), {{"generation", Cell::Count(object.id.generation)},
                             {"parent_generation", Cell::GenerationOf(object.parent)},
                             owner[1],
                             {"abandoned", Cell::Bool(event.is_abandoned)},
                             {"reverted_by", revert != 0 ? Cell::Count(revert) : Cell::Null()}});
  std::ranges::move(details.Json(), std::back_inserter(facts));
  return facts;
}

// Oldest first. A row that is not on the page is only counted. But the first names the columns, and
// shows that there is a story, even for an empty page.
Table PageOfStory(const Options& options, Context& context, SavedLedger* ledger, ObjectId id,
                  Moments& moments) {
  Table page;
  std::uint64_t row_count = 0;
  Story story(ledger, id, options.all);
  const std::size_t moment_count = story.Tell(moments, [&](const auto& make_event) {
    if (row_count == 0 || options.IsOnPage(row_count)) {
      page.Add(RowOf(ledger, make_event(), options.json));
      context.CheckRows(page.rows.size());
    }
    return ++row_count < options.EndOfPage();
  });
  if (row_count == 0) {
    throw Error(Concat(detail::Printable(options.serial), " is in none of the ", moment_count,
                       " snapshots of ", options.path,
                       ledger != nullptr ? ", nor in its ledger" : ""));
  }
  if (story.IsCutShort())
    context.Note(
        "note: it has had very many sources; ask for the history of one to go further back");
  if (!options.IsOnPage(0)) page.rows.erase(page.rows.begin());
  std::ranges::reverse(page.rows);
  return page;
}

// A name is looked for in the newest backup.
ObjectId IdInBackups(const Options& options, Context& context) {
  if (!detail::IsName(options.serial)) return detail::RequireObjectId(options.serial);
  return Save(options.On(RunuoSavesInOrder(options.path).back(), ""), context).IdOf(options.serial);
}

}  // namespace

int History(const Options& options, Context& context) {
  const SaveKind kind = KindOfSave(options.path);
  if (kind == SaveKind::kValue)
    throw UsageError(options.path + " is one value, and has no history");
  if (kind == SaveKind::kParcel)
    throw UsageError(options.path + " is a parcel, and has no history");
  if (kind == SaveKind::kRunuo && !options.at.empty())
    throw UsageError("the history of a RunUO save is of all its backups; leave out --at");
  std::unique_ptr<SavedLedger> ledger;
  if (kind != SaveKind::kRunuo)
    ledger = std::make_unique<SavedLedger>(options, context, SearchForPage(options));
  ObjectId id = ledger ? ledger->save.IdOf(options.serial) : IdInBackups(options, context);
  Moments moments =
      ledger ? Moments::InStore(ledger->save, id) : Moments::InBackups(options, context, id);
  if (moments.Peek() == nullptr)
    throw DamageError(options.path + " holds no save that is complete");
  if (id.generation == 0) id = LatestWithSerial(id.serial, moments, ledger.get(), context);
  if (ledger != nullptr) {
    for (const auto& [later, earlier] : detail::Successions(ledger->save.view).earlier_ids) {
      if (earlier == id) context.Note(Concat("note: it has been brought back, as ", later));
      if (later == id) context.Note(Concat("note: it was brought back in the place of ", earlier));
    }
  }
  context.Print(PageOfStory(options, context, ledger.get(), id, moments).Render(options.json));
  return ledger != nullptr ? ReportDamage(ledger->view, ledger->save.context) : 0;
}

}  // namespace shardkeep::savedump
