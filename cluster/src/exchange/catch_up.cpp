// Taking in the world's own log. Usually an entry is one that this timeline has just appended, and
// only marks its record as logged. After going back, a restore from a backup or a takeover, there
// are also entries that it lacks. Other worlds have acted on those, so they are done again.
//
// Such an entry names objects by the IDs of the timeline that wrote it, and the runs that made
// them. One that was there before the two parted has the same ID and run here. One that came in a
// parcel has an *alias*: its place in that parcel. Any other was made on that timeline, and is not
// here.
//
// A world that is older than the log's horizon may *skip* what has been pruned. It cannot know who
// came or left in that time, but it learns enough to let no parcel of that time arrive again.
#include "base/concat.h"
#include "base/words.h"
#include "engine/directory_of.h"
#include "exchange/departure_check.h"
#include "exchange/moving.h"
#include "exchange/transfer_office.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

// For what went with a traveller, but is somebody else's at this time. Only the thing itself goes.
// A stack stays, since its amount may have been anything by then.
void TakeAwayStray(World& world, Ref<Item> item) {
  if (item->IsStackable()) return;
  const Ref<WorldObject> owner = world.RootOf(item);
  if (world.MoveContents(item, item->Parent().As<Item>()) != Outcome::kDone)
    world.MoveContents(item, owner->Map(), owner->Location());
  world.MoveTo(item, kOffWorld, {});
  if (item && !item->Parent()) TakeAway(item);
}

// What the travellers hold here and did not take along, so that staff can give it to its owner.
std::string DescribeLeftovers(const World& world, const IdNumbers& numbers) {
  constexpr std::size_t kMostNamed = 20;
  const std::set<std::uint64_t> departed(numbers.begin(), numbers.end());
  std::vector<std::string> titles;
  std::size_t count = 0;
  for (const Ref<WorldObject>& held : HeldByTops(world, numbers)) {
    if (!departed.contains(NumberOfId(held.Id())) && ++count <= kMostNamed)
      titles.push_back(TitleOf(*held));
  }
  if (count == 0) return "";
  return Concat("\nOf that, ", count, " objects had not left with it, and admin restore can ",
                "bring them back: ", Join(titles, ", "));
}

// Returns the titles of the root and its companions, or nothing if none is here.
std::string TakeAwayAll(World& world, const IdNumbers& numbers) {
  const auto find = [&](std::size_t i) {
    return numbers[i] == 0 ? nullptr : world.Find(IdOfNumber(numbers[i]));
  };
  std::vector<std::string> titles;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Ref<WorldObject> top = IsTopOfParcel(numbers, i) ? find(i).As<WorldObject>() : nullptr;
    if (!top) continue;
    titles.push_back(TitleOf(*top));
    world.MoveTo(top, kOffWorld, {});
    if (top && world.RootOf(top) == top) TakeAway(top);
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Ref<Entity> entity = IsTopOfParcel(numbers, i) ? nullptr : find(i);
    if (entity.As<Item>()) {
      TakeAwayStray(world, entity.As<Item>());
    } else if (entity) {
      TakeAway(entity);
    }
  }
  return Join(titles, " with ");
}

void DropWhatIsSpent(Ref<TransferRecord> record) {
  if (!record || !IsFinal(*record)) return;
  const Editor<TransferRecord> edit = record.Edit();
  edit->paths = std::vector<std::string>();
  edit->referrers = IdNumbers();
  edit->parcel = std::vector<std::byte>();
  if (edit->stage == TransferStage::kLeft) edit->stamps = std::vector<Stamp>();
}

}  // namespace

// It is given all of it at once, so that nothing which is made now gets an ID that it names.
void TransferOffice::TakeLog(const std::vector<Letter>& entries,
                             const std::optional<PrunedLog>& skipped) {
  for (const Letter& letter : entries) {
    for (const std::uint64_t number : letter.objects)
      SkipGenerations(world_, IdOfNumber(number).generation);
  }
  const OpenTransfers::Records open_before = skipped ? open_.All() : OpenTransfers::Records();
  if (skipped) Skip(*skipped);
  for (const Letter& letter : entries) {
    TakeFromLog(letter);
    world_.Transact({.action = "exchange"},
                    [&] { NoteEntry(Find(letter.id), ++own_.Edit()->log_length); });
    if (letter.stage == TransferStage::kLeaving) unposted_.insert(letter.id);
    open_.Refresh();
  }
  for (const Ref<TransferRecord>& record : open_before) CloseSkipped(record, skipped->through);
  has_ever_had_it_ = true;
  if (!own_->has_joined) own_.Edit()->has_joined = true;
}

