// The receiver's part: a parcel gets its verdict, and lands. One that is refused lands at home.
#include "base/concat.h"
#include "base/words.h"
#include "engine/reviver.h"
#include "exchange/moving.h"
#include "exchange/transfer_office.h"
#include "history/restored_object.h"
#include "world/title.h"

namespace shardkeep::detail {
namespace {

// As after a revert: what had links to them has those again, and no restore brings them back twice.
void TakeTheirPlaces(TransferRecord& record,
                     std::span<const std::pair<ObjectId, Ref<Entity>>> successors) {
  if (successors.empty()) return;
  World& world = record.GetWorld();
  Reviver reviver(world, {}, {});
  for (const auto& [old_id, entity] : successors) {
    reviver.Redirect(old_id, entity.Id());
    NoteRestored(world, old_id, entity, SnapshotNumber{});
    record.predecessors.push_back(NumberOfId(old_id));
  }
  Change change;
  std::ranges::transform(record.referrers, std::back_inserter(change.referrers), IdOfNumber);
  reviver.Apply(change);
}

}  // namespace

void TransferOffice::TakeParcel(const Findings::Mail& mail) {
  if (Find(mail.name.id)) return;
  if (Covers(own_->forgotten_parcels, mail.letter.postmark)) {
    hooks_.tell(Concat("a late copy of ", mail.letter.title, " from ", mail.name.author,
                       " is dropped, since that transfer is over"));
    return;
  }
  Letter letter = mail.letter;
  letter.id = mail.name.id;
  letter.stage = TransferStage::kArrived;
  letter.peer = mail.name.author;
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
  Letter verdict{letter.id, TransferStage::kRefused, name_, letter.peer, title, refusal};
  verdict.postmark = letter.postmark;
  world_.Transact({.action = "refusal"}, [&] { AwaitLog(Open(verdict)); });
  hooks_.warn(Concat("refused ", title, " from ", letter.peer, ": ", refusal));
}

// Makes the record's objects, in the transaction that is open.
void TransferOffice::Land(Ref<TransferRecord> record, Arrival::Kind kind) {
  UnpackReport made;
  const Ref<WorldObject> root = world_.Unpack(record->parcel, &made, hooks_.services);
  if (!root) throw Error("its AfterLoad has deleted it");
  const Editor<TransferRecord> edit = Edit(record);
  if (kind == Arrival::Kind::kReturned) TakeTheirPlaces(*edit, made.objects);
  Arrival arrival{kind, root, record->peer, {}, made.cut_links, record->reason};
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

void TransferOffice::WelcomeHome(TransferRecord& record, const UnpackReport& made) {
  std::vector<std::pair<ObjectId, Ref<Entity>>> successors;
  for (const Stamp& stamp : record.stamps) {
    if (stamp.world != name_ || stamp.place >= made.objects.size()) continue;
    const std::uint64_t number = OwnNumberFor({stamp.number, stamp.run});
    const ObjectId former = IdOfNumber(number);
    if (number != 0 && !world_.Find(former) && !world_.FindSection(RestoredPath(former)))
      successors.emplace_back(former, made.objects[stamp.place].second);
  }
  TakeTheirPlaces(record, successors);
}

// For a parcel that has nowhere else to go.
void TransferOffice::LandOrHold(Ref<TransferRecord> record, Arrival::Kind kind) {
  const std::string cause =
      Try(kind == Arrival::Kind::kReturned ? "return" : "arrival", [&] { Land(record, kind); });
  if (cause.empty() || cause == record->trouble) return;
  world_.Transact({.action = "exchange"}, [&] { Edit(record)->trouble = cause; });
  hooks_.warn(Concat(record->title, " is due here from ", record->peer,
                     ", but cannot be unpacked: ", cause,
                     "\nIt is kept, and tried again every minute."));
}

}  // namespace shardkeep::detail
