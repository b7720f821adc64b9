// remedy: the admin command for a ticket. It has only whole IDs and the numbers of entries, so it
// means the same whenever and wherever it is run. It is worked out for the newest snapshot, since
// that is the world which it will change.
#include "history/successions.h"
#include "saves/story.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::LedgerEntry;
using detail::ObjectChange;

constexpr std::size_t kMostEntriesNamed = 200;  // In one command.

struct Advice {
  std::string text;                  // What the command is for, or why there is none.
  std::vector<std::string> words{};  // Of its dry run.
};

std::string Entries(std::uint64_t count) {
  return Concat(count, count == 1 ? " entry" : " entries");
}

// A character or an account is made for somebody who is not in the world yet, and so by no actor
// but itself. Null if the entry makes none.
const ObjectChange* CharacterMadeBy(const LedgerEntry& entry) {
  if (entry.staff || entry.action.starts_with("system") || entry.action.starts_with("timer"))
    return nullptr;
  const ObjectChange* made = nullptr;
  for (const ObjectChange& change : entry.changes) {
    const EntityKind kind = KindOf(change.id.serial);
    if (change.kind != ObjectChange::Kind::kAdded || kind == EntityKind::kItem ||
        (entry.actor != ObjectId() && entry.actor != change.id))
      continue;
    if (made == nullptr || kind == EntityKind::kMobile) made = &change;
  }
  return made;
}

// Empty if the entry makes no character.
std::string WhyNotToRevert(SavedLedger& ledger, const LedgerEntry& entry) {
  const ObjectChange* const made = CharacterMadeBy(entry);
  if (made == nullptr) return "";
  return Concat("#", entry.id, " made ", ledger.TitleOf(made->id, entry.id),
                ", which a revert would delete");
}

// The same for one that is to be given by its number, which may stand for much more.
std::string WhyNotToName(SavedLedger& ledger, const LedgerEntry& entry) {
  if (entry.act == 0) return WhyNotToRevert(ledger, entry);
  return Concat("#", entry.id, " is part of the update #", entry.act,
                ", which has a revert of its own");
}

// --- For the entries that match the filters. ---

struct Matches {
  std::uint64_t count = 0;
  std::uint64_t reverted = 0;
  EntryId first = 0;
  EntryId last = 0;
  bool has_later = false;  // Beyond the moment that was asked about.
  std::string why_not;
  std::set<ObjectId> actors;
  std::set<ObjectId> objects;
  std::vector<EntryId> standing;  // Only for a filter that revert lacks.
};

Matches FindMatches(SavedLedger& ledger, EntryId through) {
  Matches found;
  ledger.view.ThinLargeEntries(detail::LedgerView::DropCells);
  // Only the number of an act can come to stand for more.
  const EntryId end = ledger.query.ids.empty() ? through : UINT64_MAX;
  ledger.query.ForEachBetween(0, end, ledger.view, [&](const LedgerEntry& entry) {
    found.has_later = entry.id > through;
    if (found.has_later) return;
    if (found.count++ == 0) found.first = entry.id;
    found.last = entry.id;
    if (ledger.query.actor) found.actors.insert(entry.actor);
    for (const ObjectChange& change : entry.changes) {
      if (ledger.query.object && detail::IsNamedBy(change.id, *ledger.query.object))
        found.objects.insert(change.id);
    }
    if (ledger.reverts.Of(entry.id) != 0) {
      ++found.reverted;
      return;
    }
    if (ledger.query.among) found.standing.push_back(entry.id);
    if (found.why_not.empty())
      found.why_not = (ledger.query.among ? WhyNotToName : WhyNotToRevert)(ledger, entry);
  });
  return found;
}

