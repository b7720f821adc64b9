#include "exchange/transfer_office.h"

#include <shardkeep/host/replies.h>

#include "base/current_exception.h"
#include "engine/directory_of.h"
#include "engine/reviver.h"
#include "engine/transactions.h"
#include "exchange/moving.h"
#include "history/restored_object.h"
#include "world/title.h"
#include "world/tree_of.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kExchangePath = "exchange";

std::string PathOf(TransferId id) { return Concat(kExchangePath, "/", ToString(id)); }

bool IsInTransit(const TransferRecord& record) {
  return record.stage == TransferStage::kLeaving || !record.trouble.empty();
}

bool IsFinal(const TransferRecord& record) { return record.turn == 0 && !IsInTransit(record); }

void DropWhatIsSpent(Ref<TransferRecord> record) {
  if (!record || !IsFinal(*record)) return;
  const Editor<TransferRecord> edit = record.Edit();
  edit->paths = std::vector<std::string>();
  edit->referrers = IdNumbers();
  edit->parcel = std::vector<std::byte>();
  if (edit->stage == TransferStage::kLeft) edit->stamps = std::vector<Stamp>();
}

// As after a revert: what had links to them has those again, and no restore brings them back twice.
void TakeTheirPlaces(World& world, std::span<const std::pair<ObjectId, Ref<Entity>>> successors,
                     const IdNumbers& referrers) {
  if (successors.empty()) return;
  Reviver reviver(world, {}, {});
  for (const auto& [old_id, entity] : successors) {
    reviver.Redirect(old_id, entity.Id());
    NoteRestored(world, old_id, entity, SnapshotNumber{});
  }
  Change change;
  std::ranges::transform(referrers, std::back_inserter(change.referrers), IdOfNumber);
  reviver.Apply(change);
}

// Runs the hook for the root, and for each companion that it names. Each thing is in the result
// once.
Departure GatherDeparture(Ref<WorldObject> root, const std::string& to,
                          const std::function<void(Departure&)>& hook) {
  Departure all{root, to};
  for (std::size_t i = 0; hook && i <= all.companions.size(); ++i) {
    Departure one{i == 0 ? root : Ref<WorldObject>(all.companions[i - 1]), to};
    if (one.root) hook(one);
    for (const Ref<Section>& section : one.sections) {
      if (section && std::ranges::count(all.sections, section) == 0)
        all.sections.push_back(section);
    }
    for (const Ref<Mobile>& mobile : one.companions) {
      if (mobile && mobile != root && std::ranges::count(all.companions, mobile) == 0)
        all.companions.push_back(mobile);
    }
  }
  return all;
}

// The hooks on moves may change what it holds, so this comes before it is packed.
void TakeOffTheMap(World& world, Ref<WorldObject> object) {
  if (!object) throw Error("a hook has deleted one of those that were to leave");
  const std::string title = TitleOf(*object);
  world.MoveTo(object, kOffWorld, object->Location());
  if (!object || world.RootOf(object) != object || object->Map() != kOffWorld)
    throw Error("a hook on moves has kept " + title + " from leaving");
}

}  // namespace

std::string NameInExchange(const World& world) {
  const Ref<ExchangeRecord> own = world.FindSection<ExchangeRecord>(kExchangePath);
  return own ? own->name : "";
}

