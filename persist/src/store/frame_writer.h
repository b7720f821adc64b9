#pragma once

#include "store/record_packer.h"

namespace shardkeep::detail {

// Streams one snapshot's frame into a file, in bounded memory. It does not sync. Records must come
// in rising order of serial.
class FrameWriter {
 public:
  // Starts at `offset`; at 0 it writes the file's header first. The first `layouts_stored` of
  // `layouts` are in earlier frames already.
  FrameWriter(File& file, const FileHeader& header, std::uint64_t offset, SnapshotNumber number,
              LayoutTable& layouts, std::size_t layouts_stored);

  // These are RecordPacker's.
  void Add(const Record& record) { packer_.Add(record); }
  void FlushIfFull() { packer_.FlushIfFull(); }

  // Has `fill` add the records of each part, on up to `workers` threads, and writes the parts in
  // order. A part's serials must all be above those of the part before.
  using FillPart = std::function<void(std::size_t part, RecordPacker&)>;
  void AddParts(std::size_t parts, unsigned workers, const FillPart& fill);

  // After the last record.
  void EndRecords();

  void AddLedgerChunk(ByteSpan chunk) { WriteBlock({.kind = BlockKind::kLedgerChunk}, chunk); }

  // Writes the trailer, after filling in the number and the counts of this frame.
  // Returns its offset. See BlockHeader for `earlier_trailer`.
  std::uint64_t Finish(SnapshotInfo& info, std::uint64_t earlier_trailer = 0);

  [[nodiscard]] std::uint64_t End() const { return blocks_.End(); }
  [[nodiscard]] std::size_t LayoutsStored() const { return layouts_stored_; }

 private:
  class Turns;

  void AddPartsInParallel(std::size_t parts, unsigned workers, const FillPart& fill);
  void WriteRecords(RecordPacker::Output& packed);
  void WriteLayouts(std::size_t first);
  void WriteBlock(BlockHeader header, ByteSpan payload);

  BlockWriter blocks_;
  FileKind kind_;
  Format format_;
  SnapshotNumber number_;
  LayoutTable& layouts_;
  std::size_t layouts_stored_;

  RecordPacker packer_;
  std::uint32_t last_serial_ = 0;
  std::uint64_t records_ = 0;
  std::uint64_t deletions_ = 0;
};

}  // namespace shardkeep::detail
