#pragma once

#include <shardkeep/persist/file_system.h>

#include "store/block_format.h"

namespace shardkeep::detail {

// Appends blocks to a file, gathering them so that a few small ones are one write. It does not
// sync.
class BlockWriter {
 public:
  // Starts at `offset`; at 0 it writes the file's header first.
  BlockWriter(File& file, const FileHeader& header, std::uint64_t offset);

  // Fills in the sizes and the checksums of `header`.
  void Add(BlockHeader header, ByteSpan payload);

  void Flush();

  [[nodiscard]] std::uint64_t End() const { return offset_ + pending_.Size(); }

 private:
  std::size_t Compress(BlockKind kind, ByteSpan payload, std::byte* into);

  File& file_;
  std::uint64_t seed_;
  std::uint64_t offset_;
  OwningEncoder pending_;
  int blocks_to_leave_raw_ = 0;
};

}  // namespace shardkeep::detail