// Under a new name it has a new log. So a copy of a world can be a world of its own.
std::string NoteStartForExchange(World& world, const std::string& name,
                                 std::uint32_t first_new_generation) {
  const Ref<Section> present = world.FindSection(kExchangePath);
  if (name.empty() && !present.As<ExchangeRecord>()) return "";
  if (present && !present.As<ExchangeRecord>()) {
    throw Error(Concat("an [exchange] needs the section path \"", kExchangePath,
                       "\", and this world has a ", present->TypeName(), " there"));
  }
  const Editor<ExchangeRecord> own = world.SectionAt<ExchangeRecord>(kExchangePath).Edit();
  own->runs[first_new_generation] = RunToken{RandomToken()};
  if (name == own->name) return "";
  if (name.empty()) {
    return Concat("this world has been in an exchange as ", own->name,
                  ", but is started without one; its parcels wait, and after going back it may "
                  "have travellers who have left");
  }
  world.ForEach<TransferRecord>([&](const TransferRecord& record) {
    if (IsFinal(record)) return;
    throw Error(Concat("this world cannot become ", name, " while it has unfinished transfers as ",
                       own->name, "\n  Serve it as ", own->name,
                       " until admin status has shown none in transit for a few seconds."));
  });
  own->log_length = 0;
  own->has_joined = false;
  const std::string former = std::exchange(own->name, name);
  if (former.empty()) return "";
  return Concat("this world was ", former, " in the exchange, and is now another one, ", name,
                "\nIf that is a mistake, mend exchange.name and remove worlds/", name,
                " from the exchange.");
}

TransferOffice::TransferOffice(World& world, OfficeHooks hooks)
    : world_(world),
      own_(world.FindSection<ExchangeRecord>(kExchangePath)),
      name_(own_->name),
      hooks_(std::move(hooks)) {
  world.ForEach<TransferRecord>([&](const TransferRecord& record) {
    if (!IsFinal(record)) open_.insert(record.id);
    NoteStamps(record);
  });
}

Ref<TransferRecord> TransferOffice::Find(TransferId id) const {
  return world_.FindSection<TransferRecord>(PathOf(id));
}

// Makes the record say what the letter does.
Ref<TransferRecord> TransferOffice::Open(const Letter& letter) {
  open_.insert(letter.id);
  const Editor<TransferRecord> record = world_.SectionAt<TransferRecord>(PathOf(letter.id)).Edit();
  record->id = letter.id;
  record->stage = letter.stage;
  record->peer = letter.peer;
  record->title = letter.title;
  record->since = world_.WallNow();
  record->reason = letter.reason;
  record->objects = letter.objects;
  record->paths = letter.paths;
  record->map = letter.map;
  record->holder = letter.holder;
  record->maps_of_companions = letter.maps_of_companions;
  record->referrers = letter.referrers;
  record->parcel = letter.parcel;
  record->stamps = letter.stamps;
  record->turn = 0;
  record->trouble.clear();
  return record;
}

void TransferOffice::AwaitLog(Ref<TransferRecord> record) {
  record.Edit()->turn = ++own_.Edit()->last_turn;
}

// In the order in which they are to be logged.
std::vector<Ref<TransferRecord>> TransferOffice::OpenRecords() const {
  std::vector<Ref<TransferRecord>> records;
  for (const TransferId id : open_) {
    if (const Ref<TransferRecord> record = Find(id); record && !IsFinal(*record))
      records.push_back(record);
  }
  std::ranges::stable_sort(records, {}, [](const auto& record) { return record->turn; });
  return records;
}

Letter TransferOffice::LetterOf(const TransferRecord& record) const {
  Letter letter{record.id,    record.stage,  name_,          record.peer,
                record.title, record.reason, record.objects, record.paths,
                record.map,   record.holder, record.parcel};
  for (const std::uint64_t number : letter.objects) letter.runs.push_back(RunThatMade(number));
  letter.run_of_holder = RunThatMade(letter.holder);
  letter.stamps = record.stamps;
  letter.maps_of_companions = record.maps_of_companions;
  return letter;
}

void TransferOffice::CheckDestination(std::string_view to) const {
  if (to == name_) throw CommandError("this world is " + name_);
  // Until then, whoever asks may be somebody who has left already.
  if (!has_whole_log_) throw CommandError("the other worlds cannot be reached safely just now");
  if (worlds_.contains(std::string(to))) return;
  throw CommandError(Concat("there is no world \"", Printable(to.substr(0, 40)), "\"; ",
                            worlds_.empty() ? "no other has joined" : "there is ",
                            Join(worlds_, ", ")));
}

