// The ledger as one snapshot has it: the entries of its timeline, up to its cut.
//
// They lie in chunks, in ledger files and in the frames that have not been archived yet. Files also
// hold entries of timelines that were left, and after a failed snapshot some may be there twice. So
// the view is found backwards: a snapshot names its newest entry, and each chunk names the entry
// before its own first. Where that chain breaks, entries are missing, and the view says which.
#pragma once

#include <deque>
#include <set>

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

// Calls `visit` with each of the chunk's entries, which it may move from. Throws DamageError,
// naming the file.
void ReadChunk(const StoredChunk& chunk, const std::function<void(LedgerEntry&)>& visit,
               const ChunkReader::Thin& thin = nullptr);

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

  // It may move from the entry, which can be large.
  using Visit = std::function<void(LedgerEntry&)>;

  // Returns whether to go on.
  using VisitWhile = std::function<bool(const LedgerEntry&)>;

  // When the chunks are found. As needed, a file is opened only once a query reaches back to it.
  // Then `store` must outlive the view, and its const methods tell only of the files that were
  // opened.
  enum class Search : bool { kAtOnce, kAsNeeded };

  LedgerView(StoreReader& store, const SnapshotInfo& snapshot, const LedgerStart& start = {},
             Search search = Search::kAtOnce);

  // Oldest first. It visits the entries within the sieve's times and IDs, and may leave out those
  // that have none of its keys. A damaged chunk is passed over, and noted.
  void ForEach(const Sieve& sieve, const Visit& visit);

  // The same backwards. `visit` may change the sieve's keys as it goes, but may not use this view.
  // The last chunk stays decoded, so many short queries of one place cost little.
  void ForEachNewestFirst(const Sieve& sieve, const VisitWhile& visit);

  // Whether one of those, of which there must be some, is the first entry of an act.
  bool OpensAnyAct(const std::set<EntryId>& ids);

  // All entries, oldest first, with a call of `end_file` after the last of each file.
  void ForEachByFile(const Visit& visit, const std::function<void(const FileEntry&)>& end_file);

  // An entry's cells can take hundreds of megabytes. From now on, each change of a large one passes
  // through `thin` as it is read, to lose those that the visitor has no use for. Null ends that.
  static constexpr std::size_t kChangesOfLargeEntry = 1000;
  void ThinLargeEntries(ChunkReader::Thin thin);
  static void DropCells(const LedgerEntry& /*entry*/, ObjectChange& change) {
    change.cells = std::vector<CellChange>();
  }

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

  void ListFiles();
  bool SearchNextFile();
  void Follow(const StoredChunk& chunk, std::size_t file);
  const Part* NewestPartUpTo(EntryId through, EntryId after);
  ByteSpan Read(const StoredChunk& chunk, const BlockPlace& block);
  [[nodiscard]] bool MayPass(const Part& part, const Sieve& sieve);
  void VisitPart(const Part& part, const Sieve& sieve, const Visit& visit);
  std::span<const LedgerEntry> EntriesOf(const Part& part, const Sieve& sieve);
  void NoteDamage(const std::string& damage);

  StoreReader* store_;  // Null once there is nothing more to search.
  SnapshotNumber snapshot_;
  LedgerStart start_;
  Search search_;

  std::vector<FileEntry> files_;  // Newest first.
  bool are_all_files_ = true;     // None was too old to list.
  std::size_t files_searched_ = 0;
  EntryId wanted_ = 0;  // The timeline's newest entry that is yet to be found.

  ChunkReader::Thin thin_;
  std::vector<LedgerEntry> decoded_;  // The entries of one part.

  std::deque<Part> parts_;              // Oldest first.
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