void TransferOffice::NoteEntry(Ref<TransferRecord> record, std::uint64_t number) {
  if (!record) return;
  const Editor<TransferRecord> edit = record.Edit();
  if (edit->first_entry == 0) {
    edit->first_entry = number;
    horizon_.Note(*edit);
  }
  edit->last_entry = number;
  DropWhatIsSpent(record);
}

void TransferOffice::Skip(const PrunedLog& pruned) {
  wrongs_.push_back(Concat("the entries from ", own_->log_length + 1, " to ", pruned.through,
                           " of this world's log have been pruned, and are passed over: whoever "
                           "left in that time is here too, and whoever came is lost"));
  world_.Transact({.action = "catch up"}, [&] {
    const Editor<ExchangeRecord> own = own_.Edit();
    own->log_length = pruned.through;
    for (const auto& [route, number] : pruned.settled) Raise(own->forgotten_parcels, route, number);
    for (const Letter& verdict : pruned.verdicts) {
      Ref<TransferRecord> record = Find(verdict.id);
      if (record && record->turn == 0) continue;
      if (!record || record->stage != verdict.stage) record = Open(verdict);
      Edit(record)->turn = 0;
      NoteEntry(record, pruned.through);
    }
  });
  open_.Refresh();
}

// For a transfer that was open in the snapshot. If the rest of the log has nothing of it, it may
// have ended in the part that is pruned, and must not happen again.
void TransferOffice::CloseSkipped(Ref<TransferRecord> record, std::uint64_t through) {
  if (!record || record->last_entry > through) return;
  const bool is_leaving = record->stage == TransferStage::kLeaving;
  if (!is_leaving && (IsInTransit(*record) || !Covers(own_->forgotten_parcels, record->postmark)))
    return;
  world_.Transact({.action = "catch up"}, [&] {
    const Editor<TransferRecord> edit = Edit(record);
    if (is_leaving) edit->stage = TransferStage::kLeft;
    edit->turn = 0;
    NoteEntry(record, through);
  });
  if (is_leaving) {
    wrongs_.push_back(Concat(record->title, " was on its way to ", record->peer,
                             ", and counts as having arrived there"));
  }
}

void TransferOffice::TakeFromLog(const Letter& letter) {
  const Ref<TransferRecord> record = Find(letter.id);
  const auto run_that_made = [this](std::uint64_t number) { return RunThatMade(number); };
  // A departure is decided only once. A landing may be repeated, under other IDs.
  if (record && record->stage == letter.stage &&
      (letter.stage == TransferStage::kLeaving ||
       (record->objects == letter.objects &&
        std::ranges::equal(letter.objects, letter.runs, {}, run_that_made)))) {
    world_.Transact({.action = "exchange"}, [&] {
      const Editor<TransferRecord> edit = Edit(record);
      edit->turn = 0;
      edit->postmark = letter.postmark;
    });
    return;
  }
  if (has_ever_had_it_) {
    hooks_.warn(Concat("another server is running as ", name_,
                       ", and has sent or taken a parcel; stop the one that is a copy"));
  }
  if (letter.stage == TransferStage::kLeaving) {
    if (!record) RedoDeparture(letter);
  } else if (letter.stage == TransferStage::kRefused) {
    RedoRefusal(letter);
  } else if (letter.stage == TransferStage::kLeft) {
    RedoReceipt(letter);
  } else {
    RedoLanding(letter);
  }
}

void TransferOffice::AddAliases(Ref<TransferRecord> record, const Letter& letter) {
  const Editor<TransferRecord> edit = record.Edit();
  const std::size_t first = edit->aliases.size();
  for (std::size_t i = 0; i < letter.objects.size(); ++i) {
    edit->aliases.push_back(letter.objects[i]);
    edit->runs_of_aliases.push_back(letter.runs.at(i));
  }
  NoteAliases(*edit, first);
}

void TransferOffice::NoteAliases(const TransferRecord& record, std::size_t first) {
  for (std::size_t i = first; i < record.aliases.size() && !record.objects.empty(); ++i) {
    aliases_[{record.aliases[i], record.runs_of_aliases.at(i)}] = {RefTo(record),
                                                                   i % record.objects.size()};
  }
}

// 0 for what is older than this world's first exchange.
RunToken TransferOffice::RunThatMade(std::uint64_t number) const {
  const auto later = own_->runs.upper_bound(IdOfNumber(number).generation);
  return later == own_->runs.begin() ? RunToken{} : std::prev(later)->second;
}

// 0 if the object is not of this timeline, or is yet to be unpacked.
std::uint64_t TransferOffice::OwnNumberFor(LoggedId logged) const {
  const auto alias = aliases_.find(logged);
  if (alias == aliases_.end()) return RunThatMade(logged.first) == logged.second ? logged.first : 0;
  const auto& [record, place] = alias->second;
  return place < record->objects.size() ? record->objects[place] : 0;
}