detail::LedgerFilters FiltersForJust(const Matches& found, const SavedLedger& ledger) {
  if (ledger.query.among) return {.ids = detail::Join(found.standing, ",")};
  detail::LedgerFilters exact = ledger.filters;
  if (exact.actor) exact.actor = Concat(*found.actors.begin());
  if (exact.object) exact.object = Concat(*found.objects.begin());
  if (exact.ids) exact.ids = detail::Join(ledger.query.ids, ",");
  if (!exact.ids || exact.since) exact.since = Concat("#", found.first);
  if (!exact.ids || exact.until || found.has_later) exact.until = Concat("#", found.last);
  return exact;
}

Advice ForEntries(SavedLedger& ledger, EntryId through) {
  const Matches found = FindMatches(ledger, through);
  if (found.count == 0) return {"No entry matches."};
  const std::string tally = Concat(
      Entries(found.count), found.count == 1 ? " matches" : " match",
      found.reverted > 0 ? Concat(", with ", found.reverted, " reverted already") : "", ". ");
  if (found.reverted == found.count) return {tally + "Nothing is left to take back."};
  if (!found.why_not.empty()) return {Concat(tally, "No command is offered: ", found.why_not, ".")};
  for (const std::set<ObjectId>* ids : {&found.actors, &found.objects}) {
    if (ids->size() <= 1) continue;
    return {Concat(tally, "Several objects have had that serial, so give one whole ID: ",
                   detail::Join(*ids, " or "), ".")};
  }
  if (found.standing.size() > kMostEntriesNamed)
    return {tally + "That is too many for one command; choose a shorter time."};
  const detail::LedgerFilters exact = FiltersForJust(found, ledger);
  Advice advice{Concat(tally, "To take back ", Entries(found.count - found.reverted),
                       ", but for any that later ones block"),
                {"revert"}};
  for (const detail::LedgerOption& option : detail::kLedgerOptions) {
    if (const std::optional<std::string>& value = exact.*option.filter)
      advice.words.insert(advice.words.end(), {Concat("--", option.name), *value});
  }
  return advice;
}

// --- For one object. ---

// Goes back through its story, under each ID that it has had. At each point, it knows the command
// that ends there: a move if nothing but its place has changed since, for that cannot be blocked;
// and otherwise a revert of all that has happened to it. That cascades, since it would end nowhere
// that was asked for if a part of it were blocked.
class WayBack {
 public:
  // The row that was asked for: that of an entry, or else the last up to a snapshot.
  struct Row {
    EntryId entry = 0;
    SnapshotNumber snapshot{};
  };

  WayBack(SavedLedger& ledger, ObjectId id)
      : ledger_(ledger),
        successions_(ledger.save.view),
        id_(Latest(id)),
        now_(ledger.past.ChainNow(id_)) {}

  std::vector<Advice> ToEachEarlierOwner() {
    constexpr std::size_t kMostOwners = 10;
    constexpr std::size_t kMostEvents = 1000;
    std::vector<Advice> list;
    std::set<ObjectId> owners = {id_, now_.empty() ? id_ : now_.back().id};
    const auto offer = [&](const Event::Holders& then) {
      if (!then.owner || !owners.insert(Latest(then.owner->id)).second || !Keeps(*then.owner))
        return;
      list.push_back(To(then, "give it back to " + NameAndId(*then.owner), true));
    };
    std::optional<Advice> revival;
    std::size_t events = 0;
    GoBack([&](const Event& event) {
      if (event.what != "vanished") offer(HoldersAfter(event));
      Pass(event);
      if (event.what == "vanished") offer(HoldersAfter(event));
      if (event.what == "vanished" && now_.empty() && !revival) revival = ToRevive(event);
      if (event.before) offer(*event.before);
      return list.size() < kMostOwners && ++events < kMostEvents;
    });
    if (list.empty() && revival) list.push_back(*revival);
    return list;
  }

