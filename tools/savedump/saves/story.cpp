#include "saves/story.h"

namespace shardkeep::savedump {
namespace {

using detail::LedgerEntry;
using detail::ObjectChange;

constexpr std::string_view kChangedHands = "changed hands";

// Empty if nothing worth a line has happened.
std::string_view EventBetween(const Sighting* before, const Sighting& now, bool all) {
  if (!now.object) return before != nullptr && before->object ? "vanished" : "";
  if (before == nullptr) return "present";
  if (!before->object) return "appeared";
  if (before->object->type != now.object->type) return "changed type";
  if (before->owner.id != now.owner.id) return kChangedHands;
  if (before->object->parent != now.object->parent) return "moved";
  if (before->object->amount != now.object->amount) return "amount changed";
  if (KindOf(now.object->id.serial) == EntityKind::kItem &&
      before->object->Place() != now.object->Place())
    return "moved";
  return all && before->content != now.content ? "changed" : "";
}

std::string_view EventIn(SavedLedger& ledger, const ObjectChange& change) {
  if (change.kind == ObjectChange::Kind::kAdded) return "appeared";
  if (change.kind == ObjectChange::Kind::kRemoved) return "vanished";
  for (const detail::SavedField& field : {saved::kParent, saved::kLocation, saved::kMap}) {
    if (FindCellChange(ledger.codec, change, field) != nullptr) return "moved";
  }
  return AmountGained(ledger, change) != 0 ? "amount changed" : "changed";
}

Hindsight::Seen SeenIn(const Sighting& sighting, EntryId newest_entry) {
  Hindsight::Seen seen{newest_entry};
  if (!sighting.object) return seen;
  ObjectId held = sighting.object->id;
  for (const ObjectId holder : sighting.holders) seen.parents[std::exchange(held, holder)] = holder;
  seen.parents[held] = {};
  return seen;
}

// Where the outermost is now says nothing of where it was then.
std::optional<Identity> OutermostOf(const std::vector<Identity>& chain) {
  if (chain.empty()) return std::nullopt;
  Identity owner = chain.back();
  owner.position.reset();
  return owner;
}

std::optional<Event::Holders> HoldersIn(const std::vector<Identity>& chain) {
  if (chain.empty()) return std::nullopt;
  return Event::Holders{chain.front().parent, OutermostOf(chain), chain.front().amount};
}

bool ChangesHands(const Event& event) {
  return event.owner && event.before && event.before->owner &&
         event.before->owner->id != event.owner->id;
}

}  // namespace

Story::Story(SavedLedger* ledger, ObjectId id, bool all) : ledger_(ledger), id_(id), all_(all) {
  if (ledger == nullptr) return;
  timelines_ = Timelines(ledger->save.store.value());
  lineage_.emplace(*ledger, id);
  ledger->view.ThinLargeEntries([codec = ledger->codec](const LedgerEntry&, ObjectChange& change) {
    KeepOnlyIdentity(codec, change);
  });
}

std::size_t Story::Tell(Moments& moments, Listener listener) {
  listener_ = std::move(listener);
  std::size_t count = 0;
  for (; is_heard_ && moments.Peek() != nullptr; ++count) {
    const Moment moment = moments.Take().value();
    if (!SightingAt(moment).is_decoded) {
      Add(moment, [&] {
        return Event{
            .time = moment.time, .what = "not decoded", .object = *moment.sighting->object};
      });
      continue;
    }
    const Moment* const earlier = LastBefore(moment, moments);
    TellOf(moment, earlier);
    if (lineage_ && lineage_->IsAtItsStart() && earlier != nullptr && !SightingAt(*earlier).object)
      break;
  }
  return count;
}

// Another object that has had the serial counts as nothing.
const Sighting& Story::SightingAt(const Moment& moment) const {
  const Sighting& seen = *moment.sighting;
  return seen.object && seen.object->id != id_ ? nothing_ : seen;
}

// Of those in its own past that show where the object was.
const Moment* Story::LastBefore(const Moment& moment, Moments& moments) const {
  for (std::size_t skipped = 0;; ++skipped) {
    const Moment* const earlier = moments.Peek(skipped);
    if (earlier == nullptr ||
        (SightingAt(*earlier).is_decoded && timelines_.LeadsTo(earlier->number, moment.number)))
      return earlier;
  }
}

// All that happened after `earlier`, which may be null, and up to `moment`.
void Story::TellOf(const Moment& moment, const Moment* earlier) {
  const Sighting& now = SightingAt(moment);
  const Sighting* const before = earlier != nullptr ? &SightingAt(*earlier) : nullptr;
  const EntryId after = earlier != nullptr ? earlier->newest_entry : 0;
  const std::string_view what = EventBetween(before, now, all_);
  // The ledger has only the entries of one timeline.
  const bool has_entries =
      lineage_ && timelines_.LeadsTo(moment.number, ledger_->save.view.Info().number);
  // For one that has vanished, the event says where it last was.
  const Sighting* const shown = now.object || what.empty() ? &now : before;
  bool has_place = shown->object.has_value();  // Only for the last event up to the snapshot.
  if (!what.empty() &&
      !(has_entries && IsInLedger(now, what == kChangedHands, after, moment.newest_entry))) {
    has_place = false;
    Add(moment, [&] {
      return Event{.time = moment.time,
                   .what = std::string(what),
                   .object = *shown->object,
                   .owner = shown->owner};
    });
  }
  if (!has_entries || !is_heard_) return;

  const Hindsight::Seen seen = SeenIn(now, moment.newest_entry);
  const auto tell = [&](const LedgerEntry& entry, const ObjectChange& change, bool is_of_holder) {
    std::optional<Event> event = is_of_holder ? EventOfHolder(entry, seen) : std::nullopt;
    if (is_of_holder && !event) return true;
    const bool is_last = (is_of_holder || change.id == id_) && std::exchange(has_place, false);
    Add(moment, [&] {
      if (!event) event = EventOf(entry, change, seen);
      event->time = entry.time;
      event->entry = &entry;
      event->change = &change;
      if (is_last && event->owner && event->owner->id == shown->owner.id) {
        event->owner = shown->owner;
        if (now.object) event->object = *now.object;
      }
      return *event;
    });
    return is_heard_;
  };
  lineage_->GoBackTo(after, seen, tell);
}

// Whether one of the entries above `after`, and not above `through`, explains what a snapshot
// shows.
bool Story::IsInLedger(const Sighting& now, bool changes_hands, EntryId after, EntryId through) {
  detail::LedgerView::Sieve sieve{.after = after, .through = through, .keys = {id_.serial}};
  if (changes_hands) {
    for (const ObjectId holder : now.holders) sieve.keys.push_back(holder.serial);
  }
  const auto explains = [&](const ObjectChange& change) {
    if (!changes_hands) return change.id == id_;
    return (change.id == id_ || std::ranges::count(now.holders, change.id) > 0) &&
           FindCellChange(ledger_->codec, change, saved::kParent) != nullptr;
  };
  bool is_explained = false;
  ledger_->view.ForEachNewestFirst(sieve, [&](const LedgerEntry& entry) {
    is_explained = std::ranges::any_of(entry.changes, explains);
    return !is_explained;
  });
  return is_explained;
}

// Nothing if the object has stayed with its owner.
std::optional<Event> Story::EventOfHolder(const LedgerEntry& entry, const Hindsight::Seen& seen) {
  const std::vector<Identity> chain = ledger_->past.ChainAfter(id_, entry.id, seen);
  if (chain.empty()) return std::nullopt;
  Event event{.time = entry.time,
              .what = std::string(kChangedHands),
              .object = chain.front(),
              .owner = OutermostOf(chain),
              .before = HoldersIn(ledger_->past.ChainAfter(id_, entry.id - 1, seen))};
  return ChangesHands(event) ? std::optional(std::move(event)) : std::nullopt;
}

Event Story::EventOf(const LedgerEntry& entry, const ObjectChange& change,
                     const Hindsight::Seen& seen) {
  Hindsight& past = ledger_->past;
  const bool is_removed = change.kind == ObjectChange::Kind::kRemoved;
  const std::vector<Identity> chain =
      past.ChainAfter(change.id, is_removed ? entry.id - 1 : entry.id, seen);
  Event event{.time = entry.time,
              .what = std::string(EventIn(*ledger_, change)),
              .object = ledger_->Identify(entry, change),
              .owner = OutermostOf(chain)};
  if (!chain.empty()) {
    event.object.parent = chain.front().parent;
    event.object.amount = chain.front().amount;
  }
  if (change.kind != ObjectChange::Kind::kAdded)
    event.before = HoldersIn(past.ChainAfter(change.id, entry.id - 1, seen));
  if (ChangesHands(event)) event.what = kChangedHands;
  return event;
}

void Story::Add(const Moment& moment, const std::function<Event()>& make_event) {
  is_heard_ = listener_([&] {
    Event event = make_event();
    event.snapshot = moment.label;
    event.number = moment.number;
    event.is_abandoned = timelines_.IsAbandoned(moment.number);
    return event;
  });
}

}  // namespace shardkeep::savedump
