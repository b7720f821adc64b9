// Finds the frames of a file, and tells a torn tail from damage.
#pragma once

#include "store/store_file.h"

namespace shardkeep::detail {

// One snapshot's blocks in one file.
struct Frame {
  std::shared_ptr<const StoreFile> file;
  SnapshotInfo info;
  std::vector<BlockPlace> layouts;
  std::vector<BlockPlace> records;  // In order of serial.
  std::vector<BlockPlace> ledger;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

struct FileScan {
  std::shared_ptr<const StoreFile> file;  // Null if it is missing or its header is damaged.
  std::vector<Frame> frames;              // Those before any damage or torn tail.
  std::string damage;                     // Empty if there is none.
  bool missing = false;  // Also if another file has its name. A newer manifest may explain either.

  [[nodiscard]] std::uint64_t End() const {
    return frames.empty() ? kFileHeaderBytes : frames.back().end;
  }
};

enum class ScanDepth : std::uint8_t {
  kFileHeader,  // And the size. It gives no frames.
  kHeaders,     // Those of the blocks too.
  kPayloads,
  kDisk,  // The payloads, as the disk has them and not as the system remembers them.
};

// Scans the file that `entry` describes. A ledger file has no frames. A fault is a torn tail, and
// so no damage, only if:
//   - the journal is open, and the fault lies beyond what the manifest knows to be durable; and
//   - no block of a later snapshot follows, since a frame is begun only once the last is synced.
FileScan ScanFile(FileSystem& files, const std::string& directory, const WorldId& world,
                  const FileEntry& entry, ScanDepth depth);

// As ScanFile, on a file that is open already.
FileScan ScanFile(std::shared_ptr<const StoreFile> file, const FileEntry& entry, ScanDepth depth);

// The last snapshot of a journal, and each that is not a quicksave, newest first. It reads nothing
// else. Nothing if the journal's trailers are not linked, or one cannot be read: then scan it.
std::optional<std::vector<SnapshotInfo>> ReadLinkedTrailers(const StoreFile& file,
                                                            const FileEntry& entry);

// Throws DamageError unless `file` is the one that `now` describes, and is intact from where
// `before` ended. With an empty `before`, that is the whole of it.
void VerifyGrowth(const std::shared_ptr<const StoreFile>& file, const WorldId& world,
                  const FileEntry& before, const FileEntry& now);

// Calls `visit` with each block before `end` whose header survives, and `loss` where bytes had to
// be passed over, or where `visit` threw DamageError for a block of records.
void ForEachSurvivingBlock(const StoreFile& file, std::uint64_t end,
                           const std::function<void(const BlockPlace&)>& visit,
                           const std::function<void()>& loss);

// An entry for a file that no manifest describes, from the frames that can be found in it.
FileEntry DescribeFile(const std::shared_ptr<const StoreFile>& file);

// Throws DamageError unless a whole trailer ends there.
void RequireTrailerAt(const StoreFile& file, std::uint64_t end);

}  // namespace shardkeep::detail