  Advice ToRow(const Row& row) {
    const std::string name =
        row.entry != 0 ? Concat("#", row.entry) : Concat("snapshot ", row.snapshot);
    Advice advice{Concat("Its history has no row for ", name, ".")};
    GoBack([&](const Event& event) {
      if (row.entry != 0 ? event.entry == nullptr || event.entry->id != row.entry
                         : event.number > row.snapshot) {
        Pass(event);
        return true;
      }
      const bool is_loose =
          event.object.parent == ObjectId() && KindOf(id_.serial) == EntityKind::kItem;
      advice = event.what == "vanished"
                   ? Advice{Concat("It did not exist after ", name, "; choose an earlier row.")}
                   : To(HoldersAfter(event),
                        Concat("have it as it was after ", name,
                               is_loose ? ", in nobody's hands, where it may decay" : ""),
                        false);
      return false;
    });
    return advice;
  }

 private:
  struct Later {
    EntryId id;
    std::vector<EntryId> reverts;
    std::string why_not;
  };

  static Event::Holders HoldersAfter(const Event& event) {
    return {event.object.parent, event.owner, event.object.amount};
  }

  [[nodiscard]] ObjectId Latest(ObjectId id) const { return successions_.LatestOf(id); }

  void GoBack(const std::function<bool(const Event&)>& visit) {
    bool goes_on = true;
    for (const ObjectId alias : successions_.AliasesOf(id_)) {
      if (!goes_on) break;
      Moments moments = Moments::InStore(ledger_.save, alias);
      Story(&ledger_, alias, false).Tell(moments, [&](const auto& make_event) {
        const Event event = make_event();
        if (event.object.id == alias && !event.is_abandoned) goes_on = visit(event);
        return goes_on;
      });
    }
  }

  void Pass(const Event& event) {
    has_only_moved_ = has_only_moved_ && (event.what == "moved" || event.what == "changed hands");
    if (event.entry == nullptr) {
      is_all_recorded_ = false;
    } else {
      later_.push_back(
          {event.entry->id, event.entry->reverts, WhyNotToName(ledger_, *event.entry)});
    }
  }

  // A bag that was dropped is no owner: it has since been picked up, or is about to decay.
  [[nodiscard]] bool Keeps(const Identity& owner) const {
    const std::optional<detail::Record> record = ledger_.save.Records().Find(Latest(owner.id));
    if (!record || KindOf(owner.id.serial) != EntityKind::kItem) return record.has_value();
    const detail::Value object = ledger_.codec.Decode(record->bytes);
    const detail::Value* const timers = FieldNamed(object, saved::kTimers.name);
    return LinkOf(FieldNamed(object, saved::kParent.name)) == ObjectId() &&
           (timers == nullptr || detail::IsOmitted(*timers));
  }

  // With `is_for_owner`, whatever else has changed in it may stay so.
  Advice To(const Event::Holders& then, const std::string& purpose, bool is_for_owner) {
    const bool was_held = then.parent != ObjectId() && then.owner && Keeps(*then.owner);
    if (was_held && !now_.empty() && now_.front().amount == then.amount &&
        (is_for_owner || has_only_moved_)) {
      const ObjectId holder = PlaceWithin(Latest(then.owner->id), Latest(then.parent));
      if (holder == now_.front().parent) return {"It is there now."};
      return {"To " + purpose, {"move", Concat(id_), "--to", Concat(holder), "--dry-run"}};
    }
    const auto refuse = [&](std::string_view cause) {
      return Advice{Concat("No command is offered to ", purpose, ": ", cause, ".")};
    };
    if (!is_all_recorded_)
      return refuse("the ledger lacks some of what has happened since. Try admin restore");
    std::set<EntryId> ids;
    for (const Later* later : EntriesToRevert()) {
      if (!later->why_not.empty()) return refuse(later->why_not);
      ids.insert(later->id);
    }
    if (ids.empty()) return {"It is as it was then."};
    if (ids.size() > kMostEntriesNamed)
      return refuse(Concat("that would take back ", Entries(ids.size())));
    return {Concat("To ", purpose, ", by taking back ", Entries(ids.size()),
                   " and any later ones that are in the way"),
            {"revert", "--id", detail::Join(ids, ","), "--cascade"}};
  }

