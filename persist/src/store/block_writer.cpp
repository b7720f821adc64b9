#include "store/block_writer.h"

#include <lz4.h>

namespace shardkeep::detail {

// Returns 0 if the payload is to be stored as it is. Where records hardly shrink, LZ4 would cost a
// third of the snapshot's time, so a block that saves under an eighth spares the next few the try.
std::size_t BlockPacker::Compress(BlockKind kind, ByteSpan payload, std::byte* into) {
  constexpr int kBlocksBetweenTries = 15;
  constexpr std::size_t kLeastWorthATry = 128;  // Each try first clears a table of 16 KiB.
  if (payload.size() < kLeastWorthATry) return 0;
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

void BlockPacker::Add(BlockHeader header, ByteSpan payload) {
  header.raw_size = static_cast<std::uint32_t>(payload.size());
  std::byte* const start = bytes_.Room(sizeof header + payload.size());
  std::byte* const stored = start + sizeof header;
  const std::size_t packed = Compress(header.kind, payload, stored);
  header.compressed = packed > 0 ? 1 : 0;
  header.stored_size = static_cast<std::uint32_t>(packed > 0 ? packed : payload.size());
  if (packed == 0) std::memcpy(stored, payload.data(), payload.size());
  header.payload_checksum = Checksum({stored, header.stored_size});
  std::memcpy(start, &header, sizeof header);
  bytes_.Advance(stored + header.stored_size);
}

BlockWriter::BlockWriter(File& file, const FileHeader& header, std::uint64_t offset)
    : file_(file), seed_(BlockSeed(header)), offset_(offset), written_back_to_(offset) {
  if (offset == 0) pending_.Raw(AsBytes(FormatFileHeader(header)));
}

void BlockWriter::Add(BlockHeader header, ByteSpan payload) {
  packer_.Add(header, payload);
  Add(packer_);
}

void BlockWriter::Add(BlockPacker& blocks) {
  constexpr std::size_t kBytesWorthAWrite = std::size_t{256} << 10U;
  std::byte* const bytes = blocks.bytes_.Memory()->bytes.get();
  BlockHeader header;
  for (std::size_t at = 0; at < blocks.Size(); at += sizeof header + header.stored_size) {
    std::memcpy(&header, bytes + at, sizeof header);
    header.header_checksum = header.ExpectedChecksum(seed_, End() + at);
    std::memcpy(bytes + at, &header, sizeof header);
  }
  if (blocks.Size() >= kBytesWorthAWrite) {
    Flush();
    Write(blocks.bytes_);
    return;
  }
  pending_.Raw(blocks.bytes_.Bytes());
  blocks.bytes_.Clear();
  if (pending_.Size() >= kBytesWorthAWrite) Flush();
}

void BlockWriter::Flush() {
  if (pending_.Size() > 0) Write(pending_);
}

void BlockWriter::Write(Encoder& bytes) {
  constexpr std::size_t kWritebackBytes = std::size_t{1} << 20U;
  file_.Write(offset_, bytes.Bytes());
  offset_ += bytes.Size();
  bytes.Clear();
  if (offset_ - written_back_to_ < kWritebackBytes) return;
  file_.StartWriteback(written_back_to_, offset_ - written_back_to_);
  written_back_to_ = offset_;
}

}  // namespace shardkeep::detail
