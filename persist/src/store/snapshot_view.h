// One snapshot's records: a base, with the journal frames after it laid over it.
#pragma once

#include "base/serial_set.h"
#include "store/file_scan.h"

namespace shardkeep::detail {

// Holds its files open, so it stays readable while the store is pruned. Safe on many threads.
class SnapshotView {
 public:
  SnapshotView(const WorldId& world, Frame base, std::vector<Frame> journal, Layouts layouts);

  // Checks that each frame follows from the one before, and reads the layouts.
  static SnapshotView Assemble(const WorldId& world, Frame base, std::vector<Frame> journal);

  [[nodiscard]] const WorldId& World() const { return world_; }
  [[nodiscard]] const SnapshotInfo& Info() const {
    return journal_.empty() ? base_.info : journal_.back().info;
  }
  [[nodiscard]] const Layouts& Schema() const { return layouts_; }
  [[nodiscard]] const Frame& Base() const { return base_; }
  [[nodiscard]] const std::vector<Frame>& Journal() const { return journal_; }

  // Reads only the blocks that can hold it. The bytes live in `buffer`.
  std::optional<Record> Find(Serial serial, BlockBuffer& buffer) const;

  // Cuts the serials into ranges of about `blocks` blocks of the base each, for parallel work.
  [[nodiscard]] std::vector<SerialRange> Partition(std::size_t blocks) const;

 private:
  WorldId world_;
  Frame base_;
  std::vector<Frame> journal_;
  Layouts layouts_;
};

// What `frame` says of `serial`, if anything: a record or a deletion.
std::optional<Record> FindInFrame(const Frame& frame, Serial serial, BlockBuffer& buffer);

// The newest journal record, or deletion, of each serial in a range.
class Overlay {
 public:
  struct Entry {
    ObjectId id;
    std::size_t offset;
    std::size_t size;
  };

  // Covers less than `wanted` if that is what it takes to stay near `memory_budget`.
  explicit Overlay(const SnapshotView& view, SerialRange wanted = {},
                   std::size_t memory_budget = SIZE_MAX);

  [[nodiscard]] SerialRange Range() const { return range_; }
  [[nodiscard]] const std::vector<Entry>& Entries() const { return entries_; }  // By serial.
  [[nodiscard]] Record RecordOf(const Entry& entry) const {
    return {entry.id, {bytes_.data() + entry.offset, entry.size}};
  }

 private:
  void Sort();
  void DropUpperHalf();

  SerialRange range_;
  std::vector<Entry> entries_;
  std::vector<std::byte> bytes_;
};

// Gives a snapshot's records in order of serial. A record is good until the next call.
class RecordCursor {
 public:
  // All of them, in bounded memory: a long journal is read in several passes.
  explicit RecordCursor(const SnapshotView& view);
  RecordCursor(const SnapshotView& view, std::size_t memory_budget);

  // Those in `range`, which `overlay` must cover.
  RecordCursor(const SnapshotView& view, const Overlay& overlay, SerialRange range);

  [[nodiscard]] SerialRange Range() const { return range_; }

  // Null at the end.
  const Record* Next();

 private:
  const Record* PeekBase();
  bool NextOverlay();

  const SnapshotView& view_;
  SerialRange range_;
  std::size_t memory_budget_ = 0;
  std::optional<Overlay> own_overlay_;
  const Overlay* overlay_ = nullptr;
  std::size_t next_entry_ = 0;
  std::size_t next_block_ = 0;
  BlockBuffer buffer_;
  std::vector<Record> block_;
  std::size_t next_record_ = 0;
  Record current_;
};

// Calls `visit(cursor, worker)` for each part of the snapshot, on `workers` threads at once, and
// rethrows the first exception. Worker 0 is the calling thread.
void ReadInParallel(const SnapshotView& view, unsigned workers,
                    const std::function<void(RecordCursor&, unsigned worker)>& visit);

}  // namespace shardkeep::detail
