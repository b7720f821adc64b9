// The fixed parts of a store's files. See docs/format.md.
#pragma once

#include "store/manifest.h"

namespace shardkeep::detail {

inline constexpr std::size_t kFileHeaderBytes = 56;
inline constexpr std::uint32_t kBlockMagic = 0x4B4C4253;  // "SBLK"

// From format 2 on, a journal may end in room for the frames to come, which is no part of its size.
// No frame ends in this byte. It is not 0, since that is what lost writes and rot look like.
inline constexpr char kJournalFiller = '~';
inline constexpr std::uint64_t kMostJournalRoom = std::uint64_t{256} << 10U;

// What a power cut may spoil at once, if any of it is being written. From format 3 on, a *gap* may
// fill the rest of one, between the frames of a journal or the blocks of a ledger file. No block
// starts with that byte, and no frame ends in it. See sector_copy.h.
inline constexpr std::size_t kSectorBytes = 4096;
inline constexpr char kGapFiller = '-';

constexpr std::uint64_t StartOfSector(std::uint64_t offset) {
  return offset - offset % kSectorBytes;
}
constexpr std::uint64_t EndOfSector(std::uint64_t size) {
  return StartOfSector(size + kSectorBytes - 1);
}

struct FileHeader {
  FileKind kind = FileKind::kBase;
  WorldId world{};
  std::uint32_t timeline = 0;
  SnapshotNumber first{};
  FileKey key{};
  Format format = Format::kLatest;

  // Whether they are of one file. No manifest says which format a file has.
  friend bool operator==(const FileHeader& a, const FileHeader& b) {
    return a.kind == b.kind && a.world == b.world && a.timeline == b.timeline &&
           a.first == b.first && a.key == b.key;
  }
};

FileHeader HeaderOf(const WorldId& world, const FileEntry& entry);
std::string FormatFileHeader(const FileHeader& header);
FileHeader ParseFileHeader(ByteSpan bytes, const std::string& path);
bool LooksLikeStoreFile(ByteSpan first_bytes);

// Seeds the checksums of a file's block headers, which binds each block to its world and its file.
std::uint64_t BlockSeed(const FileHeader& header);

enum class BlockKind : std::uint8_t {
  kRecords = 1,
  kLayouts = 2,
  kTrailer = 3,
  kLedgerChunk = 4,
  kLedgerIndex = 5,  // Of the chunk that follows it. Only a ledger file has these.
};

// Stored as it lies in memory.
struct BlockHeader {
  std::uint32_t magic = kBlockMagic;
  BlockKind kind = BlockKind::kRecords;
  std::uint8_t compressed = 0;
  std::uint16_t reserved = 0;
  SnapshotNumber snapshot{};
  std::uint32_t stored_size = 0;
  std::uint32_t raw_size = 0;
  std::uint32_t count = 0;  // Of records or layouts.
  std::uint32_t first = 0;  // The first serial, or the first layout's number.
  std::uint32_t last = 0;   // The last serial.
  std::uint32_t index_size = 0;
  std::uint64_t payload_checksum = 0;
  std::uint64_t header_checksum = 0;

  // Of a trailer in a journal of format 3: the offset of the file's latest earlier trailer that is
  // not a quicksave's, or 0 if there is none. So a list need not read the frames that it leaves
  // out.
  [[nodiscard]] std::uint64_t EarlierTrailer() const { return std::uint64_t{last} << 32U | first; }
  void SetEarlierTrailer(std::uint64_t offset) {
    first = static_cast<std::uint32_t>(offset);
    last = static_cast<std::uint32_t>(offset >> 32U);
  }

  [[nodiscard]] std::uint64_t ExpectedChecksum(std::uint64_t seed, std::uint64_t offset) const;
};
static_assert(sizeof(BlockHeader) == 56 && std::has_unique_object_representations_v<BlockHeader>);

// Where a snapshot stands in its world's ledger.
struct LedgerPosition {
  std::uint64_t newest = 0;  // The ID of its timeline's latest entry; 0 if there is none.
  std::uint64_t next = 1;    // No timeline has an entry with this ID, or a higher one.

  // The first and the last of each of the latest runs of IDs that belong to other timelines. The
  // chain of chunks says the same, but a reader needs these where that is broken.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> skipped{};

  // Leaves the IDs below `id` to other timelines, if they have not been given out on this one.
  void SkipTo(std::uint64_t id);

  // `id`, or else the highest below it that has not been skipped.
  [[nodiscard]] std::uint64_t OwnAtOrBelow(std::uint64_t id) const;
};

// The payload of a trailer, which ends a frame and so completes a snapshot.
struct SnapshotInfo {
  SnapshotNumber number{};
  SnapshotNumber predecessor{};  // 0 for a world's first.
  std::uint64_t token = 0;       // Random, so that a frame applies to one predecessor only.
  std::uint64_t predecessor_token = 0;
  std::uint32_t timeline = 0;
  WallTime time;
  WorldTime world_time;
  std::uint32_t generation = 0;  // No ID in the world has a higher one.
  std::array<std::uint64_t, kEntityKinds> alive{};
  std::uint64_t records = 0;  // In this frame.
  std::uint64_t deletions = 0;

  Format format = Format::kLatest;  // Of its file. Format 1 has none of what follows.
  LedgerPosition ledger;
  std::vector<std::pair<std::string, std::int64_t>> totals;  // Of each conserved quantity.

  // Whether it was taken only to confirm transactions. There may be thousands of those a second, so
  // lists leave them out. The token says so: see NewToken.
  [[nodiscard]] bool IsQuicksave() const;
};

// Random, but for whether it marks a quicksave. `random` must be new for each call.
std::uint64_t NewToken(std::uint64_t random, bool is_quicksave);

// Random, but for whether it marks a backup's base. That has its world's ID, so nothing else would
// tell it from what a crash leaves behind.
FileKey NewFileKey(bool is_of_backup);
bool IsKeyOfBackup(FileKey key);

void PutSnapshotInfo(Encoder& out, const SnapshotInfo& info);
SnapshotInfo GetSnapshotInfo(ByteSpan bytes, SnapshotNumber number, Format format);

// Every buffer that a store's Record points into has this many loadable bytes after it.
inline constexpr std::size_t kRecordSlack = 8;

// In the place of a generation, it marks a patch: see record/patch.h. The object keeps its ID.
inline constexpr std::uint32_t kPatchGeneration = 0xFFFFFFFF;

// One object's bytes. Outside a base it may be a patch, or a deletion: generation 0 with no bytes.
struct Record {
  ObjectId id;
  ByteSpan bytes;

  [[nodiscard]] bool IsDeletion() const { return id.generation == 0; }
  [[nodiscard]] bool IsPatch() const { return id.generation == kPatchGeneration; }

  // Only for one that a store has given out, and which so has its slack.
  [[nodiscard]] Decoder Start() const { return Decoder(bytes, kRecordSlack); }
};

}  // namespace shardkeep::detail
