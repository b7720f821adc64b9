// What the explorer keeps between requests: the few snapshots that were opened last, and their
// records. A key must differ whenever what it stands for may differ.
#pragma once

#include <list>
#include <mutex>

#include "saves/runuo_snapshot.h"
#include "saves/spot_index.h"

namespace shardkeep::savedump {

struct OpenedSave {
  detail::SnapshotView view;
  std::shared_ptr<const RunuoSave> runuo;  // If that is what it was made of.
};

// Safe on many threads. One thing of each kind is made at a time, which bounds the memory and
// spares the requests of one page from all making the same. That holds up no use of what is kept.
class SaveCache {
 public:
  OpenedSave Opened(const std::string& key, const std::function<OpenedSave()>& open);

  // It is made from the nearest one that leads to `view`, if any is kept.
  std::shared_ptr<const detail::Snapshot> InMemory(const std::string& key,
                                                   const detail::SnapshotView& view,
                                                   const Context& context);

  std::shared_ptr<const SpotIndex> SpotsOf(const std::string& key, const detail::Snapshot& snapshot,
                                           const Context& context);

  // So that panning over what a search has found does not search again.
  std::shared_ptr<const FoundSpots> Found(const std::string& key,
                                          const std::function<FoundSpots()>& search);

  // Lets go of what has not been used of late. An opened snapshot keeps its files on the disk, even
  // once the server has pruned them.
  void DropUnused();

  // Lets go of everything once an erasure has ended, since that changes what a snapshot holds.
  void NoteErasures(const detail::Erasures& erasures);

 private:
  template <class T>
  class Shelf {
   public:
    using Shared = std::shared_ptr<const T>;

    Shelf(std::size_t capacity, std::chrono::seconds lifetime)
        : capacity_(capacity), lifetime_(lifetime) {}

    Shared KeptOrMade(const std::string& key, const std::function<Shared()>& make);
    std::vector<Shared> All();
    void Drop(const Shared& value);
    void DropUnused();
    void DropAll();

   private:
    struct Kept {
      std::string key;
      Shared value;
      std::chrono::steady_clock::time_point last_used;
    };

    Shared Find(const std::string& key);

    std::size_t capacity_;
    std::chrono::seconds lifetime_;
    std::mutex making_;
    std::mutex mutex_;      // Guards `kept_`. It is taken after `making_`.
    std::list<Kept> kept_;  // The one that was used last comes first.
  };

  Shelf<OpenedSave> opened_{4, std::chrono::minutes(1)};
  Shelf<detail::Snapshot> in_memory_{3, std::chrono::minutes(10)};
  Shelf<SpotIndex> spots_{3, std::chrono::minutes(10)};
  Shelf<FoundSpots> found_{3, std::chrono::minutes(1)};
  std::atomic<SnapshotNumber> erased_through_{};

  // The snapshot that was last made from another, and that other. Only the maker of one touches
  // them.
  std::weak_ptr<const detail::Snapshot> last_made_;
  std::weak_ptr<const detail::Snapshot> last_superseded_;
};

}  // namespace shardkeep::savedump