// This timeline may have sent the same traveller off, unknown to anyone.
void TransferOffice::CancelDepartureOf(std::uint64_t root) {
  for (const Ref<TransferRecord>& other : open_.UnloggedDeparturesOf(root)) {
    open_.Touch(other->id);
    world_.Delete(other);
  }
}

// Or it may still be trying to unpack one who has since moved on.
void TransferOffice::CancelLandingOf(LoggedId root) {
  const auto alias = aliases_.find(root);
  if (alias == aliases_.end()) return;
  const auto& [record, place] = alias->second;
  if (!IsTopOfParcel(record->aliases, place)) return;
  if (record->trouble.empty()) return;
  Edit(record)->trouble.clear();
  record.Edit()->parcel.clear();
}

void TransferOffice::RedoDeparture(const Letter& letter) {
  Letter own = letter;
  for (std::size_t i = 0; i < own.objects.size(); ++i)
    own.objects[i] = OwnNumberFor({letter.objects[i], letter.runs.at(i)});
  own.holder = OwnNumberFor({letter.holder, letter.run_of_holder});
  const std::string leftovers = DescribeLeftovers(world_, own.objects);
  for (const std::string& wrong : CompareDeparture(world_, letter, own.objects, hooks_.services))
    wrongs_.push_back(Concat(letter.title, " has gone to ", letter.peer, ": ", wrong));
  std::string taken;
  const auto note = [&] {
    CancelLandingOf({letter.objects.at(0), letter.runs.at(0)});
    CancelDepartureOf(own.objects.at(0));
    Open(own);
  };
  const std::string failure = Try("catch up", [&] {
    taken = TakeAwayAll(world_, own.objects);
    note();
  });
  if (!failure.empty()) {
    world_.Transact({.action = "catch up"}, note);
    wrongs_.push_back(Concat(letter.title, " would be in both worlds: ", failure));
    hooks_.warn(Concat(letter.title, " has left for ", letter.peer,
                       ", but is here too, and cannot be taken away: ", failure, "\nDelete it."));
  } else if (!taken.empty()) {
    hooks_.warn(Concat(taken, " has left for ", letter.peer,
                       " since this world's snapshot, and is taken away again with what it holds",
                       leftovers));
  }
}

// For kArrived and kReturned.
void TransferOffice::RedoLanding(const Letter& letter) {
  Ref<TransferRecord> record = Find(letter.id);
  if (record && record->stage == letter.stage && record->trouble.empty()) {
    world_.Transact({.action = "catch up"}, [&] { AddAliases(record, letter); });
    return;
  }
  const bool is_return = letter.stage == TransferStage::kReturned;
  // Another timeline has been late with a landing that this one has done, and since forgotten.
  const bool is_of_forgotten_departure =
      is_return && own_->horizon != 0 && letter.postmark.number <= own_->horizon;
  if (!record && (letter.is_repeat || is_of_forgotten_departure)) return;
  Letter own = letter;
  own.holder = OwnNumberFor({letter.holder, letter.run_of_holder});
  world_.Transact({.action = "catch up"}, [&] {
    record = Open(own);
    record.Edit()->objects.assign(letter.objects.size(), 0);
    record.Edit()->trouble = "it has not been unpacked yet";
    AddAliases(record, letter);
  });
  hooks_.warn(Concat(letter.title, is_return ? " has come back from " : " has come from ",
                     letter.peer, " since this world's snapshot, and arrives again"));
  LandOrHold(record, is_return ? Arrival::Kind::kReturned : Arrival::Kind::kRepeated);
}

void TransferOffice::RedoReceipt(const Letter& letter) {
  const Ref<TransferRecord> record = Find(letter.id);
  if (!record || record->stage > TransferStage::kLeft) return;
  world_.Transact({.action = "catch up"}, [&] {
    const Editor<TransferRecord> edit = Edit(record);
    edit->stage = TransferStage::kLeft;
    edit->turn = 0;
  });
}

// This timeline may have let the same parcel in, unknown to anyone.
void TransferOffice::RedoRefusal(const Letter& letter) {
  const Ref<TransferRecord> record = Find(letter.id);
  // The first verdict in the log stands. This one is on a damaged copy that came after it had been
  // forgotten.
  if (record && record->first_entry != 0) return;
  const IdNumbers let_in = record ? record->objects : IdNumbers();
  const std::string failure = Try("catch up", [&] { TakeAwayAll(world_, let_in); });
  world_.Transact({.action = "catch up"}, [&] {
    if (!let_in.empty()) CancelDepartureOf(let_in.front());
    Open(letter);
  });
  if (failure.empty()) return;
  hooks_.warn(Concat(letter.title, " has gone back to ", letter.peer,
                     ", but is here too, and cannot be taken away: ", failure, "\nDelete it."));
}

}  // namespace shardkeep::detail
