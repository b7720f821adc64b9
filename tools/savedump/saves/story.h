// An object's story comes from two sources. The ledger knows who did each thing, but only what it
// recorded. The snapshots know where the object was, but only now and then. So each entry makes an
// event, and a snapshot makes one only for what no entry explains.
//
// It is told backwards, and reading ends once the listener has had enough, or the object and its
// sources had yet to be made.
#pragma once

#include "saves/lineage.h"
#include "saves/sightings.h"
#include "saves/timelines.h"

namespace shardkeep::savedump {

struct Event {
  // Where the object was: in `parent`, within `owner`. The owner of what is in nothing is itself.
  struct Holders {
    ObjectId parent;
    std::optional<Identity> owner{};  // If that is known.
    std::optional<std::int64_t> amount{};
  };

  Cell snapshot = Cell::Null();  // The first that is kept, and shows it.
  SnapshotNumber number{};
  WallTime time;
  std::string what;
  bool is_abandoned = false;

  Identity object;  // The story's own, or a source. As it was left, or if it vanished, as it was.
  std::optional<Identity> owner{};  // It has a position only where a snapshot gives that.
  std::optional<Holders> before{};  // If an entry has found it there.

  // Null if only a snapshot shows it. `change` is of the object, or else of what carried it.
  const detail::LedgerEntry* entry = nullptr;
  const detail::ObjectChange* change = nullptr;
};

class Story {
 public:
  // Returns whether to go on. An event is worked out only if it is asked for.
  using Listener = std::function<bool(const std::function<Event()>&)>;

  // `ledger` is null if the save has none. With `all`, each change that a snapshot shows is told.
  Story(SavedLedger* ledger, ObjectId id, bool all);

  // Returns how many of the moments it has read.
  std::size_t Tell(Moments& moments, Listener listener);

  [[nodiscard]] bool IsCutShort() const { return lineage_ && lineage_->IsCutShort(); }

 private:
  [[nodiscard]] const Sighting& SightingAt(const Moment& moment) const;
  const Moment* LastBefore(const Moment& moment, Moments& moments) const;
  void TellOf(const Moment& moment, const Moment* earlier);
  bool IsInLedger(const Sighting& now, bool changes_hands, EntryId after, EntryId through);
  std::optional<Event> EventOfHolder(const detail::LedgerEntry& entry, const Hindsight::Seen& seen);
  Event EventOf(const detail::LedgerEntry& entry, const detail::ObjectChange& change,
                const Hindsight::Seen& seen);
  void Add(const Moment& moment, const std::function<Event()>& make_event);

  SavedLedger* ledger_;
  ObjectId id_;
  bool all_;
  const Sighting nothing_{};
  Timelines timelines_;
  std::optional<Lineage> lineage_;
  Listener listener_;
  bool is_heard_ = true;
};

}  // namespace shardkeep::savedump
