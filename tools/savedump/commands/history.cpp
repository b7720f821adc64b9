// An object's story comes from two sources. The ledger knows who did each thing, but only what it
// recorded, and not who held the bag. The snapshots know where the object was, but only now and
// then. So each entry makes a row, and a snapshot either completes the last of those before it, or
// makes a row of its own.
//
// Pages count back from the latest, as those of the log do. So the story is told backwards, and
// reading ends once the page is full, or the object and its sources had yet to be made.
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
  const LedgerEntry* entry = nullptr;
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

Event EventOf(SavedLedger& ledger, const LedgerEntry& entry, const ObjectChange& change) {
  Event event{.time = entry.time,
              .what = EventIn(ledger, change),
              .object = ledger.Identify(change),
              .entry = &entry,
              .from = SourcesOf(ledger, entry, change),
              .to = TakersOf(ledger, entry, change)};
  if (change.kind != ObjectChange::Kind::kChanged) return event;
  for (const std::vector<Cell>& row : ChangedFieldsOf(ledger.codec, change).rows)
    event.fields.push_back(row[0].text);
  return event;
}

// Of an object that is added or removed, a row has only what says who and where it is, and how
// much.
void ThinToWhatRowsNeed(SavedLedger& ledger) {
  ledger.view.ThinLargeEntries([&](const LedgerEntry& /*entry*/, ObjectChange& change) {
    if (change.kind == ObjectChange::Kind::kChanged) return;
    const detail::Layout& layout = ledger.codec.LayoutAt(change.layout);
    std::erase_if(change.cells, [&](const detail::CellChange& changed) {
      return std::ranges::none_of(
          std::array{saved::kName, saved::kPath, saved::kParent, saved::kAmount, saved::kStackable},
          [&](const detail::SavedField& field) { return layout.At(changed.cell).Is(field); });
    });
    change.cells.shrink_to_fit();
  });
}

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

// Tells one object's story backwards, and keeps only the rows of the page.
class Storyteller {
 public:
  // `ledger` is null if the save has none.
  Storyteller(const Options& options, Context& context, SavedLedger* ledger, ObjectId id)
      : options_(options), context_(context), ledger_(ledger), id_(id) {
    if (ledger != nullptr) lineage_.emplace(*ledger, id);
  }

  // Returns the page, oldest first.
  Table Tell(Moments& moments) {
    std::size_t moment_count = 0;
    for (; !IsPageFull() && moments.Peek() != nullptr; ++moment_count) {
      const Moment moment = moments.Take().value();
      if (!SightingAt(moment).is_decoded) {
        Add([&] {
          return Event{moment.label, moment.time, "not decoded", *moment.sighting->object};
        });
        continue;
      }
      const Moment* const earlier = NextDecoded(moments);
      TellOf(moment, earlier);
      if (lineage_ && lineage_->IsAtItsStart() && earlier != nullptr &&
          !SightingAt(*earlier).object)
        break;
    }
    if (row_count_ == 0) {
      throw Error(Concat(options_.serial, " is in none of the ", moment_count, " snapshots of ",
                         options_.path, ledger_ != nullptr ? ", nor in its ledger" : ""));
    }
    if (lineage_ && lineage_->IsCutShort()) {
      context_.Note(
          "note: it has had very many sources; ask for the history of one to go further back");
    }
    if (!options_.IsOnPage(0)) page_.rows.erase(page_.rows.begin());
    std::ranges::reverse(page_.rows);
    return std::move(page_);
  }

 private:
  // Another object that has had the serial counts as nothing.
  [[nodiscard]] const Sighting& SightingAt(const Moment& moment) const {
    const Sighting& seen = *moment.sighting;
    return seen.object && seen.object->id != id_ ? nothing_ : seen;
  }

  const Moment* NextDecoded(Moments& moments) const {
    for (std::size_t skipped = 0;; ++skipped) {
      const Moment* const moment = moments.Peek(skipped);
      if (moment == nullptr || SightingAt(*moment).is_decoded) return moment;
    }
  }

  // The rows of all that happened after `earlier`, which may be null, and up to `moment`.
  void TellOf(const Moment& moment, const Moment* earlier) {
    const Sighting& now = SightingAt(moment);
    const Sighting* const before = earlier != nullptr ? &SightingAt(*earlier) : nullptr;
    const detail::EntryId after = earlier != nullptr ? earlier->newest_entry : 0;
    const char* const what = EventBetween(before, now, options_.all);
    const bool changes_hands = what != nullptr && std::string_view(what) == "changed hands";
    // For one that has vanished, the row says where it last was.
    const Sighting* const shown = now.object ? &now : before;
    const auto add_sighting = [&](WallTime time, const LedgerEntry* cause) {
      Add([&] { return Event{moment.label, time, what, *shown->object, shown->owner, cause}; });
    };

    const detail::EntryId own = LastChangeOfIt(after, moment.newest_entry);
    bool is_by_holder = false;
    if (changes_hands) {
      WithLastMoveOf(now.holders, std::max(after, own), moment.newest_entry,
                     [&](const LedgerEntry& move) {
                       add_sighting(move.time, &move);
                       is_by_holder = true;
                     });
    }
    if (what != nullptr && own == 0 && !is_by_holder) add_sighting(moment.time, nullptr);
    if (!lineage_ || IsPageFull()) return;

    const auto complete = [&](Event& event) {
      if (now.object || (what != nullptr && event.object.parent == shown->object->parent)) {
        event.object = *shown->object;
        event.owner = shown->owner;
      }
      if (changes_hands && event.what == "moved") event.what = what;
    };
    lineage_->GoBackTo(after, [&](const LedgerEntry& entry, const ObjectChange& change) {
      Add([&] {
        Event event = EventOf(*ledger_, entry, change);
        event.snapshot = moment.label;
        if (entry.id == own && change.id == id_ && !is_by_holder) complete(event);
        return event;
      });
      return !IsPageFull();
    });
  }

