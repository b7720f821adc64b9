// An object's story comes from two sources. The ledger knows who did each thing, but only what it
// recorded, and not who held the bag. The snapshots know where the object was, but only now and
// then. So each entry makes a row, and a snapshot either completes the last of those before it, or
// makes a row of its own.
#include "history/successions.h"
#include "saves/lineage.h"
#include "saves/sightings.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::LedgerEntry;
using detail::ObjectChange;

struct Event {
  Cell snapshot = Cell::Null();  // The first that is kept, and shows it.
  WallTime time;
  std::string what;
  Identity object;
  std::optional<Identity> owner{};  // Where a snapshot gives it. It may be the object itself.
  std::shared_ptr<const LedgerEntry> entry{};
  std::vector<std::string> fields{};
  std::vector<ObjectId> from{};  // Other stacks.
  std::vector<ObjectId> to{};
};

// Null if nothing worth a line has happened.
const char* EventBetween(const Sighting* before, const Sighting& now, bool all) {
  if (!now.object) return before != nullptr && before->object ? "vanished" : nullptr;
  if (before == nullptr) return "present";
  if (!before->object) return "appeared";
  if (before->object->type != now.object->type) return "changed type";
  if (before->owner.id != now.owner.id) return "changed hands";
  if (before->object->parent != now.object->parent) return "moved";
  if (before->object->amount != now.object->amount) return "amount changed";
  if (KindOf(now.object->id.serial) == EntityKind::kItem &&
      before->object->Place() != now.object->Place())
    return "moved";
  return all && before->content != now.content ? "changed" : nullptr;
}

const char* EventIn(SavedLedger& ledger, const ObjectChange& change) {
  if (change.kind == ObjectChange::Kind::kAdded) return "appeared";
  if (change.kind == ObjectChange::Kind::kRemoved) return "vanished";
  for (const detail::SavedField& field : {saved::kParent, saved::kLocation, saved::kMap}) {
    if (FindCellChange(ledger.codec, change, field) != nullptr) return "moved";
  }
  return AmountGained(ledger, change) != 0 ? "amount changed" : "changed";
}

Event EventOf(SavedLedger& ledger, const Lineage::Step& step) {
  const ObjectChange& change = step.entry->changes[step.change];
  Event event{.time = step.entry->time,
              .what = EventIn(ledger, change),
              .object = ledger.Identify(change),
              .entry = step.entry,
              .from = SourcesOf(ledger, *step.entry, change),
              .to = TakersOf(ledger, *step.entry, change)};
  if (change.kind != ObjectChange::Kind::kChanged) return event;
  for (const std::vector<Cell>& row : ledger.FieldsOf(change).rows)
    event.fields.push_back(row[0].text);
  return event;
}

// The entries that moved anything which has held the object, with what they moved.
using HolderMoves = std::vector<std::pair<std::shared_ptr<const LedgerEntry>, ObjectId>>;

HolderMoves MovesOfHolders(SavedLedger& ledger, const std::vector<Moment>& moments) {
  std::set<ObjectId> holders;
  for (const Moment& moment : moments)
    holders.insert(moment.sighting->holders.begin(), moment.sighting->holders.end());
  HolderMoves moves;
  if (holders.empty()) return moves;
  detail::LedgerView::Sieve sieve;
  for (const ObjectId holder : holders) sieve.keys.push_back(holder.serial);
  ledger.view.ForEach(sieve, [&](const LedgerEntry& entry) {
    std::shared_ptr<const LedgerEntry> kept;
    for (const ObjectChange& change : entry.changes) {
      if (!holders.contains(change.id) ||
          FindCellChange(ledger.codec, change, saved::kParent) == nullptr)
        continue;
      if (kept == nullptr) kept = std::make_shared<const LedgerEntry>(entry);
      moves.emplace_back(kept, change.id);
      ledger.save.context.CheckRows(moves.size());
    }
  });
  return moves;
}

