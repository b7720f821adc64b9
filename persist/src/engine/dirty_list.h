#pragma once

#include <shardkeep/persist/id.h>

#include <array>
#include <forward_list>
#include <span>

namespace shardkeep::detail {

// The serials that changed in one epoch. It grows in chunks, so no push ever copies, and it moves
// to the snapshot thread in constant time.
class DirtyList {
 public:
  void Push(Serial serial) {
    if (size_ % kChunk == 0) [[unlikely]]
      chunks_.emplace_front();
    chunks_.front().serials[size_++ % kChunk] = serial;
  }

  [[nodiscard]] std::size_t Size() const { return size_; }

  template <class Visit>
  void ForEach(const Visit& visit) const {
    std::size_t used = (size_ + kChunk - 1) % kChunk + 1;
    for (const Chunk& chunk : chunks_) {
      for (const Serial serial : std::span(chunk.serials).first(used)) visit(serial);
      used = kChunk;
    }
  }

 private:
  static constexpr std::size_t kChunk = 2048;
  struct Chunk {
    std::array<Serial, kChunk> serials;
  };

  std::forward_list<Chunk> chunks_;  // The newest first.
  std::size_t size_ = 0;
};

}  // namespace shardkeep::detail
