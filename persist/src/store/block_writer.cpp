#include "store/block_writer.h"

#include <lz4.h>

namespace shardkeep::detail {

BlockWriter::BlockWriter(File& file, const FileHeader& header, std::uint64_t offset)
    : file_(file), seed_(BlockSeed(header)), offset_(offset) {
  if (offset == 0) pending_.Raw(AsBytes(FormatFileHeader(header)));
}

// Returns 0 if the payload is to be stored as it is. Where records hardly shrink, LZ4 would cost a
// third of the snapshot's time, so a block that saves under an eighth spares the next few the try.
std::size_t BlockWriter::Compress(BlockKind kind, ByteSpan payload, std::byte* into) {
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

void BlockWriter::Add(BlockHeader header, ByteSpan payload) {
  constexpr std::size_t kWriteBytes = std::size_t{1} << 20U;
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
  if (pending_.Size() < kWriteBytes) return;
  const std::uint64_t written_from = offset_;
  Flush();
  file_.StartWriteback(written_from, offset_ - written_from);
}

void BlockWriter::Flush() {
  if (pending_.Size() == 0) return;
  file_.Write(offset_, pending_.Bytes());
  offset_ += pending_.Size();
  pending_.Clear();
}

}  // namespace shardkeep::detail
