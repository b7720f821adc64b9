#include "store/frame_writer.h"

#include "base/concat.h"

namespace shardkeep::detail {

FrameWriter::FrameWriter(File& file, const FileHeader& header, std::uint64_t offset,
                         SnapshotNumber number, LayoutTable& layouts, std::size_t layouts_stored)
    : blocks_(file, header, offset),
      kind_(header.kind),
      format_(header.format),
      number_(number),
      layouts_(layouts),
      layouts_stored_(layouts_stored),
      block_(&layouts) {}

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

void FrameWriter::WriteBlock(BlockHeader header, ByteSpan payload) {
  header.snapshot = number_;
  blocks_.Add(header, payload);
}

void FrameWriter::Tap(std::span<const Serial> serials, std::function<void(const Record&)> take) {
  tapped_ = serials;
  tap_ = std::move(take);
  next_tapped_ = serials.empty() ? UINT64_MAX : ToNumber(serials.front());
}

void FrameWriter::PassToTap(ObjectId id, std::size_t size) {
  for (; !tapped_.empty() && tapped_.front() <= id.serial; tapped_ = tapped_.subspan(1)) {
    if (tapped_.front() == id.serial) tap_({id, Out(block_).Bytes().last(size)});
  }
  next_tapped_ = tapped_.empty() ? UINT64_MAX : ToNumber(tapped_.front());
}

void FrameWriter::Finish(SnapshotInfo& info) {
  FlushRecords();
  // Nothing decodes without the layouts, so a base has a second copy for salvage to fall back on.
  WriteLayouts(kind_ == FileKind::kBase ? 0 : layouts_stored_);
  info.format = format_;
  info.number = number_;
  info.records = records_;
  info.deletions = deletions_;
  OwningEncoder payload;
  PutSnapshotInfo(payload, info);
  BlockHeader header;
  header.kind = BlockKind::kCommit;
  WriteBlock(header, payload.Bytes());
  blocks_.Flush();
}

}  // namespace shardkeep::detail
