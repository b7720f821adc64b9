#include "store/store_file.h"

#include <lz4.h>

#include <cerrno>

#include "base/concat.h"
#include "base/envelope.h"
#include "store/sector_copy.h"

namespace shardkeep::detail {
namespace {

constexpr std::uint64_t kMaxPayloadBytes = 2 * kMaxRecordBytes;
constexpr std::uint64_t kMaxLz4Ratio = 255;

bool IsPlausible(const BlockHeader& header) {
  const bool sizes_agree = header.compressed == 0
                               ? header.raw_size == header.stored_size
                               : header.compressed == 1 && header.stored_size < header.raw_size &&
                                     header.raw_size <= header.stored_size * kMaxLz4Ratio;
  return header.kind >= BlockKind::kRecords && header.kind <= BlockKind::kLedgerIndex &&
         header.reserved == 0 && sizes_agree && header.raw_size <= kMaxPayloadBytes &&
         header.index_size <= header.raw_size;
}

// For a deletion or a patch.
bool MayHold(const FileHeader& file, const Record& change) {
  if (file.kind == FileKind::kBase) return false;
  return change.IsPatch() ? file.format >= Format::k3 : change.bytes.empty();
}

std::byte* RoomIn(std::vector<std::byte>& buffer, std::size_t size) {
  if (buffer.size() < size + kRecordSlack) buffer.resize(size + kRecordSlack);
  return buffer.data();
}

}  // namespace

StoreFile::StoreFile(std::unique_ptr<File> file, std::string path)
    : path_(std::move(path)),
      file_(MendedByCopies(std::move(file))),
      size_(file_->Size()),
      header_(ParseFileHeader(AsBytes(ReadRange(0, kFileHeaderBytes)), path_)),
      seed_(BlockSeed(header_)) {
  if (header_.kind == FileKind::kJournal && header_.format >= Format::k2) LeaveOutRoom();
}

// A writer may be filling the room meanwhile. It begins a frame only when the last is whole, so
// whichever byte this finds, only the frame that has it can be unfinished.
void StoreFile::LeaveOutRoom() {
  const std::uint64_t least =
      size_ - std::min(size_ - kFileHeaderBytes, kSectorBytes + kMostJournalRoom);
  const std::string fillers = {kJournalFiller,
                               header_.format >= Format::k3 ? kGapFiller : kJournalFiller};
  try {
    for (std::uint64_t window = 1; size_ > least; window = std::uint64_t{32} << 10U) {
      const std::uint64_t begin = size_ - std::min(window, size_ - least);
      const std::size_t last = ReadRange(begin, size_).find_last_not_of(fillers);
      size_ = last == std::string::npos ? begin : begin + last + 1;
      if (last != std::string::npos) return;
    }
  } catch (const UnreadableError&) {
    return;  // A scan will come to that place, and say so.
  }
}

void StoreFile::Fail(std::uint64_t offset, std::string_view cause) const {
  throw DamageError(Concat(path_, ": block at byte ", offset, " ", cause));
}

std::size_t StoreFile::Read(std::uint64_t offset, std::span<std::byte> into) const {
  try {
    return file_->Read(offset, into);
  } catch (const IoError& error) {
    if (error.ErrorNumber() != EIO) throw;
    throw UnreadableError(Concat(error.what(), ", near byte ", offset));
  }
}

std::string StoreFile::ReadRange(std::uint64_t begin, std::uint64_t end) const {
  std::string bytes(std::min(end, size_) - std::min(begin, size_), '\0');
  bytes.resize(Read(begin, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::optional<BlockPlace> StoreFile::BlockAt(std::uint64_t offset) const {
  BlockPlace block;
  block.offset = offset;
  if (offset + sizeof block.header > size_) return std::nullopt;
  if (Read(offset, std::as_writable_bytes(std::span(&block.header, 1))) != sizeof block.header ||
      block.header.magic != kBlockMagic ||
      block.header.header_checksum != block.header.ExpectedChecksum(seed_, offset) ||
      !IsPlausible(block.header)) {
    return std::nullopt;
  }
  return block;
}

std::uint64_t StoreFile::PastGap(std::uint64_t offset) const {
  const std::uint64_t end = EndOfSector(offset);
  const bool is_gap = header_.format >= Format::k3 &&
                      ReadRange(offset, end) == std::string(end - offset, kGapFiller);
  return is_gap ? end : offset;
}

std::optional<BlockPlace> StoreFile::BlockAtOrPastGap(std::uint64_t offset) const {
  if (std::optional<BlockPlace> block = BlockAt(offset)) return block;
  return BlockAt(PastGap(offset));
}

std::optional<BlockPlace> StoreFile::SearchForBlock(std::uint64_t offset) const {
  constexpr std::uint64_t kWindow = std::uint64_t{64} << 10U;
  const std::string_view magic = AsText(std::as_bytes(std::span(&kBlockMagic, 1)));
  if (auto block = BlockAtOrPastGap(offset)) return block;
  for (; offset < size_; offset += kWindow) {
    const std::string window = ReadRange(offset, offset + kWindow + magic.size());
    for (std::size_t at = window.find(magic); at != std::string::npos;
         at = window.find(magic, at + 1)) {
      if (auto block = BlockAt(offset + at)) return block;
    }
  }
  return std::nullopt;
}

ByteSpan StoreFile::ReadPayload(const BlockPlace& block, BlockBuffer& buffer) const {
  const BlockHeader& header = block.header;
  if (block.End() > size_) Fail(block.offset, "is cut short");
  const std::span stored(RoomIn(buffer.stored, header.stored_size), header.stored_size);
  if (Read(block.offset + sizeof header, stored) != stored.size())
    Fail(block.offset, "is cut short");
  if (Checksum(stored) != header.payload_checksum) Fail(block.offset, "fails its checksum");
  if (header.compressed == 0) return stored;
  std::byte* const raw = RoomIn(buffer.raw, header.raw_size);
  const int raw_size = static_cast<int>(header.raw_size);
  if (LZ4_decompress_safe(reinterpret_cast<const char*>(stored.data()),
                          reinterpret_cast<char*>(raw), static_cast<int>(stored.size()),
                          raw_size) != raw_size) {
    Fail(block.offset, "does not decompress to its stated size");
  }
  return {raw, header.raw_size};
}

void StoreFile::ReadRecords(const BlockPlace& block, BlockBuffer& buffer,
                            std::vector<Record>& records) const {
  const BlockHeader& header = block.header;
  const ByteSpan payload = ReadPayload(block, buffer);
  Naming(block, [&] {
    if (header.count == 0 || header.count > header.index_size)
      ThrowMalformed("an impossible count");
    Decoder bodies(payload.first(payload.size() - header.index_size));
    Decoder index(payload.last(header.index_size), kRecordSlack);
    records.resize(header.count);
    std::uint64_t serial = std::uint64_t{header.first} - 1;
    std::uint32_t generation = 1;
    for (Record& record : records) {
      const std::uint64_t size_and_more = index.Varint();
      ++serial;
      if ((size_and_more & 1U) != 0) {
        const std::uint64_t gap_and_more = index.VarintUpTo(std::uint64_t{1} << 33U);
        serial += gap_and_more >> 1U;
        if ((gap_and_more & 1U) != 0) generation = index.Varint32();
      }
      record = {{Serial{static_cast<std::uint32_t>(serial)}, generation},
                bodies.Raw(size_and_more >> 1U)};
      if ((record.IsDeletion() || record.IsPatch()) && !MayHold(header_, record)) [[unlikely]]
        ThrowMalformed("an impossible record");
    }
    if (header.first == 0 || ToNumber(records.front().id.serial) != header.first ||
        serial != header.last) {
      ThrowMalformed("serials outside its range");
    }
    bodies.ExpectEnd();
    index.ExpectEnd();
  });
}

void StoreFile::ReadLayouts(const BlockPlace& block, Layouts& layouts) const {
  BlockBuffer buffer;
  Decoder in(ReadPayload(block, buffer));
  LayoutReader reader;
  Naming(block, [&] {
    if (block.header.first > layouts.size()) ThrowMalformed("layouts that follow missing ones");
    for (std::size_t i = 0; i < block.header.count; ++i) {
      const ByteSpan bytes = in.Sized();
      const std::size_t number = block.header.first + i;
      if (number == layouts.size()) layouts.push_back(reader.Parse(bytes));
      if (layouts[number]->bytes != AsText(bytes))
        ThrowMalformed("a layout that contradicts an earlier one");
    }
    in.ExpectEnd();
  });
}

SnapshotInfo StoreFile::ReadTrailer(const BlockPlace& block) const {
  BlockBuffer buffer;
  const ByteSpan payload = ReadPayload(block, buffer);
  return Naming(block,
                [&] { return GetSnapshotInfo(payload, block.header.snapshot, header_.format); });
}

}  // namespace shardkeep::detail
