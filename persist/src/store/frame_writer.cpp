#include "store/frame_writer.h"

#include <lz4.h>

#include "store/envelope.h"
#include "text/concat.h"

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
      layouts_stored_(layouts_stored) {
  Access::State(block_).layouts = &layouts;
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
  Encoder payload;
  for (const LayoutPtr& layout : layouts) payload.Text(layout->bytes);
  BlockHeader header;
  header.kind = BlockKind::kLayouts;
  header.count = static_cast<std::uint32_t>(layouts.size());
  header.first = static_cast<std::uint32_t>(first);
  WriteBlock(header, payload.Bytes());
  layouts_stored_ = first + layouts.size();
}

void FrameWriter::WriteBlock(BlockHeader header, ByteSpan payload) {
  header.snapshot = number_;
  header.raw_size = static_cast<std::uint32_t>(payload.size());
  const std::uint64_t block_offset = End();
  std::byte* const start = pending_.Room(sizeof header + payload.size());
  std::byte* const stored = start + sizeof header;
  // With less room than the input, LZ4 gives 0 for a payload that does not shrink.
  const int size = static_cast<int>(payload.size());
  const int packed = LZ4_compress_fast(AsText(payload).data(), reinterpret_cast<char*>(stored),
                                       size, size - 1, acceleration_);
  // Where records hardly shrink, a thorough search costs a third of the snapshot and buys little.
  if (header.kind == BlockKind::kRecords)
    acceleration_ = packed > 0 && packed < size / 4 * 3 ? 1 : 5;
  header.compressed = packed > 0 ? 1 : 0;
  header.stored_size = static_cast<std::uint32_t>(packed > 0 ? packed : size);
  if (packed <= 0) std::memcpy(stored, payload.data(), payload.size());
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
  Encoder payload;
  PutSnapshotInfo(payload, info);
  BlockHeader header;
  header.kind = BlockKind::kCommit;
  WriteBlock(header, payload.Bytes());
  WritePending();
}

}  // namespace shardkeep::detail
