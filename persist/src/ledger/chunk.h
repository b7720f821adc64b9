// Entries as bytes. A *chunk* is a run of them with consecutive IDs. See docs/format.md.
#pragma once

#include <map>

#include "base/serial_set.h"
#include "ledger/entry.h"

namespace shardkeep::detail {

// What both a chunk and its index start with.
struct ChunkHead {
  EntryId previous = 0;  // Of its first entry.
  EntryId first = 0;
  EntryId last = 0;
  WallTime earliest;
  WallTime latest;
};

// In an index, it stands for every entry that takes others back.
inline constexpr Serial kKeyOfReverts{};

class ChunkWriter {
 public:
  [[nodiscard]] bool IsEmpty() const { return head_.first == 0; }

  // If not, finish this chunk first.
  [[nodiscard]] bool CanTake(const LedgerEntry& entry) const;

  // It leaves out the bytes of secrets.
  void Add(const LedgerEntry& entry);

  // A filter of the actors and the objects, so that a query can pass over the chunk unread.
  [[nodiscard]] std::string Index();

  // Returns the chunk, and starts another.
  std::string Finish();

 private:
  void PutName(const std::string& name);
  void PutExtras(const LedgerEntry& entry);
  void PutChange(const ObjectChange& change);
  void PutExcerpt(const Excerpt& excerpt);
  void PutLink(ObjectId id);
  void PutValue(const CellValue& value);
  [[nodiscard]] std::optional<std::size_t> IndexOfObject(ObjectId id) const;

  ChunkHead head_;
  WallTime time_;
  OwningEncoder body_;
  std::map<std::string, std::size_t> names_;
  std::vector<Serial> keys_;
  SerialSet distinct_keys_;               // Only memory for Index to work in.
  std::span<const ObjectChange> nearby_;  // Of the entry being added: those that a link may name.
};

// All of these throw DamageError.
ChunkHead ReadChunkHead(ByteSpan chunk_or_index);

// False only if no entry of its chunk has one of the serials as its actor or among its changes.
bool IndexMayHave(ByteSpan index, std::span<const Serial> serials);

class ChunkReader {
 public:
  explicit ChunkReader(ByteSpan chunk);

  // Returns false at the end. `thin` is given each change as soon as that is read, and may take
  // from its cells. Of the entry it may use only the ID, and the number and the IDs of the changes.
  using Thin = std::function<void(const LedgerEntry&, ObjectChange&)>;
  bool Next(LedgerEntry& entry, const Thin& thin = nullptr);

 private:
  std::string GetName();
  void GetExtras(unsigned parts, LedgerEntry& entry);
  void GetChange(const LedgerEntry& entry, ObjectChange& change);
  ObjectId GetLink(const LedgerEntry& entry);
  CellValue GetValue(const LedgerEntry& entry);

  Decoder in_;
  ChunkHead head_;
  EntryId next_;
  WallTime time_;
  std::vector<std::string_view> names_;
};

}  // namespace shardkeep::detail
