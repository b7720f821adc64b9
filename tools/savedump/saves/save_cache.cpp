#include "saves/save_cache.h"

namespace shardkeep::savedump {

template <class T>
std::shared_ptr<const T> SaveCache::Shelf<T>::Find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(kept_, key, &Kept::key);
  if (found == kept_.end()) return nullptr;
  kept_.splice(kept_.begin(), kept_, found);
  found->last_used = std::chrono::steady_clock::now();
  return found->value;
}

template <class T>
std::shared_ptr<const T> SaveCache::Shelf<T>::KeptOrMade(const std::string& key,
                                                         const std::function<Shared()>& make) {
  if (Shared kept = Find(key)) return kept;
  const std::lock_guard making(making_);
  if (Shared kept = Find(key)) return kept;
  Shared made = make();
  const std::lock_guard lock(mutex_);
  kept_.push_front({key, made, std::chrono::steady_clock::now()});
  if (kept_.size() > capacity_) kept_.pop_back();
  return made;
}

template <class T>
std::vector<std::shared_ptr<const T>> SaveCache::Shelf<T>::All() {
  const std::lock_guard lock(mutex_);
  std::vector<Shared> values;
  for (const Kept& kept : kept_) values.push_back(kept.value);
  return values;
}

template <class T>
void SaveCache::Shelf<T>::Drop(const Shared& value) {
  const std::lock_guard lock(mutex_);
  kept_.remove_if([&](const Kept& kept) { return kept.value == value; });
}

template <class T>
void SaveCache::Shelf<T>::DropAll() {
  const std::lock_guard lock(mutex_);
  kept_.clear();
}

template <class T>
void SaveCache::Shelf<T>::DropUnused() {
  const std::lock_guard lock(mutex_);
  const auto oldest = std::chrono::steady_clock::now() - lifetime_;
  kept_.remove_if([&](const Kept& kept) { return kept.last_used < oldest; });
}

OpenedSave SaveCache::Opened(const std::string& key, const std::function<OpenedSave()>& open) {
  return *opened_.KeptOrMade(key, [&] { return std::make_shared<const OpenedSave>(open()); });
}

std::shared_ptr<const detail::Snapshot> SaveCache::InMemory(const std::string& key,
                                                            const detail::SnapshotView& view,
                                                            const Context& context) {
  using detail::Snapshot;
  return in_memory_.KeptOrMade(key, [&] {
    std::shared_ptr<const Snapshot> nearest;
    std::span<const detail::Frame> fewest;
    for (const std::shared_ptr<const Snapshot>& kept : in_memory_.All()) {
      const auto frames = kept->FramesLeadingTo(view);
      if (!frames || (nearest != nullptr && frames->size() >= fewest.size())) continue;
      nearest = kept;
      fewest = *frames;
    }
    if (nearest == nullptr)
      return std::make_shared<const Snapshot>(
          Snapshot(view).InMemory([&] { context.CheckTime(); }));

    // A live view keeps only its last two, so that it does not push out what others are looking at.
    if (nearest == last_made_.lock()) in_memory_.Drop(last_superseded_.lock());
    auto made = std::make_shared<const Snapshot>(nearest->Then(fewest));
    last_made_ = made;
    last_superseded_ = nearest;
    return made;
  });
}

std::shared_ptr<const SpotIndex> SaveCache::SpotsOf(const std::string& key,
                                                    const detail::Snapshot& snapshot,
                                                    const Context& context) {
  return spots_.KeptOrMade(key, [&] {
    const std::vector<std::shared_ptr<const SpotIndex>> kept = spots_.All();
    return std::make_shared<const SpotIndex>(snapshot, kept.empty() ? nullptr : kept[0].get(),
                                             context);
  });
}

std::shared_ptr<const FoundSpots> SaveCache::Found(const std::string& key,
                                                   const std::function<FoundSpots()>& search) {
  return found_.KeptOrMade(key, [&] { return std::make_shared<const FoundSpots>(search()); });
}

void SaveCache::NoteErasures(const detail::Erasures& erasures) {
  if (erased_through_.exchange(erasures.ended) == erasures.ended) return;
  opened_.DropAll();
  in_memory_.DropAll();
  spots_.DropAll();
  found_.DropAll();
}

void SaveCache::DropUnused() {
  opened_.DropUnused();
  in_memory_.DropUnused();
  spots_.DropUnused();
  found_.DropUnused();
}

}  // namespace shardkeep::savedump