TransferId TransferOffice::Send(Ref<WorldObject> root, std::string_view destination) {
  const std::string to = Lowercase(destination);
  if (!root || &root->GetDatabase() != &world_)
    throw Error("only an item or a mobile of this world can be transferred");
  CheckDestination(to);
  return world_.Transact({.action = "transfer"}, [&] {
    Departure departure = GatherDeparture(root, to, hooks_.on_departure);
    const Ref<WorldObject> holder = root.As<Item>() ? root.As<Item>()->Parent() : nullptr;
    Letter letter{.id = TransferId{RandomToken()},
                  .peer = to,
                  .title = TitleOf(*root),
                  .map = holder ? kOffWorld : root->Map(),
                  .holder = NumberOfId(holder.Id())};
    TakeOffTheMap(world_, root);
    std::vector<Ref<WorldObject>> tops = {root};
    for (const Ref<Mobile>& companion : departure.companions) {
      letter.maps_of_companions.push_back(companion ? companion->Map() : kOffWorld);
      TakeOffTheMap(world_, companion);
      tops.emplace_back(companion);
    }
    std::erase_if(departure.sections, [](Ref<Section> section) { return !section; });
    letter.parcel = world_.Pack(root, departure.sections, departure.companions);
    for (const Ref<WorldObject>& top : tops) {
      for (const Ref<WorldObject>& object : TreeOf(top))
        letter.objects.push_back(NumberOfId(object.Id()));
    }
    for (const Ref<WorldObject>& top : tops) TakeAway(top);
    for (const Ref<Section>& section : departure.sections) {
      letter.objects.push_back(NumberOfId(section.Id()));
      letter.paths.push_back(section->Path());
      TakeAway(section);
    }
    letter.stamps = StampsOf(letter.objects);
    AwaitLog(Open(letter));
    return letter.id;
  });
}

bool TransferOffice::IsReserved(std::string_view path) const {
  return std::ranges::any_of(OpenRecords(), [&](const Ref<TransferRecord>& record) {
    return IsInTransit(*record) && std::ranges::count(record->paths, path) > 0;
  });
}

bool TransferOffice::HasErrands() const {
  if (!error_.empty()) return false;
  return has_news_ || !has_whole_log_ ||
         std::ranges::any_of(OpenRecords(), [](const auto& record) { return record->turn != 0; });
}

Errands TransferOffice::Plan(bool is_insistent) {
  if (is_insistent) posted_.clear();
  for (const Ref<TransferRecord>& record : OpenRecords()) {
    if (!is_insistent || !has_whole_log_ || record->trouble.empty()) continue;
    LandOrHold(record, record->stage == TransferStage::kReturned ? Arrival::Kind::kReturned
                                                                 : Arrival::Kind::kRepeated);
  }
  Errands errands;
  errands.log_length = own_->log_length + log_in_hand_.size();
  errands.checks_log = is_insistent;
  const std::vector<Ref<TransferRecord>> records = OpenRecords();
  open_.clear();
  for (const Ref<TransferRecord>& record : records) {
    open_.insert(record->id);
    const bool is_leaving = record->stage == TransferStage::kLeaving;
    if (is_leaving) errands.outgoing[record->id] = record->objects;
    // An earlier try may be in the log already, and another timeline's may cancel these.
    if (!has_whole_log_) continue;
    if (record->turn != 0) {
      if (errands.to_log.size() < kMostLettersInARound) errands.to_log.push_back(LetterOf(*record));
    } else if (is_leaving && !posted_.contains(record->id) &&
               errands.to_post.size() < kMostLettersInARound) {
      errands.to_post.push_back({LetterOf(*record)});
    }
  }
  for (const MailName& name : in_hand_) {
    const Ref<TransferRecord> record = Find(name.id);
    if (name.kind != MailName::Kind::kParcel || !record ||
        record->stage < TransferStage::kArrived) {
      errands.to_remove.push_back(name);
    } else if (record->turn == 0) {
      errands.to_post.push_back(
          {{record->id, record->stage, name_, record->peer, record->title, record->reason}, name});
    }
  }
  errands.in_hand = in_hand_;
  return errands;
}

