#pragma once

#include <shardkeep/persist/file_system.h>

#include "store/block_format.h"

namespace shardkeep::detail {

// Compresses blocks and lays them end to end, in memory. A header's own checksum depends on its
// place in a file, so that is left to BlockWriter.
class BlockPacker {
 public:
  // Fills in the sizes and the payload's checksum.
  void Add(BlockHeader header, ByteSpan payload);

  [[nodiscard]] bool IsEmpty() const { return Size() == 0; }
  [[nodiscard]] std::size_t Size() const { return bytes_.Size(); }

 private:
  friend class BlockWriter;

  std::size_t Compress(BlockKind kind, ByteSpan payload, std::byte* into);

  OwningEncoder bytes_;
  int blocks_to_leave_raw_ = 0;
};

// Appends blocks to a file, gathering them so that a few small ones are one write. It does not
// sync.
class BlockWriter {
 public:
  // Starts at `offset`; at 0 it writes the file's header first.
  BlockWriter(File& file, const FileHeader& header, std::uint64_t offset);

  // Fills in the sizes and the checksums of `header`.
  void Add(BlockHeader header, ByteSpan payload);

  // Leaves `blocks` empty.
  void Add(BlockPacker& blocks);

  void Flush();

  [[nodiscard]] std::uint64_t End() const { return offset_ + pending_.Size(); }

 private:
  void Write(Encoder& bytes);

  File& file_;
  std::uint64_t seed_;
  std::uint64_t offset_;
  std::uint64_t written_back_to_;
  OwningEncoder pending_;
  BlockPacker packer_;
};

}  // namespace shardkeep::detail