  // Among the entries above `after`, and not above `through`. 0 if there is none.
  detail::EntryId LastChangeOfIt(detail::EntryId after, detail::EntryId through) {
    detail::EntryId found = 0;
    if (ledger_ == nullptr) return found;
    ledger_->view.ForEachNewestFirst(
        {.after = after, .through = through, .keys = {id_.serial}}, [&](const LedgerEntry& entry) {
          if (std::ranges::count(entry.changes, id_, &ObjectChange::id) > 0) found = entry.id;
          return found == 0;
        });
    return found;
  }

  // Calls `take` with the last entry in that range which gave one of `holders` another parent.
  void WithLastMoveOf(const std::vector<ObjectId>& holders, detail::EntryId after,
                      detail::EntryId through,
                      const std::function<void(const LedgerEntry&)>& take) {
    if (ledger_ == nullptr || holders.empty()) return;
    detail::LedgerView::Sieve sieve{.after = after, .through = through};
    for (const ObjectId holder : holders) sieve.keys.push_back(holder.serial);
    const auto moves_a_holder = [&](const ObjectChange& change) {
      return std::ranges::count(holders, change.id) > 0 &&
             FindCellChange(ledger_->codec, change, saved::kParent) != nullptr;
    };
    ledger_->view.ForEachNewestFirst(sieve, [&](const LedgerEntry& entry) {
      if (std::ranges::none_of(entry.changes, moves_a_holder)) return true;
      take(entry);
      return false;
    });
  }

  // A row that is not on the page is only counted. But the first names the columns, and shows that
  // there is a story, even for an empty page.
  template <class MakeEvent>
  void Add(const MakeEvent& make_event) {
    if (row_count_ == 0 || options_.IsOnPage(row_count_)) {
      page_.Add(RowOf(ledger_, make_event(), options_.json));
      context_.CheckRows(page_.rows.size());
    }
    ++row_count_;
  }

  [[nodiscard]] bool IsPageFull() const {
    return row_count_ > 0 && row_count_ >= options_.EndOfPage();
  }

  const Options& options_;
  Context& context_;
  SavedLedger* ledger_;
  ObjectId id_;
  const Sighting nothing_{};
  std::optional<Lineage> lineage_;
  std::uint64_t row_count_ = 0;
  Table page_;  // Newest first.
};

}  // namespace

int History(const Options& options, Context& context) {
  ObjectId id = detail::RequireObjectId(options.serial);
  const SaveKind kind = KindOfSave(options.path);
  if (kind == SaveKind::kValue)
    throw UsageError(options.path + " is one value, and has no history");
  if (kind == SaveKind::kParcel)
    throw UsageError(options.path + " is a parcel, and has no history");
  Moments moments = kind == SaveKind::kRunuo ? Moments::InBackups(options, context, id)
                                             : Moments::InStore(options.path, context, id);
  const Moment* const newest = moments.Peek();
  if (kind == SaveKind::kRunuo && newest == nullptr)
    throw DamageError(options.path + " holds no save that is complete");
  // Of the newest snapshot that was looked at, since a running server may have saved more.
  std::unique_ptr<SavedLedger> ledger;
  if (kind != SaveKind::kRunuo && newest != nullptr) {
    ledger = std::make_unique<SavedLedger>(options.On(options.path, newest->label.json), context,
                                           SearchForPage(options));
    ThinToWhatRowsNeed(*ledger);
  }
  if (id.generation == 0) id = LatestWithSerial(id.serial, moments, ledger.get(), context);
  if (ledger != nullptr) {
    for (const auto& [later, earlier] : detail::Successions(ledger->save.view).earlier_ids) {
      if (earlier == id) context.Note(Concat("note: it has been brought back, as ", later));
      if (later == id) context.Note(Concat("note: it was brought back in the place of ", earlier));
    }
  }
  context.Print(Storyteller(options, context, ledger.get(), id).Tell(moments).Render(options.json));
  return ledger != nullptr ? ReportDamage(ledger->view, ledger->save.context) : 0;
}

}  // namespace shardkeep::savedump
