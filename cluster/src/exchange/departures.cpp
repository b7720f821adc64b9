// The sender's part: a parcel leaves, and its receipt comes.
#include <shardkeep/host/replies.h>

#include "base/concat.h"
#include "base/words.h"
#include "exchange/moving.h"
#include "exchange/transfer_office.h"
#include "world/title.h"
#include "world/tree_of.h"

namespace shardkeep::detail {
namespace {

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

void TransferOffice::CheckDestination(std::string_view to) const {
  if (to == name_) throw CommandError("this world is " + name_);
  // Until then, whoever asks may be somebody who has left already.
  if (!has_whole_log_ && !is_handed_over_)
    throw CommandError("the other worlds cannot be reached safely just now");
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
  world_.Transact({.action = "receipt"}, [&] {
    const Editor<TransferRecord> edit = Edit(record);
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

}  // namespace shardkeep::detail
