#include "store/frame_writer.h"

#include <lz4.h>

#include "base/concat.h"
#include "base/envelope.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kWriteBytes = std::size_t{1} << 20U;

}  // namespace

FrameWriter::FrameWriter(File& file, const FileHeader& header, std::uint64_t offset,
                         SnapshotNumber number, LayoutTable& layouts, std::size_t layouts_stored)
    : file_(file),
      kind_(header.kind),
      seed_(BlockSeed(header)),
      offset_(offset),
      number_(number),
      layouts_(layouts),
      layouts_stored_(layouts_stored),
      block_(&layouts) {
  if (offset == 0) pending_.Raw(AsBytes(FormatFileHeader(header)));
}

void FrameWriter::RefuseRecord(ObjectId id, std::size_t size) {
  throw Error(
      Concat("the record of ", id.serial,
             size > kMaxRecordBytes ? " is over the limit of 256 MiB" : " is out of order"));
}

void FrameWriter::FlushRecords() {
  if (in_block_ == 0) return;
  WriteLayouts(
      layouts_stored_);  // Before their records, so a file that is cut short still decodes.
  BlockHeader header;
  header.count = in_block_;
  header.first = first_serial_;
  header.last = last_serial_;
  header.index_size = static_cast<std::uint32_t>(index_.Size());
  Out(block_).Raw(index_.Bytes());
  WriteBlock(header, Out(block_).Bytes());
  Out(block_).Clear();
  index_.Clear();
  in_block_ = 0;
  if (pending_.Size() >= kWriteBytes) {
    const std::uint64_t start = offset_;
    WritePending();
    file_.StartWriteback(start, offset_ - start);
  }
}

void FrameWriter::WriteLayouts(std::size_t first) {
  const Layouts layouts = layouts_.From(first);
  if (layouts.empty()) return;
  OwningEncoder payload;
  for (const LayoutPtr& layout : layouts) payload.Text(layout->bytes);
  BlockHeader header;
  header.kind = BlockKind::kLayouts;
  header.count = static_cast<std::uint32_t>(layouts.size());
  header.first = static_cast<std::uint32_t>(first);
  WriteBlock(header, payload.Bytes());
  layouts_stored_ = first + layouts.size();
}

// Returns 0 if the payload is to be stored as it is. Where records hardly shrink, LZ4 would cost a
// third of the snapshot's time, so a block that saves under an eighth spares the next few the try.
std::size_t FrameWriter::Compress(BlockKind kind, ByteSpan payload, std::byte* into) {
  constexpr int kBlocksBetweenTries = 15;
  if (kind == BlockKind::kRecords && blocks_to_leave_raw_ > 0) {
    --blocks_to_leave_raw_;
    return 0;
  }
  // With less room than the input, LZ4 gives 0 for a payload that does not shrink.
  const int size = static_cast<int>(payload.size());
  const int packed = LZ4_compress_default(reinterpret_cast<const char*>(payload.data()),
                                          reinterpret_cast<char*>(into), size, size - 1);
  if (kind == BlockKind::kRecords && (packed == 0 || packed > size - size / 8))
    blocks_to_leave_raw_ = kBlocksBetweenTries;
  return static_cast<std::size_t>(packed);
}

void FrameWriter::WriteBlock(BlockHeader header, ByteSpan payload) {
  header.snapshot = number_;
  header.raw_size = static_cast<std::uint32_t>(payload.size());
  const std::uint64_t block_offset = End();
  std::byte* const start = pending_.Room(sizeof header + payload.size());
  std::byte* const stored = start + sizeof header;
  const std::size_t packed = Compress(header.kind, payload, stored);
  header.compressed = packed > 0 ? 1 : 0;
  header.stored_size = static_cast<std::uint32_t>(packed > 0 ? packed : payload.size());
  if (packed == 0) std::memcpy(stored, payload.data(), payload.size());
  header.payload_checksum = Checksum({stored, header.stored_size});
  header.header_checksum = header.ExpectedChecksum(seed_, block_offset);
  std::memcpy(start, &header, sizeof header);
  pending_.Advance(stored + header.stored_size);
}

void FrameWriter::WritePending() {
  file_.Write(offset_, pending_.Bytes());
  offset_ += pending_.Size();
  pending_.Clear();
}

void FrameWriter::Finish(SnapshotInfo& info) {
  FlushRecords();
  // Nothing decodes without the layouts, so a base has a second copy for salvage to fall back on.
  WriteLayouts(kind_ == FileKind::kBase ? 0 : layouts_stored_);
  info.number = number_;
  info.records = records_;
  info.deletions = deletions_;
  OwningEncoder payload;
  PutSnapshotInfo(payload, info);
  BlockHeader header;
  header.kind = BlockKind::kCommit;
  WriteBlock(header, payload.Bytes());
  WritePending();
}

}  // namespace shardkeep::detail
