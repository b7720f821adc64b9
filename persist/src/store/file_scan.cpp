#include "store/file_scan.h"

#include <cerrno>

#include "base/whole_file.h"
#include "store/sector_copy.h"

namespace shardkeep::detail {
namespace {

BlockPlace RequireBlock(const StoreFile& file, std::uint64_t offset) {
  const std::optional<BlockPlace> block = file.BlockAt(offset);
  if (!block) {
    file.Fail(offset, offset + sizeof(BlockHeader) > file.Size()
                          ? "is cut off by the end of the file"
                          : "has a header that fails its checksum");
  }
  if (block->End() > file.Size()) file.Fail(offset, "is cut off by the end of the file");
  return *block;
}

// Where a sync may have ended, there may be a gap.
BlockPlace RequireBlockPastGap(const StoreFile& file, std::uint64_t offset) {
  const std::optional<BlockPlace> block = file.BlockAtOrPastGap(offset);
  return block && block->End() <= file.Size() ? *block : RequireBlock(file, file.PastGap(offset));
}

// Throws unless whole blocks run from `begin` to `end`.
void CheckLedgerBlocks(const StoreFile& file, std::uint64_t begin, std::uint64_t end,
                       ScanDepth depth) {
  BlockBuffer buffer;
  while (begin < end) {
    const BlockPlace block = RequireBlockPastGap(file, begin);
    if (block.End() > end) file.Fail(begin, "ends later than the manifest says");
    if (depth >= ScanDepth::kPayloads) file.ReadPayload(block, buffer);
    begin = block.End();
  }
}

Frame ReadFrame(const std::shared_ptr<const StoreFile>& file, std::uint64_t begin,
                SnapshotNumber number) {
  Frame frame;
  frame.file = file;
  BlockPlace block = RequireBlockPastGap(*file, begin);
  frame.begin = block.offset;
  for (std::uint64_t count = 0;; block = RequireBlock(*file, frame.end)) {
    if (block.header.snapshot != number) file->Fail(block.offset, "belongs to another snapshot");
    frame.end = block.End();
    if (block.header.kind == BlockKind::kTrailer) {
      frame.info = file->ReadTrailer(block);
      if (frame.info.records + frame.info.deletions != count)
        file->Fail(block.offset, "counts other records than precede it");
      return frame;
    }
    if (block.header.kind == BlockKind::kLayouts) {
      frame.layouts.push_back(block);
      continue;
    }
    if (block.header.kind == BlockKind::kLedgerChunk) {
      frame.ledger.push_back(block);
      continue;
    }
    if (block.header.kind != BlockKind::kRecords || block.header.first > block.header.last ||
        (!frame.records.empty() && frame.records.back().header.last >= block.header.first)) {
      file->Fail(block.offset, "is out of order");
    }
    count += block.header.count;
    frame.records.push_back(block);
  }
}

void VerifyPayloads(const Frame& frame, BlockBuffer& buffer) {
  std::vector<Record> records;
  for (const BlockPlace& block : frame.layouts) frame.file->ReadPayload(block, buffer);
  for (const BlockPlace& block : frame.ledger) frame.file->ReadPayload(block, buffer);
  for (const BlockPlace& block : frame.records) frame.file->ReadRecords(block, buffer, records);
}

bool LaterSnapshotFollows(const StoreFile& file, std::uint64_t offset, SnapshotNumber torn) {
  for (auto block = file.SearchForBlock(offset); block; block = file.SearchForBlock(block->End())) {
    if (block->header.snapshot > torn) return true;
  }
  return false;
}

// Nothing if it is longer than `longest`. Hardly any trailer is longer than a sector.
std::optional<BlockPlace> BlockThatEndsAt(const StoreFile& file, std::uint64_t end,
                                          std::uint64_t longest = kSectorBytes) {
  const std::string_view magic = AsText(std::as_bytes(std::span(&kBlockMagic, 1)));
  const std::uint64_t begin = end - std::min(end, longest);
  const std::string window = file.ReadRange(begin, end);
  for (std::string_view rest = window; rest.rfind(magic) != std::string_view::npos;) {
    rest = rest.substr(0, rest.rfind(magic));
    const std::optional<BlockPlace> block = file.BlockAt(begin + rest.size());
    if (block && block->End() == end) return block;
  }
  return std::nullopt;
}

}  // namespace

void RequireTrailerAt(const StoreFile& file, std::uint64_t end) {
  std::optional<BlockPlace> block = BlockThatEndsAt(file, end);
  if (!block) block = BlockThatEndsAt(file, end, std::uint64_t{16} << 20U);
  if (!block || block->header.kind != BlockKind::kTrailer)
    throw DamageError(file.Path() + ": it has been cut short, or written over");
  static_cast<void>(file.ReadTrailer(*block));
}

FileScan ScanFile(std::shared_ptr<const StoreFile> file, const FileEntry& entry, ScanDepth depth) {
  FileScan scan;
  scan.file = std::move(file);
  const std::uint64_t size = scan.file->Size();
  if (depth == ScanDepth::kFileHeader) {
    if (size < entry.size) scan.damage = scan.file->Path() + ": it has been cut short";
    return scan;
  }
  if (entry.kind == FileKind::kLedger) {
    try {
      CheckLedgerBlocks(*scan.file, kFileHeaderBytes, entry.size, depth);
    } catch (const DamageError& error) {
      scan.damage = error.what();
    }
    return scan;
  }
  const auto next_number = [&] { return entry.first + scan.frames.size(); };
  BlockBuffer buffer;
  std::uint64_t failed_at = 0;
  while (scan.End() < (entry.open ? std::max(size, entry.size) : entry.size)) {
    try {
      Frame frame = ReadFrame(scan.file, scan.End(), next_number());
      // An unsynced frame may have its end on disk but not its middle. At most its gap follows it,
      // and what is left of the copies that it has outgrown.
      const bool may_be_torn =
          EndOfSector(frame.end) + kSectorCopiesBytes >= size && frame.end > entry.size;
      if (depth >= ScanDepth::kPayloads || may_be_torn) VerifyPayloads(frame, buffer);
      scan.frames.push_back(std::move(frame));
    } catch (const DamageError& error) {
      const bool unreadable = dynamic_cast<const UnreadableError*>(&error) != nullptr;
      if (!unreadable && scan.End() >= entry.size) {
        if (!LaterSnapshotFollows(*scan.file, scan.End(), next_number())) break;
        // A running writer may have finished the frame since, so it gets a second look.
        if (std::exchange(failed_at, scan.End()) != scan.End()) continue;
      }
      scan.damage = error.what();
      return scan;
    }
  }
  if (next_number() <= entry.last || scan.frames.size() > kMaxJournalFrames) {
    scan.damage = scan.file->Path() + ": it holds other snapshots than the manifest says";
  }
  return scan;
}

FileScan ScanFile(FileSystem& files, const std::string& directory, const WorldId& world,
                  const FileEntry& entry, ScanDepth depth) {
  const std::string path = PathIn(directory, entry.Name());
  FileScan failed;
  try {
    std::unique_ptr<File> bytes = files.Open(path, FileSystem::Mode::kRead);
    if (depth == ScanDepth::kDisk) bytes->DropCache();
    auto file = std::make_shared<const StoreFile>(std::move(bytes), path);
    if (file->Header() == HeaderOf(world, entry)) return ScanFile(std::move(file), entry, depth);
    failed.damage =
        path + (file->Header().world == world ? ": it is not the file that the manifest lists"
                                              : ": it belongs to another world");
    failed.missing = true;
  } catch (const DamageError& error) {
    failed.damage = error.what();
  } catch (const IoError& error) {
    if (error.ErrorNumber() != ENOENT) throw;
    failed.damage = path + ": the file is missing";
    failed.missing = true;
  }
  return failed;
}

std::optional<std::vector<SnapshotInfo>> ReadLinkedTrailers(const StoreFile& file,
                                                            const FileEntry& entry) {
  if (file.Header().kind != FileKind::kJournal || file.Header().format < Format::k3)
    return std::nullopt;
  std::vector<SnapshotInfo> found;
  try {
    std::optional<BlockPlace> block = BlockThatEndsAt(file, entry.size);
    while (block && block->header.kind == BlockKind::kTrailer &&
           entry.Holds(block->header.snapshot)) {
      found.push_back(file.ReadTrailer(*block));
      const std::uint64_t earlier = block->header.EarlierTrailer();
      if (earlier == 0) return found;
      block = earlier < block->offset ? file.BlockAt(earlier) : std::nullopt;
    }
  } catch (const DamageError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

void VerifyGrowth(const std::shared_ptr<const StoreFile>& file, const WorldId& world,
                  const FileEntry& before, const FileEntry& now) {
  if (file->Header() != HeaderOf(world, now))
    throw DamageError(file->Path() + ": it is not the file that the manifest lists");
  std::uint64_t end = std::max<std::uint64_t>(before.size, kFileHeaderBytes);
  if (now.kind == FileKind::kLedger)
    return CheckLedgerBlocks(*file, end, now.size, ScanDepth::kPayloads);
  BlockBuffer buffer;
  for (SnapshotNumber next = std::max(before.last + 1, now.first); next <= now.last;
       next = next + 1) {
    const Frame frame = ReadFrame(file, end, next);
    VerifyPayloads(frame, buffer);
    end = frame.end;
  }
  if (end != now.size)
    throw DamageError(file->Path() + ": it holds other snapshots than the manifest says");
}

void ForEachSurvivingBlock(const StoreFile& file, std::uint64_t end,
                           const std::function<void(const BlockPlace&)>& visit,
                           const std::function<void()>& loss) {
  std::uint64_t offset = kFileHeaderBytes;
  const auto search = [&]() -> std::optional<BlockPlace> {
    for (std::uint64_t from = offset; from < end; from = EndOfSector(from + 1)) {
      try {
        const std::optional<BlockPlace> block = file.SearchForBlock(from);
        if (block && from == offset && block->offset != offset) offset = file.PastGap(offset);
        return block;
      } catch (const UnreadableError&) {
        continue;
      }
    }
    return std::nullopt;
  };
  for (auto block = search(); block && block->offset < end; block = search()) {
    if (block->offset != offset) loss();
    try {
      visit(*block);
    } catch (const DamageError&) {
      if (block->header.kind == BlockKind::kRecords) loss();
    }
    offset = block->End();
  }
}

FileEntry DescribeFile(const std::shared_ptr<const StoreFile>& file) {
  FileEntry entry;
  entry.kind = file->Header().kind;
  entry.timeline = file->Header().timeline;
  entry.key = file->Header().key;
  entry.first = file->Header().first;
  entry.size = file->Size();
  if (entry.kind != FileKind::kJournal) entry.last = entry.first;
  if (entry.kind == FileKind::kLedger) {
    const auto leave_out_gap = [&](const BlockPlace& block) {
      if (EndOfSector(block.End()) == file->Size() && file->PastGap(block.End()) == file->Size())
        entry.size = block.End();
    };
    ForEachSurvivingBlock(*file, file->Size(), leave_out_gap, [] {});
  }
  const FileScan scan = ScanFile(file, entry, ScanDepth::kHeaders);
  if (scan.frames.empty()) return entry;
  entry.last_time = scan.frames.back().info.time;
  if (entry.kind != FileKind::kBase && scan.frames.front().info.predecessor < entry.first) {
    entry.last = scan.frames.back().info.number;
    entry.predecessor = scan.frames.front().info.predecessor;
  }
  return entry;
}

}  // namespace shardkeep::detail
