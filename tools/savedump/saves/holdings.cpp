#include "saves/holdings.h"

namespace shardkeep::savedump {

void Holdings::ForEach(detail::LedgerView& view, const Visit& visit) {
  using detail::ObjectChange;
  view.ThinLargeEntries(
      [codec = detail::Codec(save_.Layouts())](const detail::LedgerEntry&, ObjectChange& change) {
        KeepOnlyIdentity(codec, change);
      });
  Watch(owner_, std::nullopt);
  view.ForEachNewestFirst(sieve_, [&](const detail::LedgerEntry& entry) {
    const auto is_watched = [&](const ObjectChange& change) {
      return watched_.contains(change.id);
    };
    if (std::ranges::none_of(entry.changes, is_watched)) return true;
    const std::vector<Placed> objects = Place(entry);
    const auto is_owners = [&](const Placed& object) {
      return IsOwners(object.before) || IsOwners(object.after);
    };
    if (std::ranges::any_of(objects, is_owners) && !visit(entry, objects)) return false;
    // One that is removed and added has only changed its class.
    const auto own = std::ranges::find(entry.changes, owner_, &ObjectChange::id);
    return own == entry.changes.end() || own->kind != ObjectChange::Kind::kAdded;
  });
}

std::vector<Holdings::Placed> Holdings::Place(const detail::LedgerEntry& entry) {
  using Kind = detail::ObjectChange::Kind;
  std::vector<Placed> objects;
  std::set<ObjectId> carried;
  for (const detail::ObjectChange& change : entry.changes) {
    Placed& object = objects.emplace_back(Placed{change.id, &change, {}, {}});
    if (change.kind != Kind::kAdded) object.before = past_.ChainAfter(change.id, entry.id - 1);
    if (change.kind != Kind::kRemoved) object.after = past_.ChainAfter(change.id, entry.id);
    if (IsOwners(object.before) != IsOwners(object.after))
      carried.merge(Watch(change.id, entry.id - 1));
  }
  for (const detail::ObjectChange& change : entry.changes) carried.erase(change.id);
  for (const ObjectId id : carried) {
    Placed object{id, nullptr, past_.ChainAfter(id, entry.id - 1), past_.ChainAfter(id, entry.id)};
    if (IsOwners(object.before) != IsOwners(object.after)) objects.push_back(std::move(object));
  }
  return objects;
}

// With all that it has held since `entry`, or else holds in the snapshot. Returns them.
std::set<ObjectId> Holdings::Watch(ObjectId outermost, std::optional<EntryId> entry) {
  constexpr std::size_t kMostKeys = 500;  // With more, hardly a chunk would be passed over.
  std::set<ObjectId> passed;
  for (std::vector<ObjectId> pending = {outermost}; !pending.empty();) {
    const ObjectId id = pending.back();
    pending.pop_back();
    if (!passed.insert(id).second) continue;
    if (watched_.insert(id).second) sieve_.keys.push_back(id.serial);
    std::ranges::copy(
        entry ? past_.HeldSince(id, *entry) : save_.Identify(id).value_or(Identity()).children,
        std::back_inserter(pending));
  }
  if (watched_.size() > kMostKeys) sieve_.keys.clear();
  return passed;
}

}  // namespace shardkeep::savedump