void TransferOffice::Take(Findings found) {
  error_ = std::move(found.error);
  has_news_ = !found.log.empty() || !found.mail.empty() || !found.posted.empty();
  worlds_.merge(found.worlds);
  if (found.has_taken_name && own_->has_joined) {
    hooks_.warn(
        "this world has been in an exchange before, but this one does not know it\nIt has been "
        "emptied, or is not mounted, or is another. After going back, travellers may be doubled "
        "or lost.");
  }
  std::ranges::move(found.log, std::back_inserter(log_in_hand_));
  has_whole_log_ = found.has_whole_log;
  if (has_whole_log_) TakeLog();
  for (const TransferId id : found.posted) {
    if (open_.contains(id)) posted_.insert(id);
  }
  for (const MailName& name : found.removed) in_hand_.erase(name);
  for (const Findings::Mail& mail : found.mail) {
    if (mail.name.kind == MailName::Kind::kParcel) TakeParcel(mail);
    if (mail.name.kind == MailName::Kind::kReceipt) TakeReceipt(mail);
    if (mail.name.author != name_) worlds_.insert(mail.name.author);
    in_hand_.insert(mail.name);
  }
}

// Only once all of it has been read, so that nothing which is made now gets an ID that it names.
void TransferOffice::TakeLog() {
  for (const Letter& letter : log_in_hand_) {
    for (const std::uint64_t number : letter.objects)
      SkipGenerations(world_, IdOfNumber(number).generation);
  }
  for (const Letter& letter : std::exchange(log_in_hand_, {})) {
    TakeFromLog(letter);
    world_.Transact({.action = "exchange"}, [&] {
      ++own_.Edit()->log_length;
      DropWhatIsSpent(Find(letter.id));
    });
  }
  aliases_.reset();
  has_ever_had_it_ = true;
  if (!own_->has_joined) own_.Edit()->has_joined = true;
}

// Runs `body` as a transaction. Returns the cause if that was undone, and otherwise nothing.
std::string TransferOffice::Try(std::string_view action, const std::function<void()>& body) {
  try {
    world_.Transact({.action = action}, body);
  } catch (const CallbackError& error) {
    hooks_.warn(error.what());
  } catch (...) {
    if (TransactionsOf(world_).HasFailedToUndo()) throw;
    const std::string cause = CurrentExceptionText();
    return cause.empty() ? "no reason was given" : Printable(cause.substr(0, cause.find('\n')));
  }
  return "";
}

void TransferOffice::TakeParcel(const Findings::Mail& mail) {
  if (Find(mail.name.id)) return;
  Letter letter = mail.letter;
  letter.id = mail.name.id;
  letter.stage = TransferStage::kArrived;
  letter.peer = mail.name.author;
  letter.holder = 0;
  for (std::size_t i = 0; i < letter.objects.size(); ++i)
    letter.stamps.push_back(MakeStamp(i, letter.peer, letter.objects[i], letter.runs.at(i)));
  std::ranges::stable_sort(letter.stamps, {}, &Stamp::place);
  std::string refusal = mail.fault;
  for (const std::string& path : letter.paths) {
    if (IsReserved(path)) refusal = Concat("the name \"", Printable(path), "\" is taken");
  }
  if (refusal.empty()) refusal = Try("arrival", [&] { Land(Open(letter), Arrival::Kind::kNew); });
  ++counts_[refusal.empty() ? TransferStage::kArrived : TransferStage::kRefused];
  if (refusal.empty()) return;
  const std::string title = letter.title.empty() ? "a parcel" : letter.title;
  world_.Transact({.action = "refusal"}, [&] {
    AwaitLog(Open({letter.id, TransferStage::kRefused, name_, letter.peer, title, refusal}));
  });
  hooks_.warn(Concat("refused ", title, " from ", letter.peer, ": ", refusal));
}

