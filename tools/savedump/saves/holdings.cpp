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
    std::vector<Placed> changes;
    bool concerns_it = false;
    bool has_made_it = false;
    for (const ObjectChange& change : entry.changes) {
      auto& [its, before, after] = changes.emplace_back(Placed{change, {}, {}});
      if (change.kind != ObjectChange::Kind::kAdded)
        before = past_.ChainAfter(change.id, entry.id - 1);
      if (change.kind != ObjectChange::Kind::kRemoved)
        after = past_.ChainAfter(change.id, entry.id);
      if (IsOwners(before) && !IsOwners(after)) Watch(change.id, entry.id - 1);
      concerns_it = concerns_it || IsOwners(before) || IsOwners(after);
      // One that is removed and added has only changed its class.
      if (change.id == owner_)
        has_made_it = change.kind == ObjectChange::Kind::kAdded &&
                      std::ranges::count(entry.changes, owner_, &ObjectChange::id) == 1;
    }
    return (!concerns_it || visit(entry, changes)) && !has_made_it;
  });
}

// With all that it held after `entry`, or else holds in the snapshot.
void Holdings::Watch(ObjectId outermost, std::optional<EntryId> entry) {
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
}

}  // namespace shardkeep::savedump
