#include "store/sector_copy.h"

#include <shardkeep/persist/error.h>

#include <algorithm>
#include <cerrno>

#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

// They differ, so that either copy shows where both are.
constexpr std::array<std::string_view, kSectorCopies> kCopyMagics = {"SKCOPY0\n", "SKCOPY1\n"};

struct SectorCopy {
  std::uint64_t begin = 0;
  std::string bytes;  // None if it fails its checksum.

  [[nodiscard]] std::uint64_t End() const { return begin + bytes.size(); }
};

// Nothing unless the sector starts as a copy of that file does. That much never changes, so a
// reader sees it even while the copy is being replaced.
std::optional<SectorCopy> ParseSectorCopy(std::string_view sector, std::size_t index,
                                          std::optional<FileKey> key) {
  if (sector.size() != kSectorBytes || !sector.starts_with(kCopyMagics.at(index)))
    return std::nullopt;
  Decoder in(AsBytes(sector).subspan(kCopyMagics.at(index).size()));
  const auto its_key = in.Fixed<FileKey>();
  if (key && its_key != key) return std::nullopt;
  const auto end = in.Fixed<std::uint64_t>();
  if (end % kSectorBytes > kMostBytesCopied) return SectorCopy();
  const ByteSpan bytes = in.Raw(end % kSectorBytes);
  const std::uint64_t checksum = Checksum(AsBytes(sector).first(kSectorBytes - in.Remaining()));
  if (in.Fixed<std::uint64_t>() != checksum) return SectorCopy();
  return SectorCopy{StartOfSector(end), std::string(AsText(bytes))};
}

class MendedFile final : public File {
 public:
  MendedFile(std::unique_ptr<File> file, std::uint64_t size, std::vector<SectorCopy> copies)
      : file_(std::move(file)), size_(size), copies_(std::move(copies)) {}

  [[nodiscard]] std::uint64_t Size() const override { return size_; }

  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    const std::size_t size = ReadUnmended(offset, into);
    for (const SectorCopy& copy : copies_) {
      const std::uint64_t begin = std::max(offset, copy.begin);
      const std::uint64_t end = std::min(offset + size, copy.End());
      if (begin < end)
        std::memcpy(&into[begin - offset], &copy.bytes[begin - copy.begin], end - begin);
    }
    return size;
  }

  void Write(std::uint64_t /*offset*/, std::span<const std::byte> /*bytes*/) override { Refuse(); }
  void Truncate(std::uint64_t /*size*/) override { Refuse(); }
  void Sync() override { Refuse(); }

 private:
  static void Refuse() { throw Error("a mended file is only read"); }

  // The newest copy's sector reads as room if the disk refuses it. An older copy does not stand in
  // like that: its sector has had more written to it since, which may have been confirmed.
  std::size_t ReadUnmended(std::uint64_t offset, std::span<std::byte> into) const {
    try {
      return file_->Read(offset, into);
    } catch (const IoError& error) {
      const SectorCopy& copy = *std::ranges::max_element(copies_, {}, &SectorCopy::End);
      const std::uint64_t begin = std::max(offset, copy.begin);
      const std::uint64_t end = std::min(offset + into.size(), EndOfSector(copy.End()));
      if (error.ErrorNumber() != EIO || begin >= end) throw;
      const std::span<std::byte> before = into.first(begin - offset);
      const std::span<std::byte> after = into.subspan(end - offset);
      if (!before.empty() && file_->Read(offset, before) != before.size()) throw;
      std::ranges::fill(into.subspan(before.size(), end - begin),
                        static_cast<std::byte>(kJournalFiller));
      return end - offset + (after.empty() ? 0 : file_->Read(end, after));
    }
  }

  std::unique_ptr<File> file_;
  std::uint64_t size_;
  std::vector<SectorCopy> copies_;
};

}  // namespace

std::string BytesAt(const File& file, std::uint64_t offset, std::size_t most) {
  std::string bytes(most, '\0');
  bytes.resize(file.Read(offset, std::as_writable_bytes(std::span(bytes))));
  return bytes;
}

std::optional<std::string> BytesIfReadable(const File& file, std::uint64_t offset,
                                           std::size_t most) {
  try {
    return BytesAt(file, offset, most);
  } catch (const IoError& error) {
    if (error.ErrorNumber() != EIO) throw;
    return std::nullopt;
  }
}

std::string FormatSectorCopy(std::size_t index, FileKey key, std::uint64_t end,
                             std::string_view bytes) {
  SHARDKEEP_CHECK(bytes.size() == end % kSectorBytes && bytes.size() <= kMostBytesCopied,
                  "a copy has its sector up to the file's end, and fits a sector itself");
  OwningEncoder out;
  out.Raw(AsBytes(kCopyMagics.at(index)));
  out.Fixed(key);
  out.Fixed(end);
  out.Raw(AsBytes(bytes));
  out.Fixed(Checksum(out.Bytes()));
  std::string sector(AsText(out.Bytes()));
  sector.resize(kSectorBytes, kJournalFiller);
  return sector;
}

std::unique_ptr<File> MendedByCopies(std::unique_ptr<File> file) {
  const std::uint64_t whole_size = file->Size();
  if (whole_size % kSectorBytes != 0 || whole_size <= kSectorCopiesBytes) return file;
  const std::uint64_t size = whole_size - kSectorCopiesBytes;

  // The key keeps out what the disk had before, and what a record may hold.
  std::optional<FileKey> key;
  try {
    key =
        ParseFileHeader(AsBytes(BytesIfReadable(*file, 0, kFileHeaderBytes).value_or("")), "").key;
  } catch (const IoError&) {
    throw;
  } catch (const Error&) {
    key.reset();  // The header is in a sector like any other.
  }
  std::vector<SectorCopy> copies;
  for (std::size_t index = 0; index < kSectorCopies; ++index) {
    const std::string sector =
        BytesIfReadable(*file, size + index * kSectorBytes, kSectorBytes).value_or("");
    if (std::optional<SectorCopy> copy = ParseSectorCopy(sector, index, key))
      copies.push_back(std::move(*copy));
  }
  if (copies.empty()) return file;
  return std::make_unique<MendedFile>(std::move(file), size, std::move(copies));
}

}  // namespace shardkeep::detail
