// One object, as each snapshot or RunUO backup of a save has it.
#pragma once

#include <deque>
#include <set>

#include "saves/scan.h"

namespace shardkeep::savedump {

struct Sighting {
  std::optional<Identity> object;
  Identity owner;                 // The outermost holder.
  std::vector<ObjectId> holders;  // All of them.
  std::uint64_t content = 0;
  bool is_decoded = true;  // With all that holds it. If not, where it is is not known.
};

struct Moment {
  Cell label;
  WallTime time;
  std::shared_ptr<const Sighting> sighting;
  SnapshotNumber number{};  // 0 for a backup of RunUO's.
  std::uint64_t newest_entry = 0;
};

// The moments, newest first. Those of a store are read as they are asked for, one base with its
// journals at a time. With a generation of 0, they show whatever has the serial. A copy goes on by
// itself, from the same place.
class Moments {
 public:
  static Moments InStore(const Save& last, ObjectId id);  // From its snapshot backwards.
  static Moments InBackups(const Options& options, Context& context, ObjectId id);

  // The one that Take would give, after `skipped` others. Null if there is none. It is good until
  // the next call of Take.
  const Moment* Peek(std::size_t skipped = 0);
  std::optional<Moment> Take();

 private:
  Moments(const Context& context, ObjectId id) : context_(context), id_(id) {}

  void ReadRouteTo(SnapshotNumber number);
  void Watch(const detail::SnapshotView& view);
  [[nodiscard]] std::optional<SnapshotNumber> NewestBelow(SnapshotNumber end) const;
  bool LeaveOutIfCutOff(SnapshotNumber number);

  const Context& context_;
  ObjectId id_;
  std::deque<Moment> read_;  // Newest first.

  std::optional<detail::StoreReader> store_;
  std::vector<detail::FileEntry> files_;  // Its bases and journals, the newest first.
  std::set<SnapshotNumber> landmarks_;    // Those that end a file, or are restore points.
  SnapshotNumber unread_below_{UINT64_MAX};
  bool has_read_any_ = false;
};

}  // namespace shardkeep::savedump
