#pragma once

#include "record/write_object.h"
#include "store/block_writer.h"

namespace shardkeep::detail {

// Makes blocks of records, in memory. Records must come in rising order of serial.
class RecordPacker {
 public:
  // What has been packed, and not yet taken away.
  struct Output {
    BlockPacker blocks;
    std::uint32_t first_serial = 0;
    std::uint32_t last_serial = 0;
    std::uint64_t records = 0;
    std::uint64_t deletions = 0;
  };

  // `on_full` is called when enough has been packed for one write, and takes the output away.
  RecordPacker(SnapshotNumber number, LayoutTable& layouts, std::function<void()> on_full)
      : number_(number), on_full_(std::move(on_full)), block_(&layouts) {}

  // Serializes an object straight into the block. If that throws, the block is as it was. Returns
  // the record, which is good until the next call.
  [[gnu::always_inline]] ByteSpan Add(const Entity& entity) {
    const std::size_t start = Out(block_).Size();
    try {
      WriteEntity(block_, entity);
      EndRecord(entity.Id(), Out(block_).Size() - start);
    } catch (...) {
      Out(block_).KeepFirst(start);
      throw;
    }
    return Out(block_).Bytes().subspan(start);
  }
  void Add(const Record& record) {
    Out(block_).Raw(record.bytes);
    EndRecord(record.id, record.bytes.size());
  }

  // It is apart from Add so that the caller can first let go of whatever the game thread may be
  // waiting for.
  void FlushIfFull() {
    if (Out(block_).Size() + index_.Size() < kBlockBytes) [[likely]]
      return;
    EndBlock();
    if (output.blocks.Size() >= kMostBytesPacked) on_full_();
  }

  void EndBlock();

  [[noreturn]] static void RefuseOutOfOrder(Serial serial);

  Output output;

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{128} << 10U;
  static constexpr std::size_t kMostBytesPacked = std::size_t{1} << 20U;

  [[gnu::always_inline]] void EndRecord(ObjectId id, std::size_t size) {
    const std::uint32_t serial = ToNumber(id.serial);
    if (serial <= last_serial_ || size > kMaxRecordBytes) [[unlikely]]
      RefuseRecord(id, size);
    if (in_block_++ == 0) {
      first_serial_ = serial;
      last_serial_ = serial - 1;
      last_generation_ = 1;
    }
    const bool has_gap = serial != last_serial_ + 1;
    const bool has_generation = id.generation != last_generation_;
    std::byte* at = index_.Room(3 * kMaxVarintBytes);
    const auto twice_size = static_cast<std::uint32_t>(size << 1U);
    if (has_gap || has_generation) {
      at = PutVarint32(at, twice_size | 1U);
      at = PutVarint(at,
                     std::uint64_t{serial - last_serial_ - 1} << 1U | (has_generation ? 1U : 0U));
      if (has_generation) at = PutVarint32(at, id.generation);
    } else {
      at = PutVarint32(at, twice_size);
    }
    index_.Advance(at);
    last_serial_ = serial;
    last_generation_ = id.generation;
    if (id.generation == 0) [[unlikely]]
      ++deletions_in_block_;
  }

  [[noreturn]] static void RefuseRecord(ObjectId id, std::size_t size);

  SnapshotNumber number_;
  std::function<void()> on_full_;
  OwningWriter block_;
  OwningEncoder index_;
  std::uint32_t in_block_ = 0;
  std::uint32_t deletions_in_block_ = 0;
  std::uint32_t first_serial_ = 0;
  std::uint32_t last_serial_ = 0;
  std::uint32_t last_generation_ = 0;
};

}  // namespace shardkeep::detail
