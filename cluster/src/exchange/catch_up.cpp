// Taking in the world's own log. Usually an entry is one that this timeline has just appended, and
// only marks its record as logged. After going back, a restore from a backup or a takeover, there
// are also entries that it lacks. Other worlds have acted on those, so they are done again.
//
// Such an entry names objects by the IDs of the timeline that wrote it, and the runs that made
// them. One that was there before the two parted has the same ID and run here. One that came in a
// parcel has an *alias*: its place in that parcel. Any other was made on that timeline, and is not
// here.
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

}  // namespace

void TransferOffice::TakeFromLog(const Letter& letter) {
  const Ref<TransferRecord> record = Find(letter.id);
  const auto run_that_made = [this](std::uint64_t number) { return RunThatMade(number); };
  if (record && record->stage == letter.stage && record->objects == letter.objects &&
      std::ranges::equal(letter.objects, letter.runs, {}, run_that_made)) {
    world_.Transact({.action = "exchange"}, [&] { record.Edit()->turn = 0; });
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
  for (std::size_t i = 0; i < letter.objects.size(); ++i) {
    edit->aliases.push_back(letter.objects[i]);
    edit->runs_of_aliases.push_back(letter.runs.at(i));
    if (aliases_) (*aliases_)[{letter.objects[i], letter.runs[i]}] = {record, i};
  }
}

// 0 for what is older than this world's first exchange.
RunToken TransferOffice::RunThatMade(std::uint64_t number) const {
  const auto later = own_->runs.upper_bound(IdOfNumber(number).generation);
  return later == own_->runs.begin() ? RunToken{} : std::prev(later)->second;
}

const TransferOffice::Aliases& TransferOffice::AllAliases() {
  if (aliases_) return *aliases_;
  Aliases& all = aliases_.emplace();
  world_.ForEach<TransferRecord>([&](const TransferRecord& record) {
    for (std::size_t i = 0; i < record.aliases.size() && !record.objects.empty(); ++i)
      all[{record.aliases[i], record.runs_of_aliases.at(i)}] = {RefTo(record),
                                                                i % record.objects.size()};
  });
  return all;
}

// 0 if the object is not of this timeline, or is yet to be unpacked.
std::uint64_t TransferOffice::OwnNumberFor(LoggedId logged) {
  const auto alias = AllAliases().find(logged);
  if (alias == AllAliases().end())
    return RunThatMade(logged.first) == logged.second ? logged.first : 0;
  const auto& [record, place] = alias->second;
  return place < record->objects.size() ? record->objects[place] : 0;
}

// This timeline may have sent the same traveller off, unknown to anyone.
void TransferOffice::CancelDepartureOf(std::uint64_t root) {
  for (const Ref<TransferRecord>& other : OpenRecords()) {
    if (other->stage != TransferStage::kLeaving || other->turn == 0) continue;
    const auto place = std::ranges::find(other->objects, root) - other->objects.begin();
    if (place < std::ssize(other->objects) &&
        IsTopOfParcel(other->objects, static_cast<std::size_t>(place)))
      world_.Delete(other);
  }
}

// Or it may still be trying to unpack one who has since moved on.
void TransferOffice::CancelLandingOf(LoggedId root) {
  const auto alias = AllAliases().find(root);
  if (alias == AllAliases().end()) return;
  const auto& [record, place] = alias->second;
  if (!IsTopOfParcel(record->aliases, place)) return;
  if (record->trouble.empty()) return;
  record.Edit()->trouble.clear();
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
    record.Edit()->stage = TransferStage::kLeft;
    record.Edit()->turn = 0;
  });
}

// This timeline may have let the same parcel in, unknown to anyone.
void TransferOffice::RedoRefusal(const Letter& letter) {
  const Ref<TransferRecord> record = Find(letter.id);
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