// `told` has the ledger's events, oldest first.
std::vector<Event> Weave(ObjectId id, const std::vector<Moment>& moments, std::vector<Event> told,
                         const HolderMoves& holder_moves, bool all) {
  std::vector<Event> events;
  auto next_told = told.begin();
  auto next_move = holder_moves.begin();
  const Sighting* before = nullptr;
  for (const Moment& moment : moments) {
    const Sighting& now = *moment.sighting;
    if (!now.is_decoded) {
      events.push_back({moment.label, moment.time, "not decoded", *now.object});
      continue;
    }
    std::optional<std::size_t> own;
    for (; next_told != told.end() && next_told->entry->id <= moment.newest_entry; ++next_told) {
      if (next_told->object.id == id) own = events.size();
      events.push_back(std::move(*next_told));
      events.back().snapshot = moment.label;
    }
    std::shared_ptr<const LedgerEntry> holder_move;
    for (; next_move != holder_moves.end() && next_move->first->id <= moment.newest_entry;
         ++next_move) {
      if (std::ranges::count(now.holders, next_move->second) > 0) holder_move = next_move->first;
    }
    const char* const what = EventBetween(before, now, all);
    const bool changes_hands = what != nullptr && std::string_view(what) == "changed hands";
    const bool is_by_holder =
        changes_hands && holder_move && (!own || events[*own].entry->id < holder_move->id);
    // For one that has vanished, the row says where it last was.
    const Sighting* const shown = now.object ? &now : before;
    if (own && !is_by_holder) {
      Event& event = events[*own];
      if (now.object || (what != nullptr && event.object.parent == shown->object->parent)) {
        event.object = *shown->object;
        event.owner = shown->owner;
      }
      if (changes_hands && event.what == "moved") event.what = what;
    } else if (what != nullptr) {
      events.push_back({moment.label, is_by_holder ? holder_move->time : moment.time, what,
                        *shown->object, shown->owner, is_by_holder ? holder_move : nullptr});
    }
    before = &now;
  }
  std::move(next_told, told.end(), std::back_inserter(events));
  return events;
}

// The last object that has had the serial. The others are named on standard error.
ObjectId LatestWithSerial(Serial serial, const std::vector<Moment>& moments, SavedLedger* ledger,
                          Context& context) {
  std::map<ObjectId, std::string> types;
  for (const Moment& moment : moments) {
    if (const auto& object = moment.sighting->object) types[object->id] = object->type;
  }
  if (ledger != nullptr) {
    ledger->view.ForEach({.keys = {serial}}, [&](const LedgerEntry& entry) {
      for (const ObjectChange& change : entry.changes) {
        if (change.id.serial == serial)
          types.try_emplace(change.id, ledger->codec.LayoutAt(change.layout).Name());
      }
    });
  }
  if (types.empty()) return {serial, 0};
  // After a --from, the object that is there now may be older than others.
  const bool is_there = moments.back().sighting->object.has_value();
  const ObjectId latest = is_there ? moments.back().sighting->object->id : types.rbegin()->first;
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

void KeepSightingsOf(ObjectId id, std::vector<Moment>& moments) {
  const auto nothing = std::make_shared<const Sighting>();
  for (Moment& moment : moments) {
    if (moment.sighting->object && moment.sighting->object->id != id) moment.sighting = nothing;
  }
}

Cell StacksCell(const std::vector<ObjectId>& stacks) {
  Table table{{"serial", "generation"}};
  for (const ObjectId id : stacks) table.rows.push_back({Cell::Of(id), Cell::Count(id.generation)});
  return {detail::Join(stacks, ", "), table.Json()};
}

std::string DoerText(SavedLedger& ledger, const LedgerEntry& entry) {
  if (entry.staff) return "staff " + StaffText(*entry.staff);
  if (entry.actor.serial == Serial{}) return "-";
  const Identity* const actor = ledger.Present(entry.actor);
  return detail::Printable(
      Concat(actor != nullptr ? actor->name.value_or(actor->type) + " " : "", entry.actor));
}

std::string DetailsOf(const Event& event) {
  std::vector<std::string> details;
  if (!event.fields.empty()) details.push_back(detail::Join(event.fields, ", "));
  if (!event.from.empty()) details.push_back("from " + StacksCell(event.from).text);
  if (!event.to.empty()) details.push_back("to " + StacksCell(event.to).text);
  for (const detail::QuantityFlow& flow :
       event.entry ? event.entry->flows : std::vector<detail::QuantityFlow>()) {
    if (flow.minted != 0) details.push_back(Concat("minted ", flow.minted, " ", flow.quantity));
    if (flow.burned != 0) details.push_back(Concat("burned ", flow.burned, " ", flow.quantity));
  }
  return detail::Printable(detail::Join(details, "; "));
}

// Text has the same facts as JSON, in fewer columns.
Facts RowOf(SavedLedger* ledger, const Event& event, bool is_json) {
  const Identity& object = event.object;
  const bool is_held = event.owner && event.owner->id != object.id;
  Facts facts = {{"snapshot", event.snapshot},
                 {"time", Cell::Of(event.time)},
                 {"event", Cell::Text(event.what)},
                 {"serial", Cell::Of(object.id)},
                 {"type", Cell::Text(object.type)},
                 {"name", Cell::Text(object.name)},
                 {"amount", AmountCell(object)},
                 {"parent", Cell::Of(object.parent)},
                 {"owner", is_held ? Cell::Of(event.owner->id) : Cell::Null()},
                 {"owner_name", is_held ? Cell::Text(event.owner->name.value_or(event.owner->type))
                                        : Cell::Null()},
                 {"place", event.owner ? Cell::Text(event.owner->Place()) : Cell::Null()},
                 {"id", event.entry ? Cell::Count(event.entry->id) : Cell::Null()},
                 {"action", event.entry ? Cell::Text(event.entry->action) : Cell::Null()}};
  if (!is_json) {
    facts.emplace_back("by", Cell{event.entry ? DoerText(*ledger, *event.entry) : "-", ""});
    facts.emplace_back("details", Cell{DetailsOf(event), ""});
    return facts;
  }
  std::ranges::move(WhoFacts(ledger, event.entry ? *event.entry : LedgerEntry()),
                    std::back_inserter(facts));
  facts.insert(facts.end(),
               {{"generation", Cell::Count(object.id.generation)},
                {"parent_generation", Cell::GenerationOf(object.parent)},
                {"owner_generation", Cell::GenerationOf(is_held ? event.owner->id : ObjectId())},
                {"fields", Cell::List(event.fields)},
                {"from", StacksCell(event.from)},
                {"to", StacksCell(event.to)}});
  return facts;
}

}  // namespace

