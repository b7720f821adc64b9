// Copies of records just as the store has them, so that a snapshot can write a patch in the place
// of a whole record, and nothing for one that is the same.
//
// Every large record has a copy, from the load on. A small one has a copy once it has been written,
// and loses that if memory is short and it has not changed lately. In a small world all have one.
// So a change costs what it changes, but for once the size of a small record.
//
// What must stay true: a copy is of the newest durable snapshot, or of the one being written. So if
// that fails, all are dropped. A wrong copy would make a patch that spoils its record.
#pragma once

#include <map>
#include <mutex>

#include "record/sketch.h"
#include "store/block_format.h"

namespace shardkeep::detail {

class SavedCopies {
  class Page;

 public:
  // One thread's way through them. No two may be at one page of slots at once, and nothing else of
  // the copies may be called while one lives.
  class Cursor {
   public:
    explicit Cursor(SavedCopies& copies) : copies_(copies) {}
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor() { LeavePage(); }

    // What a journal needs to bring the store up to that, if anything. It is good until the next
    // call.
    std::optional<Record> Update(const ObjectCopy& copy);

    // Asks the cache for the copies of those that Update is about to be given, in rising order.
    void Prefetch(std::span<const Serial> serials) const;

    void Keep(const ObjectCopy& copy);  // For one that is stored whole.
    void Drop(Serial serial);

   private:
    Page& PageOf(Serial serial);
    void LeavePage();

    SavedCopies& copies_;
    Page* page_ = nullptr;
    std::uint32_t page_number_ = 0;
    std::size_t small_bytes_on_entry_ = 0;
    bool has_room_ = true;
    SketchComparer comparer_;
    OwningWriter whole_;
  };

  SavedCopies();
  ~SavedCopies();

  // Drops them all. Returns the size from which the records of a world of that many are to be kept,
  // as they are loaded or saved in full.
  std::size_t StartOver(std::uint64_t objects);

  // After a snapshot: makes room, in time that follows what has been added.
  void Trim();

 private:
  std::mutex mutex_;  // For `pages_` itself, and `small_bytes_`.
  std::map<std::uint32_t, std::unique_ptr<Page>> pages_;
  std::size_t small_bytes_ = 0;
  std::size_t budget_ = 0;
  std::uint32_t next_to_trim_ = 0;
};

}  // namespace shardkeep::detail