void TransferOffice::TakeReceipt(const Findings::Mail& mail) {
  const Ref<TransferRecord> record = Find(mail.name.id);
  if (!record || record->stage != TransferStage::kLeaving || record->peer != mail.name.author)
    return;
  if (!mail.fault.empty()) {
    hooks_.warn(Concat(mail.fault, "; ", record->peer, " will be asked again for ", record->title));
    return;
  }
  const bool is_refused = mail.letter.stage == TransferStage::kRefused;
  ++counts_[is_refused ? TransferStage::kReturned : TransferStage::kLeft];
  posted_.erase(record->id);
  world_.Transact({.action = "receipt"}, [&] {
    const Editor<TransferRecord> edit = record.Edit();
    edit->stage = is_refused ? TransferStage::kReturned : TransferStage::kLeft;
    edit->reason = mail.letter.reason;
    edit->referrers = mail.letter.referrers;
    if (is_refused) {
      edit->trouble = "it has not been unpacked yet";
    } else {
      edit->parcel = std::vector<std::byte>();
      AwaitLog(record);
    }
  });
  if (is_refused) return LandOrHold(record, Arrival::Kind::kReturned);
  hooks_.tell(Concat(record->title, " has reached ", record->peer));
}

// Makes the record's objects, in the transaction that is open.
void TransferOffice::Land(Ref<TransferRecord> record, Arrival::Kind kind) {
  UnpackReport made;
  const Ref<WorldObject> root = world_.Unpack(record->parcel, &made, hooks_.services);
  if (!root) throw Error("its AfterLoad has deleted it");
  if (kind == Arrival::Kind::kReturned) TakeTheirPlaces(world_, made.objects, record->referrers);
  Arrival arrival{kind, root, record->peer, {}, made.cut_links, record->reason};
  const Editor<TransferRecord> edit = record.Edit();
  // A restore from a timeline that was left must know them again.
  for (std::size_t i = 0; i < record->aliases.size(); ++i) {
    NoteRestored(world_, IdOfNumber(record->aliases[i]),
                 made.objects[i % made.objects.size()].second, SnapshotNumber{});
  }
  edit->objects.clear();
  for (const auto& [old_id, entity] : made.objects) {
    edit->objects.push_back(NumberOfId(entity.Id()));
    if (entity.As<Section>()) arrival.sections.push_back(entity.As<Section>());
  }
  WelcomeHome(*edit, made);
  NoteStamps(*edit);
  edit->trouble.clear();
  AwaitLog(record);
  std::string line = kind == Arrival::Kind::kReturned
                         ? Concat(TitleOf(*root), " is back, since ", record->peer,
                                  " has refused it: ", record->reason)
                         : Concat(TitleOf(*root), " has come from ", record->peer);
  if (!made.cut_links.empty()) {
    line += Concat("; ", made.cut_links.size(),
                   " of its fields led to what has stayed there, first ", made.cut_links.front());
  }
  const Ref<WorldObject> holder =
      record->holder == 0 ? nullptr : world_.Find<WorldObject>(IdOfNumber(record->holder));
  PutBack(root, holder, record->map);
  std::vector<Ref<WorldObject>> tops = {root};
  for (std::size_t i = 1; i < made.objects.size(); ++i) {
    if (!IsTopOfParcel(record->objects, i)) continue;
    const MapId map = record->maps_of_companions.at(tops.size() - 1);
    tops.push_back(made.objects[i].second.As<WorldObject>());
    if (tops.back()) PutBack(tops.back(), nullptr, map);
  }
  for (const Ref<WorldObject>& top : tops) {
    arrival.root = top;
    std::erase_if(arrival.sections, [](Ref<Section> section) { return !section; });
    if (top && hooks_.on_arrival) hooks_.on_arrival(arrival);
  }
  world_.AfterCommit([this, line] { hooks_.tell(line); });
}