  // Once its end has been passed. It may have gone with what held it.
  Advice ToRevive(const Event& end) {
    const std::string cause =
        end.entry != nullptr ? Concat(", as #", end.entry->id, " has deleted it") : "";
    return To(HoldersAfter(end), "bring it back" + cause, false);
  }

  // The container that it was in, if the owner still has that; or else the owner.
  ObjectId PlaceWithin(ObjectId owner, ObjectId container) {
    const std::vector<Identity> chain = ledger_.past.ChainNow(container);
    const bool is_owners = !chain.empty() && chain.back().id == owner &&
                           std::ranges::count(chain, id_, &Identity::id) == 0;
    return is_owners ? container : owner;
  }

  // A revert that took back only later entries has cancelled them, and is left alone with them.
  [[nodiscard]] std::vector<const Later*> EntriesToRevert() const {
    std::vector<const Later*> needed;
    std::set<EntryId> cancelled;
    for (const Later& later : later_) {
      if (cancelled.contains(later.id)) continue;
      if (!later.reverts.empty() && later.reverts.front() >= later_.back().id) {
        cancelled.insert(later.reverts.begin(), later.reverts.end());
      } else {
        needed.push_back(&later);
      }
    }
    return needed;
  }

  SavedLedger& ledger_;
  const detail::Successions successions_;
  const ObjectId id_;
  const std::vector<Identity> now_;  // It and its holders. Empty if it is gone.

  // Of what has been passed.
  std::vector<Later> later_;  // Newest first.
  bool has_only_moved_ = true;
  bool is_all_recorded_ = true;
};

std::vector<Advice> AdviceFor(const Options& options, Context& context) {
  const auto is_given = [&](const detail::LedgerOption& option) {
    return (options.ledger.*option.filter).has_value();
  };
  const auto filters =
      std::ranges::count_if(detail::kLedgerOptions, is_given) + (options.owner.empty() ? 0 : 1);
  if (options.serial.empty() && filters == 0)
    throw UsageError("say what to remedy: an object's ID, or the filters of log");
  if (KindOfSave(options.path) != SaveKind::kDirectory)
    return {{"No command is offered: no server can run on this kind of save."}};
  const Save moment(options, context);
  if (moment.is_abandoned) return {{"No command is offered for an abandoned timeline."}};
  SavedLedger ledger(options.On(options.path, ""), context, detail::LedgerView::Search::kAsNeeded);
  if (options.serial.empty()) return {ForEntries(ledger, moment.view.Info().ledger.newest)};

  const std::set<EntryId>& ids = ledger.query.ids;
  if (ids.size() > 1 || filters > std::ssize(ids))
    throw UsageError("for an object, choose at most one row of its history, with --id or --at");
  WayBack way(ledger, ledger.save.WholeIdOf(options.serial));
  if (!ids.empty()) return {way.ToRow({.entry = *ids.begin()})};
  if (!options.at.empty()) return {way.ToRow({.snapshot = moment.view.Info().number})};
  return way.ToEachEarlierOwner();
}

}  // namespace

int Remedy(const Options& options, Context& context) {
  Table table;
  std::string text;
  for (const auto& [purpose, words] : AdviceFor(options, context)) {
    std::string sentence = purpose;
    std::string command;
    if (!words.empty()) {
      sentence += words.back() == "--dry-run" ? ", run this, and then again without --dry-run:"
                                              : ", run this, and then again with --apply:";
      command = AdminCommandFor(options.path);
      for (const std::string& word : words) command += " " + detail::ShellWord(word);
    }
    table.Add({{"text", Cell::Text(sentence)}, {"command", Cell::TextOrNull(command)}});
    text += Concat(sentence, command.empty() ? "" : "\n  ", detail::Printable(command), "\n");
  }
  context.Print(options.json ? table.Json() + "\n" : text);
  if (table.rows.empty() && !options.json)
    context.Note(
        "note: it has had no earlier owner; choose a row of its history, with --id or --at");
  return 0;
}

}  // namespace shardkeep::savedump
