#pragma once

#include <atomic>
#include <memory>
#include <queue>
#include <string>

#include "store/block_format.h"

namespace shardkeep::detail {

// Carries the records that the barrier made, from the game thread to the snapshot thread. Neither
// side locks or waits. An entry is published before its slot is released, so a sweep that has seen
// a slot captured finds the entry here.
//
// The log is a list of chunks, each holding headers and records back to back. The writer links the
// next chunk before it ends a full one, and counts an entry in `published_` only once it is whole.
// The reader never goes beyond that count. Entries come in the order of the game's edits, so the
// reader keeps those that are ahead of the sweep in a heap.
class BarrierLog {
 public:
  BarrierLog() = default;
  BarrierLog(const BarrierLog&) = delete;
  BarrierLog& operator=(const BarrierLog&) = delete;
  ~BarrierLog() { FreeAfter(head_); }

  // --- The game thread ---
  void Append(const Record& record);
  void Fail(std::string cause) noexcept;

  // --- The snapshot thread ---

  // The record of `serial`, if the barrier made one. Ask in rising order. Throws if one failed.
  std::optional<Record> Take(Serial serial);

  // Empties the log. Only once every waiting slot has been captured, so that no Append can come.
  void Reset();

 private:
  struct Header {
    ObjectId id;  // A serial of 0 ends a chunk.
    std::uint32_t size;
  };
  struct Chunk {
    std::unique_ptr<Chunk> next;
    std::unique_ptr<std::byte[]> bytes;
    std::size_t capacity = 0;
  };
  struct Place {
    Chunk* chunk;
    std::size_t offset = 0;
  };
  struct Later {
    bool operator()(const Record& a, const Record& b) const { return a.id.serial > b.id.serial; }
  };

  static void FreeAfter(Chunk& chunk);
  void NextChunk(std::size_t needed);

  Chunk head_;  // Holds no bytes.
  Place write_{&head_};
  std::atomic<std::uint64_t> published_ = 0;
  alignas(64) std::string failure_;  // Written once, before `failed_`.
  std::atomic<bool> failed_ = false;

  alignas(64) Place read_{&head_};
  std::uint64_t taken_ = 0;
  std::priority_queue<Record, std::vector<Record>, Later> ahead_;  // Not yet reached by the sweep.
};

}  // namespace shardkeep::detail
