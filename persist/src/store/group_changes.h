// What some frames do to one *group* of neighbouring serials. It is the one place where patches
// meet the records that they apply to.
#pragma once

#include <array>
#include <vector>

#include "base/serial_set.h"
#include "record/patch.h"
#include "store/block_format.h"

namespace shardkeep::detail {

inline constexpr std::uint32_t kGroupSerials = 1024;

// The first serial of the group that `serial` is in.
constexpr std::uint32_t GroupOf(std::uint64_t serial) {
  return static_cast<std::uint32_t>(serial / kGroupSerials * kGroupSerials);
}

// What becomes of a patch to an object that is not there. Only salvage expects one.
enum class Orphans : bool { kAreDamage, kAreDropped };

// For one thread. It points into the bytes that it is given, which must have kRecordSlack.
class GroupChanges {
 public:
  void Start(std::uint32_t group);

  // From the newest change of each serial to the oldest.
  [[gnu::always_inline]] void AddOlder(const Record& change) {
    const std::uint32_t place = ToNumber(change.id.serial) - group_;
    const std::uint64_t bit = std::uint64_t{1} << place % 64;
    History& history = histories_[place];
    if ((changed_[place / 64] & bit) == 0) history = {};
    changed_[place / 64] |= bit;
    if (history.has_start) return;  // A later record has made this one pointless.

    const auto size = static_cast<std::uint32_t>(change.bytes.size());
    if (change.IsPatch()) {
      patches_.push_back({change.bytes.data(), size, history.oldest_patch});
      history.oldest_patch = static_cast<std::uint32_t>(patches_.size());
    } else {
      history = {change.bytes.data(), size, change.id.generation, history.oldest_patch, true};
    }
  }

  // What has become of each changed serial in `range`: its record, or a deletion. `older` has the
  // records that the frames start from, in order, and at least those in the range. The result is
  // good until the next call.
  std::span<const Record> Outcome(std::span<const Record> older, SerialRange range = {},
                                  Orphans orphans = Orphans::kAreDamage);

 private:
  // Patches are numbered from 1, and 0 ends a list of them.
  struct Patch {
    const std::byte* bytes;
    std::uint32_t size;
    std::uint32_t next;
  };

  // The newest whole record or deletion of one serial, if the frames have any, and what follows it.
  struct History {
    const std::byte* start = nullptr;
    std::uint32_t start_size = 0;
    std::uint32_t generation = 0;
    std::uint32_t oldest_patch = 0;
    bool has_start = false;
  };

  void AddPatched(const Record& start, std::uint32_t oldest_patch);

  std::uint32_t group_ = 0;
  std::array<std::uint64_t, kGroupSerials / 64> changed_{};
  std::vector<History> histories_;  // Each means something only if its serial has changed.
  std::vector<Patch> patches_;

  PatchedRecord patched_;
  std::vector<std::byte> patched_bytes_;     // End to end.
  std::vector<std::size_t> patched_places_;  // Which of the outcome those are.
  std::vector<Record> outcome_;
};

}  // namespace shardkeep::detail
