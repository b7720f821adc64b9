#pragma once

#include <shardkeep/persist/detail/reference_table.h>

#include <atomic>
#include <forward_list>
#include <mutex>
#include <string>
#include <unordered_map>

#include "record/sketch.h"

namespace shardkeep::detail {

// Carries the records that the barrier made, from the game thread to the sweep. The game thread
// neither locks nor waits. An entry is published before its slot is released, so a sweep that has
// seen a slot captured finds the entry here.
//
// The log is a list of chunks, each holding headers and records back to back. The writer links the
// next chunk before it ends a full one, and counts an entry in `published_` only once it is whole.
// The readers never go beyond that count. Entries come in the order of the game's edits, so the
// readers file them by page of slots.
class BarrierLog {
 public:
  // One thread's way through the log.
  class Reader {
   public:
    explicit Reader(BarrierLog& log) : log_(log) {}

    // The record of `serial`, if the barrier made one; good until Reset. Ask in rising order, and
    // for no page that another Reader does. Throws if a copy has failed.
    std::optional<ObjectCopy> Take(Serial serial);

    // After the last serial.
    void Finish() const;

   private:
    void Refill();

    BarrierLog& log_;
    std::uint32_t page_ = 0;
    std::vector<const std::byte*> entries_;  // By slot of that page.
    std::size_t untaken_ = 0;
  };

  BarrierLog() = default;
  BarrierLog(const BarrierLog&) = delete;
  BarrierLog& operator=(const BarrierLog&) = delete;
  ~BarrierLog();

  // --- The game thread ---
  void Append(const ObjectCopy& copy);
  void Fail(std::string cause) noexcept;

  // --- The snapshot thread, while there is no Reader ---

  // Has the readers find a record that the snapshot thread has captured ahead of its turn.
  void Keep(const ObjectCopy& copy);

  // Empties the log. Only once every waiting slot has been captured, so that no Append can come.
  void Reset();

 private:
  struct Header {
    ObjectId id;  // A serial of 0 ends a chunk.
    std::uint32_t size;
    const std::vector<Loan>* loans;  // Null if it has none.
  };
  struct Chunk {
    std::unique_ptr<Chunk> next;
    std::unique_ptr<std::byte[]> bytes;
    std::size_t capacity = 0;
  };
  struct Place {
    Chunk* chunk;
    std::size_t offset = 0;
    std::forward_list<std::vector<Loan>> loans{};  // Of the entries that were appended here.
  };

  static void FreeAfter(Chunk& chunk);
  static void NextChunk(Place& end, std::size_t needed);
  static const std::byte* AppendAt(Place& end, const ObjectCopy& copy);
  static Header HeaderAt(const std::byte* entry);
  void FilePublished();

  Chunk head_;  // Holds no bytes.
  Place write_{&head_};
  std::atomic<std::uint64_t> published_ = 0;
  alignas(64) std::string failure_;  // Written once, before `failed_`.
  std::atomic<bool> failed_ = false;

  alignas(64) std::mutex readers_mutex_;  // For all below.
  Place read_{&head_};
  std::uint64_t filed_ = 0;
  std::unordered_map<std::uint32_t, std::vector<const std::byte*>> by_page_;
  Chunk kept_head_;
  Place kept_end_{&kept_head_};
};

}  // namespace shardkeep::detail
