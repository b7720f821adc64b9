#pragma once

#include "object/write_object.h"
#include "store/block_writer.h"

namespace shardkeep::detail {

// Streams one snapshot's frame into a file, in bounded memory. It does not sync. Records must come
// in rising order of serial.
class FrameWriter {
 public:
  // Starts at `offset`; at 0 it writes the file's header first. The first `layouts_stored` of
  // `layouts` are in earlier frames already.
  FrameWriter(File& file, const FileHeader& header, std::uint64_t offset, SnapshotNumber number,
              LayoutTable& layouts, std::size_t layouts_stored);

  // Serializes an object straight into the block.
  void Add(const Entity& entity) {
    const std::size_t start = Out(block_).Size();
    WriteEntity(block_, entity);
    EndRecord(entity.Id(), Out(block_).Size() - start);
  }
  void Add(const Record& record) {
    Out(block_).Raw(record.bytes);
    EndRecord(record.id, record.bytes.size());
  }

  // Compresses and writes the block if it is full. It is apart from Add so that the caller can
  // first let go of whatever the game thread may be waiting for.
  void FlushIfFull() {
    if (Out(block_).Size() + index_.Size() >= kBlockBytes) [[unlikely]]
      FlushRecords();
  }

  // Has `take` called with the record of each of these serials, which are in rising order. It may
  // be called while the game thread waits, so it should only copy. `serials` must outlive the
  // records.
  void Tap(std::span<const Serial> serials, std::function<void(const Record&)> take);

  void AddLedgerChunk(ByteSpan chunk) { WriteBlock({.kind = BlockKind::kLedgerChunk}, chunk); }

  // Writes the commit block, after filling in the number and the counts of this frame.
  void Finish(SnapshotInfo& info);

  [[nodiscard]] std::uint64_t End() const { return blocks_.End(); }
  [[nodiscard]] std::size_t LayoutsStored() const { return layouts_stored_; }

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{128} << 10U;

  [[gnu::always_inline]] void EndRecord(ObjectId id, std::size_t size) {
    const std::uint32_t serial = ToNumber(id.serial);
    if (serial <= last_serial_ || size > kMaxRecordBytes) [[unlikely]]
      RefuseRecord(id, size);
    if (serial >= next_tapped_) [[unlikely]]
      PassToTap(id, size);
    if (in_block_++ == 0) {
      first_serial_ = serial;
      last_serial_ = serial - 1;
      last_generation_ = 1;
    }
    const bool has_gap = serial != last_serial_ + 1;
    const bool has_generation = id.generation != last_generation_;
    std::byte* at = index_.Room(3 * kMaxVarintBytes);
    if (has_gap || has_generation) {
      at = PutVarint(at, size << 1U | 1U);
      at = PutVarint(at,
                     std::uint64_t{serial - last_serial_ - 1} << 1U | (has_generation ? 1U : 0U));
      if (has_generation) at = PutVarint(at, id.generation);
    } else {
      at = PutVarint(at, size << 1U);
    }
    index_.Advance(at);
    last_serial_ = serial;
    last_generation_ = id.generation;
    ++(id.generation == 0 ? deletions_ : records_);
  }

  [[noreturn]] static void RefuseRecord(ObjectId id, std::size_t size);
  void FlushRecords();
  void WriteLayouts(std::size_t first);
  void WriteBlock(BlockHeader header, ByteSpan payload);
  [[gnu::noinline]] void PassToTap(ObjectId id, std::size_t size);

  BlockWriter blocks_;
  FileKind kind_;
  Format format_;
  SnapshotNumber number_;
  LayoutTable& layouts_;
  std::size_t layouts_stored_;

  OwningWriter block_;
  OwningEncoder index_;
  std::span<const Serial> tapped_;  // Those still to come.
  std::uint64_t next_tapped_ = UINT64_MAX;
  std::function<void(const Record&)> tap_;
  std::uint32_t in_block_ = 0;
  std::uint32_t first_serial_ = 0;
  std::uint32_t last_serial_ = 0;
  std::uint32_t last_generation_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t deletions_ = 0;
};

}  // namespace shardkeep::detail
