#pragma once

#include "base/serial_set.h"
#include "store/file_scan.h"
#include "store/group_changes.h"

namespace shardkeep::detail {

// What a journal does to each serial in a range: its newest record or deletion, and the patches
// after that. They are kept by group, so that nothing has to be sorted. Constant once made.
class Overlay {
 public:
  // It covers less than `wanted` if that is what it takes to stay near `memory_budget`, but at
  // least one group. A long journal is read on that many threads.
  explicit Overlay(std::span<const Frame> journal, SerialRange wanted = {},
                   std::size_t memory_budget = SIZE_MAX, unsigned workers = 1);
  ~Overlay();

  [[nodiscard]] SerialRange Range() const { return range_; }

  // The first serial of each group that has anything, in rising order.
  [[nodiscard]] const std::vector<std::uint32_t>& Groups() const { return groups_; }

  // Starts `changes` afresh, with those of one group. It is good as long as the overlay lives.
  void ReadGroup(std::uint32_t group, GroupChanges& changes) const;

 private:
  class Share;

  SerialRange range_;
  std::vector<std::unique_ptr<Share>> shares_;  // From the newest frames to the oldest.
  std::vector<std::uint32_t> groups_;
};

// The first of a frame's blocks that can hold `serial` or a later one.
std::size_t FirstBlockFrom(const Frame& frame, std::uint64_t serial);

}  // namespace shardkeep::detail
