// The ledger as one snapshot has it: the entries of its timeline, up to its cut.
//
// They lie in chunks, in ledger files and in the frames that have not been archived yet. Files also
// hold entries of timelines that were left, and after a failed snapshot some may be there twice. So
// the view is found backwards: a snapshot names its newest entry, and each chunk names the entry
// before its own first. Where that chain breaks, entries are missing, and the view says which.
#pragma once

#include "ledger/chunk.h"
#include "store/store_reader.h"

namespace shardkeep::detail {

// One chunk, in a file that is held open.
struct StoredChunk {
  std::shared_ptr<const StoreFile> file;
  BlockPlace block;
  std::optional<BlockPlace> index{};
};

struct ChunksOfFile {
  std::vector<StoredChunk> chunks;
  std::string damage;  // Empty unless some may be lacking.
};

// Those whose headers survive. `scan` need go no deeper than the file's header.
ChunksOfFile ListChunks(const FileScan& scan, const FileEntry& entry);

// Calls `visit` with each of the chunk's entries. Throws DamageError, naming the file.
void ReadChunk(const StoredChunk& chunk, const std::function<void(const LedgerEntry&)>& visit);

// Finds the last snapshot of a ledger file that no manifest describes, and about when that was.
void DescribeLedgerFile(const StoreFile& file, FileEntry& entry);

// What a reader has no use for, and so need not be opened.
struct LedgerStart {
  WallTime since = WallTime::min();
  EntryId after = 0;
};

// It holds its files open, so it stays readable while the store is pruned. For one thread.
class LedgerView {
 public:
  // What a query can tell of a chunk without reading it.
  struct Sieve {
    WallTime since = WallTime::min();
    WallTime until = WallTime::max();
    EntryId after = 0;
    EntryId through = UINT64_MAX;
    std::vector<Serial> keys{};  // If there are any, an entry must have one of them.
  };

  using Visit = std::function<void(const LedgerEntry&)>;

  LedgerView(StoreReader& store, const SnapshotInfo& snapshot, const LedgerStart& start = {});

  // Oldest first. It visits the entries within the sieve's times and IDs, and may leave out those
  // that have none of its keys. A damaged chunk is passed over, and noted.
  void ForEach(const Sieve& sieve, const Visit& visit);

  // The same for all entries, with a call of `end_file` after the last of each file.
  void ForEachByFile(const Visit& visit, const std::function<void(const FileEntry&)>& end_file);

  // For a visitor that cannot decode an entry's values: it counts as missing.
  void NoteUnusable(EntryId id, const std::string& cause);

  // Of all its entries together. Nothing if it has none.
  [[nodiscard]] std::optional<ChunkHead> Extent() const;

  // Whether it should reach back further, but older entries have been pruned or were never copied.
  [[nodiscard]] bool LacksOlder() const { return lacks_older_; }

  // A sentence for a query that has found nothing.
  [[nodiscard]] std::string WhyNothingMatches() const;

  // What has been found so far, a line each. A gap is entries that are missing between others.
  [[nodiscard]] const std::vector<std::string>& Damage() const { return damage_; }
  [[nodiscard]] std::vector<std::string> Gaps() const;

  [[nodiscard]] std::uint64_t BytesRead() const { return bytes_read_; }
  [[nodiscard]] const LedgerRetention& RetentionOfStore() const { return retention_; }

 private:
  struct Part {
    StoredChunk chunk;
    ChunkHead head;  // Its `last` is that of the entries which are on this timeline.
    std::size_t file;
  };

  bool Find(StoreReader& store, const SnapshotInfo& snapshot, const LedgerStart& start);
  void Follow(const StoredChunk& chunk, std::size_t file, EntryId& wanted);
  ByteSpan Read(const StoredChunk& chunk, const BlockPlace& block);
  [[nodiscard]] bool MayPass(const Part& part, const Sieve& sieve);
  void VisitPart(const Part& part, const Sieve& sieve, const Visit& visit);
  void NoteDamage(const std::string& damage);

  std::vector<FileEntry> files_;        // Newest first.
  std::vector<Part> parts_;             // Oldest first.
  std::map<EntryId, EntryId> missing_;  // The first and the last of each run.
  std::vector<std::string> damage_;
  LedgerPosition position_;
  std::function<void()> interruption_;
  bool lacks_older_ = false;
  LedgerRetention retention_;
  BlockBuffer buffer_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace shardkeep::detail
