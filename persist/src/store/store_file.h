// Reads the blocks of one of a store's files. Nothing is decoded before its checksum has passed.
#pragma once

#include <shardkeep/persist/file_system.h>

#include "record/layout.h"
#include "store/block_format.h"

namespace shardkeep::detail {

// The disk cannot give back bytes that it holds. Unlike other damage, this is never a torn write.
class UnreadableError : public DamageError {
 public:
  using DamageError::DamageError;
};

struct BlockPlace {
  std::uint64_t offset = 0;
  BlockHeader header;

  [[nodiscard]] std::uint64_t End() const { return offset + sizeof header + header.stored_size; }
};

// Memory for one block at a time. Each thread brings its own.
struct BlockBuffer {
  std::vector<std::byte> stored;
  std::vector<std::byte> raw;
};

// It sees the file as its sector copies mend it. Safe on many threads. Throws DamageError, naming
// the file and the byte.
class StoreFile {
 public:
  // Throws IoError if the file is missing.
  StoreFile(FileSystem& files, const std::string& path)
      : StoreFile(files.Open(path, FileSystem::Mode::kRead), path) {}
  StoreFile(std::unique_ptr<File> file, std::string path);

  // The header at `offset`, if a valid one is there. Its payload may be cut short or damaged.
  [[nodiscard]] std::optional<BlockPlace> BlockAt(std::uint64_t offset) const;

  // The end of the gap that starts at `offset`, or else `offset`; and the header there.
  [[nodiscard]] std::uint64_t PastGap(std::uint64_t offset) const;
  [[nodiscard]] std::optional<BlockPlace> BlockAtOrPastGap(std::uint64_t offset) const;

  // The first valid header at or after `offset`.
  [[nodiscard]] std::optional<BlockPlace> SearchForBlock(std::uint64_t offset) const;

  // The verified and decompressed payload, with kRecordSlack after it. It lives in `buffer`.
  ByteSpan ReadPayload(const BlockPlace& block, BlockBuffer& buffer) const;

  // Replaces `records` with those of a records block. They point into `buffer`.
  void ReadRecords(const BlockPlace& block, BlockBuffer& buffer,
                   std::vector<Record>& records) const;

  // Appends those of a layouts block that `layouts` lacks.
  void ReadLayouts(const BlockPlace& block, Layouts& layouts) const;

  [[nodiscard]] SnapshotInfo ReadTrailer(const BlockPlace& block) const;
  [[nodiscard]] std::string ReadRange(std::uint64_t begin, std::uint64_t end) const;

  [[noreturn]] void Fail(std::uint64_t offset, std::string_view cause) const;

  // Runs `parse`, and has any DamageError of it name this file and that block.
  template <class Parse>
  auto Naming(const BlockPlace& block, const Parse& parse) const {
    try {
      return parse();
    } catch (const DamageError& error) {
      Fail(block.offset, std::string("holds ") + error.what());
    }
  }

  [[nodiscard]] const File& Bytes() const { return *file_; }
  [[nodiscard]] const std::string& Path() const { return path_; }
  [[nodiscard]] const FileHeader& Header() const { return header_; }

  // When it was opened, and without any room. Nothing beyond is read, whatever a writer adds.
  [[nodiscard]] std::uint64_t Size() const { return size_; }

 private:
  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const;
  void LeaveOutRoom();

  std::string path_;
  std::unique_ptr<File> file_;
  std::uint64_t size_;
  FileHeader header_;
  std::uint64_t seed_;
};

}  // namespace shardkeep::detail
