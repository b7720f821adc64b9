#include "ledger/ledger_view.h"

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/time_text.h"

namespace shardkeep::detail {
namespace {

bool IsWithinSieve(const LedgerEntry& entry, const LedgerView::Sieve& sieve) {
  return entry.id > sieve.after && entry.id <= sieve.through && entry.time >= sieve.since &&
         entry.time <= sieve.until;
}

}  // namespace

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
void ReadChunk(const StoredChunk& chunk, const std::function<void(LedgerEntry&)>& visit,
               const ChunkReader::Thin& thin) {
  BlockBuffer buffer;
  const ByteSpan payload = chunk.file->ReadPayload(chunk.block, buffer);
  ChunkReader reader = chunk.file->Naming(chunk.block, [&] { return ChunkReader(payload); });
  LedgerEntry entry;
  while (chunk.file->Naming(chunk.block, [&] { return reader.Next(entry, thin); })) visit(entry);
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

LedgerView::LedgerView(StoreReader& store, const SnapshotInfo& snapshot, const LedgerStart& start,
                       Search search)
    : store_(&store),
      snapshot_(snapshot.number),
      start_(start),
      search_(search),
      position_(snapshot.ledger),
      interruption_(store.Interruption()) {
  ListFiles();
  while (search == Search::kAtOnce && SearchNextFile()) {
  }
}

// Starts the search, or starts it over. What a query may already have lacked stays noted.
void LedgerView::ListFiles() {
  if (search_ == Search::kAtOnce) {
    missing_.clear();
    damage_.clear();
  }
  parts_.clear();
  files_searched_ = 0;
  wanted_ = position_.newest;
  retention_ = store_->Contents().ledger_retention;
  files_ = store_->Contents().files;
  std::erase_if(files_, [&, archived = store_->Contents().Archived()](const FileEntry& file) {
    return file.first > snapshot_ || (file.kind != FileKind::kLedger && file.last <= archived);
  });
  std::ranges::sort(files_, std::greater(), &FileEntry::last);
  // A clock may have been set back, so only the oldest files can be ruled out by their times.
  const std::size_t all_files = files_.size();
  while (!files_.empty() && files_.back().last_time < start_.since) files_.pop_back();
  are_all_files_ = files_.size() == all_files;
}

// Returns false if there is nothing more to search.
bool LedgerView::SearchNextFile() {
  if (store_ == nullptr) return false;
  if (wanted_ <= start_.after || files_searched_ == files_.size()) {
    lacks_older_ = wanted_ > start_.after && are_all_files_;
    store_ = nullptr;
    return false;
  }
  const std::size_t file = files_searched_++;
  const FileScan scan = store_->Scan(files_[file], ScanDepth::kFileHeader);
  if (scan.missing && store_->Refresh()) {  // A running server has pruned it meanwhile.
    ListFiles();
    return true;
  }
  const ChunksOfFile found = ListChunks(scan, files_[file]);
  if (!found.damage.empty()) NoteDamage(found.damage);
  for (auto chunk = found.chunks.rbegin(); chunk != found.chunks.rend() && wanted_ > start_.after;
       ++chunk) {
    if (files_[file].kind == FileKind::kLedger || chunk->block.header.snapshot <= snapshot_)
      Follow(*chunk, file);
  }
  return true;
}

// Takes what the chunk has of the timeline.
void LedgerView::Follow(const StoredChunk& chunk, std::size_t file) {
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
  part.head.last = position_.OwnAtOrBelow(std::min(part.head.last, wanted_));
  if (part.head.last < part.head.first) return;
  if (part.head.last < wanted_) missing_[part.head.last + 1] = wanted_;
  wanted_ = part.head.previous;
  parts_.push_front(std::move(part));
}

// The newest that starts no later than `through`, or null. It searches no further back than
// `after`.
const LedgerView::Part* LedgerView::NewestPartUpTo(EntryId through, EntryId after) {
  const auto has_begun = [&](const Part& part) { return part.head.first <= through; };
  while ((parts_.empty() || !has_begun(parts_.front())) && wanted_ > after && SearchNextFile()) {
  }
  const auto later = std::ranges::partition_point(parts_, has_begun);
  return later == parts_.begin() ? nullptr : &*std::prev(later);
}

ByteSpan LedgerView::Read(const StoredChunk& chunk, const BlockPlace& block) {
  bytes_read_ += block.End() - block.offset;
  return chunk.file->ReadPayload(block, buffer_);
}

void LedgerView::ThinLargeEntries(ChunkReader::Thin thin) {
  decoded_.clear();
  thin_ = nullptr;
  if (!thin) return;
  thin_ = [thin = std::move(thin)](const LedgerEntry& entry, ObjectChange& change) {
    if (entry.changes.size() >= kChangesOfLargeEntry) thin(entry, change);
  };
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

// Visits all of the part's entries, unless the sieve rules out the whole of it.
void LedgerView::VisitPart(const Part& part, const Sieve& sieve, const Visit& visit) {
  interruption_();
  EntryId next = part.head.first;
  bool is_visiting = false;
  try {
    if (!MayPass(part, sieve)) return;
    bytes_read_ += part.chunk.block.End() - part.chunk.block.offset;
    const auto take = [&](LedgerEntry& entry) {
      next = entry.id + 1;
      if (entry.id > part.head.last) return;
      is_visiting = true;
      visit(entry);
      is_visiting = false;
    };
    ReadChunk(part.chunk, take, thin_);
  } catch (const DamageError& error) {
    if (is_visiting) throw;
    NoteDamage(error.what());
    if (next <= part.head.last) missing_[next] = part.head.last;
  }
}

void LedgerView::ForEach(const Sieve& sieve, const Visit& visit) {
  decoded_.clear();
  while (wanted_ > sieve.after && SearchNextFile()) {
  }
  const Visit sift = [&](LedgerEntry& entry) {
    if (IsWithinSieve(entry, sieve)) visit(entry);
  };
  for (const Part& part : parts_) VisitPart(part, sieve, sift);
}

bool LedgerView::OpensAnyAct(const std::set<EntryId>& ids) {
  const AtScopeExit thin_as_before(
      [this, thin = std::exchange(thin_, DropCells)] { thin_ = thin; });
  bool opens_one = false;
  ForEach({.after = *ids.begin() - 1, .through = *ids.rbegin()}, [&](const LedgerEntry& entry) {
    opens_one = opens_one || (entry.act == entry.id && ids.contains(entry.id));
  });
  return opens_one;
}

// All that can be read of the part. There may be none if the sieve rules it out.
std::span<const LedgerEntry> LedgerView::EntriesOf(const Part& part, const Sieve& sieve) {
  if (!decoded_.empty() && decoded_.front().id == part.head.first &&
      decoded_.back().id == part.head.last)
    return decoded_;
  std::vector<LedgerEntry> entries = std::exchange(decoded_, {});
  std::size_t count = 0;
  VisitPart(part, sieve, [&](LedgerEntry& entry) {
    if (count == entries.size()) entries.emplace_back();
    std::swap(entries[count++], entry);  // So that the reader uses an old one's memory again.
  });
  entries.resize(count);
  decoded_ = std::move(entries);
  return decoded_;
}

void LedgerView::ForEachNewestFirst(const Sieve& sieve, const VisitWhile& visit) {
  for (EntryId through = sieve.through; through > sieve.after;) {
    const Part* const part = NewestPartUpTo(through, sieve.after);
    if (part == nullptr || part->head.last <= sieve.after) return;
    const std::span<const LedgerEntry> entries = EntriesOf(*part, sieve);
    const auto end = std::ranges::upper_bound(entries, through, {}, &LedgerEntry::id);
    for (auto entry = std::reverse_iterator(end); entry != entries.rend(); ++entry) {
      if (entry->id <= sieve.after) return;
      if (IsWithinSieve(*entry, sieve) && !visit(*entry)) return;
    }
    through = part->head.first - 1;
  }
}

void LedgerView::ForEachByFile(const Visit& visit,
                               const std::function<void(const FileEntry&)>& end_file) {
  while (SearchNextFile()) {
  }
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