void TransferOffice::NoteStamps(const TransferRecord& record) {
  for (const Stamp& stamp : record.stamps) {
    if (stamp.place < record.objects.size() && world_.Find(IdOfNumber(record.objects[stamp.place])))
      landings_[record.objects[stamp.place]] = {record.id, stamp.place};
  }
}

// This world's own stamp is left out, since the receiver adds a newer one.
std::vector<Stamp> TransferOffice::StampsOf(const IdNumbers& objects) const {
  std::vector<Stamp> stamps;
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const auto landing = landings_.find(objects[i]);
    const Ref<TransferRecord> record =
        landing == landings_.end() ? nullptr : Find(landing->second.first);
    if (!record) continue;
    for (const Stamp& stamp :
         std::ranges::equal_range(record->stamps, landing->second.second, {}, &Stamp::place)) {
      if (stamp.world != name_)
        stamps.push_back(MakeStamp(i, stamp.world, stamp.number, stamp.run));
    }
  }
  return stamps;
}

void TransferOffice::WelcomeHome(const TransferRecord& record, const UnpackReport& made) {
  std::vector<std::pair<ObjectId, Ref<Entity>>> successors;
  for (const Stamp& stamp : record.stamps) {
    if (stamp.world != name_ || stamp.place >= made.objects.size()) continue;
    const std::uint64_t number = OwnNumberFor({stamp.number, stamp.run});
    const ObjectId former = IdOfNumber(number);
    if (number != 0 && !world_.Find(former) && !world_.FindSection(RestoredPath(former)))
      successors.emplace_back(former, made.objects[stamp.place].second);
  }
  TakeTheirPlaces(world_, successors, record.referrers);
}

// For a parcel that has nowhere else to go.
void TransferOffice::LandOrHold(Ref<TransferRecord> record, Arrival::Kind kind) {
  const std::string cause =
      Try(kind == Arrival::Kind::kReturned ? "return" : "arrival", [&] { Land(record, kind); });
  if (cause.empty() || cause == record->trouble) return;
  world_.Transact({.action = "exchange"}, [&] { record.Edit()->trouble = cause; });
  hooks_.warn(Concat(record->title, " is due here from ", record->peer,
                     ", but cannot be unpacked: ", cause,
                     "\nIt is kept, and tried again every minute."));
}

ExchangeStatus TransferOffice::Status() const {
  constexpr std::size_t kMostTransfersListed = 10;
  const auto count = [&](TransferStage stage) {
    return counts_.contains(stage) ? counts_.at(stage) : 0;
  };
  std::vector<Ref<TransferRecord>> records = OpenRecords();
  std::erase_if(records, [](const auto& record) { return !IsInTransit(*record); });
  std::ranges::sort(records, {}, [](const auto& record) { return record->since; });
  ExchangeStatus status{.name = name_,
                        .worlds = {worlds_.begin(), worlds_.end()},
                        .error = error_,
                        .in_transit = records.size(),
                        .oldest = {},
                        .left = count(TransferStage::kLeft),
                        .returned = count(TransferStage::kReturned),
                        .arrived = count(TransferStage::kArrived),
                        .refused = count(TransferStage::kRefused)};
  records.resize(std::min(records.size(), kMostTransfersListed));
  for (const Ref<TransferRecord>& record : records) {
    status.oldest.push_back(
        {record->title, record->peer,
         std::max(world_.WallNow() - record->since, std::chrono::milliseconds(0)),
         record->trouble});
  }
  return status;
}

}  // namespace shardkeep::detail
