#include "ledger/ledger_view.h"

#include "base/concat.h"
#include "base/time_text.h"

namespace shardkeep::detail {

ChunksOfFile ListChunks(const FileScan& scan, const FileEntry& entry) {
  ChunksOfFile found{{}, scan.damage};
  if (scan.file == nullptr) return found;
  std::optional<BlockPlace> before;
  const auto visit = [&](const BlockPlace& block) {
    if (block.header.kind == BlockKind::kLedgerChunk && block.End() <= entry.size) {
      const bool has_index =
          before && before->header.kind == BlockKind::kLedgerIndex && before->End() == block.offset;
      found.chunks.push_back({scan.file, block, has_index ? before : std::nullopt});
    }
    before = block;
  };
  const auto note_gap = [&] {
    if (!found.damage.empty()) return;
    found.damage = Concat(scan.file->Path(), ": block at byte ",
                          before ? before->End() : kFileHeaderBytes, " cannot be read");
  };
  ForEachSurvivingBlock(*scan.file, entry.size, visit, note_gap);
  if ((before ? before->End() : kFileHeaderBytes) < entry.size) note_gap();
  return found;
}

// What `visit` throws is its own, so only the decoding is given the file's name.
void ReadChunk(const StoredChunk& chunk, const std::function<void(const LedgerEntry&)>& visit) {
  BlockBuffer buffer;
  const ByteSpan payload = chunk.file->ReadPayload(chunk.block, buffer);
  ChunkReader reader = chunk.file->Naming(chunk.block, [&] { return ChunkReader(payload); });
  LedgerEntry entry;
  while (chunk.file->Naming(chunk.block, [&] { return reader.Next(entry); })) visit(entry);
}

void DescribeLedgerFile(const StoreFile& file, FileEntry& entry) {
  BlockBuffer buffer;
  const auto visit = [&](const BlockPlace& block) {
    if (block.header.kind != BlockKind::kLedgerIndex) return;
    entry.last_time = ReadChunkHead(file.ReadPayload(block, buffer)).latest;
    entry.last = std::max(entry.last, block.header.snapshot);
  };
  ForEachSurvivingBlock(file, file.Size(), visit, [] {});
}

LedgerView::LedgerView(StoreReader& store, const SnapshotInfo& snapshot, const LedgerStart& start)
    : position_(snapshot.ledger), interruption_(store.Interruption()) {
  while (!Find(store, snapshot, start)) {
  }
  std::ranges::reverse(parts_);
  retention_ = store.Contents().ledger_retention;
}

// Returns false if a running server has pruned a file meanwhile.
bool LedgerView::Find(StoreReader& store, const SnapshotInfo& snapshot, const LedgerStart& start) {
  parts_.clear();
  missing_.clear();
  damage_.clear();
  files_ = store.Contents().files;
  std::erase_if(files_, [&, archived = store.Contents().Archived()](const FileEntry& file) {
    return file.first > snapshot.number ||
           (file.kind != FileKind::kLedger && file.last <= archived);
  });
  std::ranges::sort(files_, std::greater(), &FileEntry::last);
  // A clock may have been set back, so only the oldest files can be ruled out by their times.
  const std::size_t all_files = files_.size();
  while (!files_.empty() && files_.back().last_time < start.since) files_.pop_back();

  EntryId wanted = snapshot.ledger.newest;
  for (std::size_t file = 0; file < files_.size() && wanted > start.after; ++file) {
    const FileScan scan = store.Scan(files_[file], ScanDepth::kFileHeader);
    if (scan.missing && store.Refresh()) return false;
    const ChunksOfFile found = ListChunks(scan, files_[file]);
    if (!found.damage.empty()) NoteDamage(found.damage);
    for (auto chunk = found.chunks.rbegin(); chunk != found.chunks.rend() && wanted > start.after;
         ++chunk) {
      if (files_[file].kind == FileKind::kLedger || chunk->block.header.snapshot <= snapshot.number)
        Follow(*chunk, file, wanted);
    }
  }
  lacks_older_ = wanted > start.after && files_.size() == all_files;
  return true;
}

// Takes what the chunk has of the timeline, whose newest entry yet to be found is `wanted`.
void LedgerView::Follow(const StoredChunk& chunk, std::size_t file, EntryId& wanted) {
  Part part{chunk, {}, file};
  const auto read_head = [&](const BlockPlace& block) {
    try {
      const ByteSpan payload = Read(chunk, block);
      part.head = chunk.file->Naming(block, [&] { return ReadChunkHead(payload); });
      return true;
    } catch (const DamageError& error) {
      NoteDamage(error.what());
      return false;
    }
  };
  if (part.chunk.index && !read_head(*part.chunk.index)) part.chunk.index.reset();
  if (!part.chunk.index && !read_head(chunk.block)) return;
  part.head.last = position_.OwnAtOrBelow(std::min(part.head.last, wanted));
  if (part.head.last < part.head.first) return;
  if (part.head.last < wanted) missing_[part.head.last + 1] = wanted;
  wanted = part.head.previous;
  parts_.push_back(std::move(part));
}

ByteSpan LedgerView::Read(const StoredChunk& chunk, const BlockPlace& block) {
  bytes_read_ += block.End() - block.offset;
  return chunk.file->ReadPayload(block, buffer_);
}

void LedgerView::NoteDamage(const std::string& damage) {
  if (std::ranges::find(damage_, damage) == damage_.end()) damage_.push_back(damage);
}

void LedgerView::NoteUnusable(EntryId id, const std::string& cause) {
  NoteDamage(Concat("entry ", id, " of the ledger holds ", cause));
  missing_[id] = id;
}

bool LedgerView::MayPass(const Part& part, const Sieve& sieve) {
  const ChunkHead& head = part.head;
  if (head.latest < sieve.since || head.earliest > sieve.until || head.last <= sieve.after ||
      head.first > sieve.through)
    return false;
  return sieve.keys.empty() || !part.chunk.index ||
         IndexMayHave(Read(part.chunk, *part.chunk.index), sieve.keys);
}

void LedgerView::VisitPart(const Part& part, const Sieve& sieve, const Visit& visit) {
  interruption_();
  EntryId next = part.head.first;
  bool is_visiting = false;
  try {
    if (!MayPass(part, sieve)) return;
    bytes_read_ += part.chunk.block.End() - part.chunk.block.offset;
    ReadChunk(part.chunk, [&](const LedgerEntry& entry) {
      next = entry.id + 1;
      if (entry.id <= sieve.after || entry.id > std::min(sieve.through, part.head.last) ||
          entry.time < sieve.since || entry.time > sieve.until)
        return;
      is_visiting = true;
      visit(entry);
      is_visiting = false;
    });
  } catch (const DamageError& error) {
    if (is_visiting) throw;
    NoteDamage(error.what());
    if (next <= part.head.last) missing_[next] = part.head.last;
  }
}

void LedgerView::ForEach(const Sieve& sieve, const Visit& visit) {
  for (const Part& part : parts_) VisitPart(part, sieve, visit);
}

void LedgerView::ForEachByFile(const Visit& visit,
                               const std::function<void(const FileEntry&)>& end_file) {
  for (auto part = parts_.begin(); part != parts_.end(); ++part) {
    VisitPart(*part, {}, visit);
    if (part + 1 == parts_.end() || part[1].file != part->file) end_file(files_[part->file]);
  }
}

std::optional<ChunkHead> LedgerView::Extent() const {
  if (parts_.empty()) return std::nullopt;
  ChunkHead extent = parts_.front().head;
  for (const Part& part : parts_) {
    extent.last = part.head.last;
    extent.earliest = std::min(extent.earliest, part.head.earliest);
    extent.latest = std::max(extent.latest, part.head.latest);
  }
  return extent;
}

std::string LedgerView::WhyNothingMatches() const {
  if (position_.newest == 0) return "the ledger has no entries yet";
  std::string text = Concat("no entry of the ledger matches; its newest is #", position_.newest);
  if (!lacks_older_) return text;
  if (parts_.empty()) return text + ", and that is no longer kept";
  return Concat(text, ", and the oldest that is kept is #", parts_.front().head.first, " of ",
                FormatTime(parts_.front().head.earliest));
}

std::vector<std::string> LedgerView::Gaps() const {
  std::vector<std::string> gaps;
  if (lacks_older_ && !damage_.empty()) {
    gaps.push_back(parts_.empty()
                       ? "none of the ledger can be read"
                       : Concat("the ledger lacks the entries before ", parts_.front().head.first));
  }
  for (const auto& [first, last] : missing_)
    gaps.push_back(Concat("the ledger lacks the entries from ", first, " to ", last));
  return gaps;
}

}  // namespace shardkeep::detail
