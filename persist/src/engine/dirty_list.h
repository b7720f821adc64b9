#pragma once

#include <shardkeep/persist/id.h>

#include <algorithm>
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
    ForEachOfFirst(size_, visit);
  }

  // Visits the `count` that were pushed first, or all if there are fewer, in no order.
  template <class Visit>
  void ForEachOfFirst(std::size_t count, const Visit& visit) const {
    const std::size_t end = std::min(count, size_);
    std::size_t begin = (size_ + kChunk - 1) / kChunk * kChunk;
    for (const Chunk& chunk : chunks_) {
      begin -= kChunk;
      if (begin >= end) continue;
      for (const Serial serial : std::span(chunk.serials).first(std::min(kChunk, end - begin)))
        visit(serial);
    }
  }

 private:
  static constexpr std::size_t kChunk = 2048;
  struct Chunk {
    // Leaves it unwritten. A commit of one object would spend longer on that than on its record.
    Chunk() {}  // NOLINT(modernize-use-equals-default)

    std::array<Serial, kChunk> serials;
  };

  std::forward_list<Chunk> chunks_;  // The newest first.
  std::size_t size_ = 0;
};

}  // namespace shardkeep::detail
