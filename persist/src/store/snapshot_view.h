// One snapshot's files: a base, and the journal frames after it. They are read from end to end, in
// bounded memory. To look records up, make a Snapshot of them.
#pragma once

#include "store/overlay.h"

namespace shardkeep::detail {

// Holds its files open, so it stays readable while the store is pruned. Safe on many threads. Its
// copies share the list of frames, which may be long.
class SnapshotView {
 public:
  SnapshotView(const WorldId& world, Frame base, std::vector<Frame> journal, Layouts layouts,
               Orphans orphans = Orphans::kAreDamage);

  // Checks that each frame follows from the one before, and reads the layouts.
  static SnapshotView Assemble(const WorldId& world, Frame base, std::vector<Frame> journal);

  [[nodiscard]] const WorldId& World() const { return world_; }
  [[nodiscard]] const SnapshotInfo& Info() const {
    return journal_->empty() ? base_.info : journal_->back().info;
  }
  [[nodiscard]] const Layouts& Schema() const { return layouts_; }
  [[nodiscard]] const Frame& Base() const { return base_; }
  [[nodiscard]] const std::vector<Frame>& Journal() const { return *journal_; }
  [[nodiscard]] Orphans ItsOrphans() const { return orphans_; }

 private:
  WorldId world_;
  Frame base_;
  std::shared_ptr<const std::vector<Frame>> journal_;
  Layouts layouts_;
  Orphans orphans_;
};

// For records in order of serial. The first takes those below `end` from the front of `records`.
// The second replaces `mixture` with both lists, the newer one prevailing, and without deletions.
std::span<const Record> TakeBelow(std::span<const Record>& records, std::uint64_t end);
void Mix(std::span<const Record> older, std::span<const Record> newer,
         std::vector<Record>& mixture);

// How much memory an Overlay of `view` may take when that matters more than time. It is a share of
// the base, so that the number of passes does not grow with the world.
std::size_t ModestBudget(const SnapshotView& view);

// Gives a snapshot's records in order of serial. A record is good until the next call.
class RecordCursor {
 public:
  // In bounded memory: a long journal is read in several passes.
  explicit RecordCursor(const SnapshotView& view, SerialRange range = {})
      : RecordCursor(view, ModestBudget(view), range) {}
  RecordCursor(const SnapshotView& view, std::size_t memory_budget, SerialRange range = {});

  // Those in `range`, which `overlay` must cover.
  RecordCursor(const SnapshotView& view, const Overlay& overlay, SerialRange range);

  [[nodiscard]] SerialRange Range() const { return range_; }

  // Null at the end.
  const Record* Next() {
    if (next_ == merged_.size() && !Merge()) [[unlikely]]
      return nullptr;
    return &merged_[next_++];
  }

 private:
  void Seek();
  bool Merge();
  std::uint64_t FillFromBase();
  std::uint64_t FillFromJournal();

  const SnapshotView& view_;
  SerialRange range_;
  std::size_t memory_budget_ = 0;
  std::optional<Overlay> own_overlay_;
  const Overlay* overlay_ = nullptr;
  std::uint64_t position_ = 0;  // All below this serial has been merged.

  // Of the base, and of the overlay: where to read on, and what was read last.
  std::size_t next_block_ = 0;
  BlockBuffer buffer_;
  std::vector<Record> block_;
  std::span<const Record> older_;  // Its unmerged rest.
  std::size_t next_group_ = 0;
  GroupChanges group_;

  std::vector<Record> mixture_;
  std::span<const Record> merged_;  // In `mixture_`, or else in `block_`.
  std::size_t next_ = 0;
};

// Cuts the range of `overlay` into parts of a few thousand records each, for parallel work.
std::vector<SerialRange> PartsOf(const SnapshotView& view, const Overlay& overlay);

// Calls `visit(cursor, worker)` for each part of the snapshot, on `workers` threads at once, and
// rethrows the first exception. Worker 0 is the calling thread.
void ReadInParallel(const SnapshotView& view, unsigned workers,
                    const std::function<void(RecordCursor&, unsigned worker)>& visit);

}  // namespace shardkeep::detail