int History(const Options& options, Context& context) {
  ObjectId id = detail::RequireObjectId(options.serial);
  const SaveKind kind = KindOfSave(options.path);
  if (kind == SaveKind::kValue)
    throw UsageError(options.path + " is one value, and has no history");
  if (kind == SaveKind::kParcel)
    throw UsageError(options.path + " is a parcel, and has no history");
  std::vector<Moment> moments = kind == SaveKind::kRunuo
                                    ? MomentsInBackups(options, context, id)
                                    : MomentsInStore(options.path, context, id);
  if (kind == SaveKind::kRunuo && moments.empty())
    throw DamageError(options.path + " holds no save that is complete");
  // Of the last snapshot that was looked at, since a running server may have saved more.
  std::unique_ptr<SavedLedger> ledger;
  if (kind != SaveKind::kRunuo && !moments.empty()) {
    ledger =
        std::make_unique<SavedLedger>(options.On(options.path, moments.back().label.json), context);
  }
  if (id.generation == 0) id = LatestWithSerial(id.serial, moments, ledger.get(), context);
  KeepSightingsOf(id, moments);

  std::vector<Event> told;
  HolderMoves holder_moves;
  if (ledger != nullptr) {
    for (const auto& [later, earlier] : detail::Successions(ledger->save.view).earlier_ids) {
      if (earlier == id) context.Note(Concat("note: it has been brought back, as ", later));
      if (later == id) context.Note(Concat("note: it was brought back in the place of ", earlier));
    }
    const Lineage lineage = TraceBack(*ledger, id);
    for (const Lineage::Step& step : lineage.steps) told.push_back(EventOf(*ledger, step));
    if (lineage.is_cut_short)
      context.Note(
          "note: it has had very many sources; ask for the history of one to go further back");
    holder_moves = MovesOfHolders(*ledger, moments);
  }
  Table table;
  for (const Event& event : Weave(id, moments, std::move(told), holder_moves, options.all))
    table.Add(RowOf(ledger.get(), event, options.json));
  if (table.rows.empty()) {
    throw Error(Concat(options.serial, " is in none of the ", moments.size(), " snapshots of ",
                       options.path, ledger != nullptr ? ", nor in its ledger" : ""));
  }
  // Pages count back from the latest, as those of the log do.
  std::ranges::reverse(table.rows);
  table.Keep(options.offset, options.EndOfPage());
  std::ranges::reverse(table.rows);
  context.Print(table.Render(options.json));
  return ledger != nullptr ? ledger->ReportDamage() : 0;
}

}  // namespace shardkeep::savedump
