#include "ledger/ledger_archive.h"

#include "base/invariant.h"
#include "base/whole_file.h"

namespace shardkeep::detail {

std::vector<FileEntry> FilesToArchive(const Manifest& manifest) {
  const SnapshotNumber archived = manifest.Archived();
  SnapshotNumber end = manifest.tip + 1;
  for (const FileEntry& file : manifest.files) {
    if (file.open) end = file.first;
  }
  std::vector<FileEntry> files = manifest.files;
  std::erase_if(files, [&](const FileEntry& file) {
    if (file.kind == FileKind::kLedger || file.kind == FileKind::kDelta) return true;
    return file.last <= archived || file.last >= end || file.open;
  });
  // A base that compaction made of a journal's frame has no entries, and must not stand for that
  // journal. So it comes after it.
  std::ranges::sort(files, {}, [](const FileEntry& file) {
    return std::pair(file.first, file.kind == FileKind::kBase);
  });
  return files;
}

bool SlowsQueries(const std::vector<FileEntry>& files_to_archive) {
  constexpr std::size_t kMostFiles = 16;
  constexpr std::uint64_t kMostBytes = std::uint64_t{64} << 20U;
  std::uint64_t frames = 0;
  std::uint64_t journal_bytes = 0;
  for (const FileEntry& file : files_to_archive) {
    frames += ToNumber(file.last) - ToNumber(file.first) + 1;
    if (file.kind == FileKind::kJournal) journal_bytes += file.size;
  }
  return files_to_archive.size() >= kMostFiles || frames >= kMaxJournalFrames ||
         journal_bytes >= kMostBytes;
}

void LedgerArchive::Add(const std::vector<FileEntry>& files, const std::stop_token& stop) {
  const WorldId world = catalog_.Copy().world;
  const FileEntry* newest = nullptr;
  try {
    for (const FileEntry& source : files) {
      if (newest != nullptr && source.last <= newest->last) continue;
      source_first_ = source.first;
      AddEntriesOf(source, world);
      newest = &source;
      if (stop.stop_requested()) break;
      if (!IsFileFull(source.last_time)) continue;
      Publish(source.last, source.last_time);
      EndFile();
    }
    if (newest != nullptr) Publish(newest->last, newest->last_time);
  } catch (...) {
    EndFile();
    throw;
  }
}

void LedgerArchive::AddEntriesOf(const FileEntry& source, const WorldId& world) {
  FileScan scan;
  try {
    scan = ScanFile(catalog_.Files(), catalog_.Directory(), world, source, ScanDepth::kFileHeader);
  } catch (const IoError&) {
    throw;  // It may pass.
  } catch (const Error& error) {
    scan.damage = error.what();  // A file of a later format has been put in its place.
  }
  ChunksOfFile found = ListChunks(scan, source);
  for (const StoredChunk& chunk : found.chunks) {
    bool is_writing = false;
    try {
      ReadChunk(chunk, [&](const LedgerEntry& entry) {
        is_writing = true;
        Add(entry);
        is_writing = false;
        snapshot_ = chunk.block.header.snapshot;
      });
    } catch (const DamageError& error) {
      if (is_writing) throw;  // It is not the source that is damaged.
      found.damage = error.what();
    }
  }
  if (!found.damage.empty())
    catalog_.Tell(found.damage + "; the ledger may lack some of its entries");
}

// A file goes only when its newest entry has aged out, so each holds a small part of what is kept.
bool LedgerArchive::IsFileFull(WallTime now) const {
  constexpr std::uint64_t kMostBytes = std::uint64_t{64} << 20U;
  constexpr std::chrono::milliseconds kLongestSpan = std::chrono::days(1);
  constexpr int kLeastFiles = 8;
  if (!blocks_) return false;
  const auto [keep, budget] = catalog_.Copy().ledger_retention;
  return blocks_->End() >= kMostBytes || (budget != 0 && blocks_->End() >= budget / kLeastFiles) ||
         std::chrono::abs(now - file_began_) >= std::min(keep / kLeastFiles, kLongestSpan);
}

void LedgerArchive::Add(const LedgerEntry& entry) {
  if (!file_) {
    const Manifest manifest = catalog_.Copy();
    file_.emplace(catalog_, FileKind::kLedger, manifest.timeline,
                  std::max(manifest.Archived() + 1, source_first_),
                  NewFileKey(owner_ == Owner::kBackup), manifest.format);
    blocks_.emplace(*file_->file, file_->header, 0);
    file_began_ = entry.time;
  }
  if (!chunk_.CanTake(entry)) WriteChunk();
  chunk_.Add(entry);
}

void LedgerArchive::WriteChunk() {
  if (chunk_.IsEmpty()) return;
  blocks_->Add({.kind = BlockKind::kLedgerIndex, .snapshot = snapshot_}, AsBytes(chunk_.Index()));
  blocks_->Add({.kind = BlockKind::kLedgerChunk, .snapshot = snapshot_}, AsBytes(chunk_.Finish()));
}

void LedgerArchive::Publish(SnapshotNumber last, WallTime time) {
  if (chunk_.IsEmpty()) {  // The files already show that they have nothing to keep.
    catalog_.Note(
        [last](Manifest& manifest) { manifest.archived = std::max(manifest.archived, last); });
    return;
  }
  WriteChunk();
  blocks_->Flush();
  const FileEntry before = file_->entry;
  SHARDKEEP_CHECK(last >= before.first && last > before.last,
                  "a ledger file's snapshots only rise");
  FileEntry& entry = file_->entry;
  entry.EndWith(last, time, blocks_->End());
  if (owner_ != Owner::kBackup) {  // It may be added to.
    file_->file->SecureEnd();
    blocks_.emplace(*file_->file, file_->header, file_->file->Size());
  }
  if (before.size == 0) {
    file_->MakeDurable();
  } else {
    file_->file->Sync();
  }
  const std::string path = PathIn(catalog_.Directory(), entry.Name());
  std::unique_ptr<File> written = catalog_.Files().Open(path, FileSystem::Mode::kRead);
  written->DropCache();
  VerifyGrowth(std::make_shared<const StoreFile>(std::move(written), path), file_->header.world,
               before, entry);
  catalog_.Publish([&](Manifest& manifest) {
    std::erase_if(manifest.files, [&](const FileEntry& file) { return file.key == entry.key; });
    manifest.files.push_back(entry);
    manifest.archived = last;
  });
}

void LedgerArchive::EndFile() {
  chunk_.Finish();
  blocks_.reset();
  file_.reset();
}

void LedgerArchive::LetGoIfPruned() {
  if (file_ && !catalog_.Copy().Lists(file_->entry.key)) EndFile();
}

// Each of the copy's files ends where one of the store's does, so that they age out alike.
void CopyLedger(LedgerView& ledger, const Layouts& layouts, const SnapshotInfo& info,
                Catalog& catalog) {
  Codec codec(layouts);
  LedgerArchive archive(catalog, LedgerArchive::Owner::kBackup);
  const auto copy = [&](const LedgerEntry& entry) {
    try {
      CheckEntry(entry, codec);
    } catch (const DamageError& error) {
      return ledger.NoteUnusable(entry.id, error.what());
    }
    archive.Add(entry);
  };
  ledger.ForEachByFile(copy, [&](const FileEntry& source) {
    if (source.kind != FileKind::kLedger || source.last >= info.number ||
        source.last <= catalog.Copy().Archived())
      return;
    archive.Publish(source.last, source.last_time);
    archive.EndFile();
  });
  archive.Publish(info.number, info.time);
}

}  // namespace shardkeep::detail
