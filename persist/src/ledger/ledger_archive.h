// Ledger files: where entries go to outlive the frames that they were saved in.
//
// Entries are appended to the newest file, synced and read back, and only then does a manifest give
// the file's new size. Bytes beyond that size mean nothing, so a crash at any point leaves the
// entries where they were. As with a journal, a file is given up after any failure, and no process
// adds to one that another began.
#pragma once

#include <stop_token>

#include "ledger/ledger_view.h"
#include "store/block_writer.h"
#include "store/new_file.h"

namespace shardkeep::detail {

// The bases and the sealed journals whose entries have not been archived, oldest first.
std::vector<FileEntry> FilesToArchive(const Manifest& manifest);

// Whether they are so many that they should not wait until they are to be pruned. They have no
// indexes, so every query reads them.
bool SlowsQueries(const std::vector<FileEntry>& files_to_archive);

// For one thread.
class LedgerArchive {
 public:
  enum class Owner : bool { kStore, kBackup };

  explicit LedgerArchive(Catalog& catalog, Owner owner = Owner::kStore)
      : catalog_(catalog), owner_(owner) {}

  // Archives the entries of those files, or of the first few if it is asked to stop. What is
  // damaged is left out, and reported through the catalog.
  void Add(const std::vector<FileEntry>& files, const std::stop_token& stop);

  // Entries come in the order in which they were committed. The second call lists all that have
  // been added, as those of the snapshots up to `last`.
  void Add(const LedgerEntry& entry);
  void Publish(SnapshotNumber last, WallTime time);

  // Has the next entry start a file.
  void EndFile();
  void LetGoIfPruned();

 private:
  void AddEntriesOf(const FileEntry& source, const WorldId& world);
  void WriteChunk();
  [[nodiscard]] bool IsFileFull(WallTime now) const;

  Catalog& catalog_;
  Owner owner_;
  std::optional<NewFile> file_;
  std::optional<BlockWriter> blocks_;
  WallTime file_began_;
  SnapshotNumber source_first_{};  // Of the file that is being archived.
  SnapshotNumber snapshot_{};      // That of the latest entry, for a salvage with no manifest.
  ChunkWriter chunk_;
};

// Fills a store that has no ledger files with the ledger of the snapshot `info`, and decodes each
// entry on the way. One that does not decode is left out, and `ledger` then lists it among its
// gaps.
void CopyLedger(LedgerView& ledger, const Layouts& layouts, const SnapshotInfo& info,
                Catalog& catalog);

}  // namespace shardkeep::detail
