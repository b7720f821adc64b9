#pragma once

#include "base/serial_set.h"
#include "store/file_scan.h"

namespace shardkeep::detail {

// The newest record, or deletion, that a journal has for each serial in a range. They are kept in
// groups of neighbouring serials, so that nothing has to be sorted. Constant once made.
class Overlay {
 public:
  static constexpr std::uint32_t kGroupSerials = 1024;

  // The first serial of the group that `serial` is in.
  static constexpr std::uint32_t GroupOf(std::uint64_t serial) {
    return static_cast<std::uint32_t>(serial / kGroupSerials * kGroupSerials);
  }

  // It covers less than `wanted` if that is what it takes to stay near `memory_budget`, but at
  // least one group. A long journal is read on that many threads.
  explicit Overlay(std::span<const Frame> journal, SerialRange wanted = {},
                   std::size_t memory_budget = SIZE_MAX, unsigned workers = 1);
  ~Overlay();

  [[nodiscard]] SerialRange Range() const { return range_; }

  // The first serial of each group that has anything, in rising order.
  [[nodiscard]] const std::vector<std::uint32_t>& Groups() const { return groups_; }

  // Replaces `records` with those of one group, by serial. They live as long as the overlay.
  void ReadGroup(std::uint32_t group, std::vector<Record>& records) const;

 private:
  class Share;

  SerialRange range_;
  std::vector<std::unique_ptr<Share>> shares_;
  std::vector<std::uint32_t> groups_;
};

// The first of a frame's blocks that can hold `serial` or a later one.
std::size_t FirstBlockFrom(const Frame& frame, std::uint64_t serial);

}  // namespace shardkeep::detail
