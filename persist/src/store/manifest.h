// The manifest: which files make up a store. Replacing it is the one way a store changes shape.
#pragma once

#include <shardkeep/persist/detail/wire.h>
#include <shardkeep/persist/snapshot.h>

#include <array>
#include <functional>
#include <optional>
#include <span>

#include "base/envelope.h"

namespace shardkeep::detail {

inline constexpr std::string_view kManifestName = "manifest";
inline constexpr std::string_view kNewManifestName = "manifest.tmp";
inline constexpr std::string_view kLockName = "lock";
inline constexpr std::string_view kSocketName = "admin.sock";
inline constexpr std::string_view kReserveName = "reserve";
inline constexpr std::string_view kRetentionName = "retention";
inline constexpr std::string_view kLastStartName = "last-start";
inline constexpr std::string_view kUnfinishedName = "unfinished";
inline constexpr std::string_view kTornSuffix = ".torn";

// A journal holds no more frames than this. That bounds the work of scanning one, and the numbers
// that a lost one can have used.
inline constexpr std::uint64_t kMaxJournalFrames = 3600;

constexpr SnapshotNumber operator+(SnapshotNumber number, std::uint64_t count) {
  return SnapshotNumber{ToNumber(number) + count};
}

using WorldId = std::array<std::uint64_t, 2>;
WorldId NewWorldId();
std::string ToString(const WorldId& world);

// Random, and never 0. Names one run of one server that may write a replica.
enum class WriterId : std::uint64_t {};

enum class FileKind : std::uint8_t { kBase = 0, kJournal = 1, kLedger = 2, kDelta = 3 };
inline constexpr std::array kFileKinds = {FileKind::kBase, FileKind::kJournal, FileKind::kLedger,
                                          FileKind::kDelta};

// Identifies one file for ever, whatever its name. Names can repeat: two servers may each make a
// base of one snapshot. It is random, and is the nonce in the file's header, so no other file can
// pass for it.
enum class FileKey : std::uint64_t {};

struct FileEntry {
  FileKind kind = FileKind::kBase;
  std::uint32_t timeline = 0;
  FileKey key{};

  // It holds the snapshots from `first` to `last`, or for a ledger file, their entries. `last` is 0
  // while a journal has none.
  SnapshotNumber first{};
  SnapshotNumber last{};
  SnapshotNumber predecessor{};  // The snapshot that a journal or a delta applies to.
  WallTime last_time;

  // This many bytes are durable. An open journal may hold more frames after them.
  std::uint64_t size = 0;
  bool open = false;

  // If an erasure has rewritten it: that one's `through`. It is in the file's name, so that the new
  // file can lie beside the old until a manifest has swapped them.
  SnapshotNumber revision{};

  void EndWith(SnapshotNumber number, WallTime time, std::uint64_t end) {
    last = number;
    last_time = time;
    size = end;
  }

  [[nodiscard]] std::string Name() const;
  [[nodiscard]] bool Holds(SnapshotNumber number) const {
    return first <= number && number <= last;
  }
};

// The kind and first snapshot of the file `name`, if that is how a store names its files.
std::optional<std::pair<FileKind, SnapshotNumber>> ParseFileName(std::string_view name);
SnapshotNumber RevisionInName(std::string_view name);

// A takeover that cannot see the replica moves `next_number` on by about this much.
inline constexpr std::uint64_t kBlindTakeoverLeap = 1'000'000'000;

// Some objects whose text and secrets are to be in no file: see eraser.h.
struct Erasure {
  friend bool operator==(const Erasure&, const Erasure&) = default;

  std::uint64_t token = 0;  // Random.
  std::vector<ObjectId> objects{};
  std::vector<std::string> kept{};  // What stays: fields as "Class.field", and classes.

  // The snapshot of a base that has nothing of theirs to take out. Until the work has begun, it is
  // the earliest that may do.
  SnapshotNumber through{};
  bool is_done_everywhere = false;  // In the replica and the exchange too.
};

// The objects of them all, and what any of them keeps.
Erasure AllOf(std::span<const Erasure> erasures);

struct Erasures {
  [[nodiscard]] bool IsOutOfFiles(const Erasure& erasure) const { return erasure.through <= ended; }

  // Whether it may have what the erasures that have begun take out, or patches to that.
  [[nodiscard]] bool MayConcern(const FileEntry& file) const {
    return file.first <= begun || (file.kind == FileKind::kDelta && file.predecessor < begun);
  }

  // For a copy of the store whose base is of that snapshot, or later: all as one, yet to be done.
  [[nodiscard]] Erasures ForCopyAt(SnapshotNumber base) const;

  std::vector<Erasure> list;  // One stays as long as the store has anything from before it.
  SnapshotNumber begun{};     // The highest `through` that any has had,
  SnapshotNumber ended{};     // and the highest of those whose files have all been rewritten.
};

// Where a start has gone back: the snapshot `first` follows `from`, and not those between them.
struct Fork {
  SnapshotNumber from{};
  SnapshotNumber first{};
};

struct Manifest {
  Format format = Format::kLatest;
  WorldId world{};
  std::uint32_t timeline = 1;
  SnapshotNumber tip{};  // 0 until the world's first snapshot is complete.
  SnapshotNumber next_number{1};
  std::chrono::milliseconds history{};  // Retention's, so that tools can tell the restore points.
  WriterId pulled_from{};  // Set while the directory is a standby: only `pull` has written it.
  std::vector<FileEntry> files;
  std::vector<RestorePoint> points;  // Oldest first.

  LedgerRetention ledger_retention;
  SnapshotNumber archived{};  // Read it through Archived().
  Erasures erasures;
  std::vector<Fork> forks;  // Oldest first. Formats 1 and 2 did not list theirs.

  // The ledger's entries up to this snapshot are in ledger files, or have been pruned. Those of
  // later ones are only in the frames of bases and journals, so those files must stay.
  [[nodiscard]] SnapshotNumber Archived() const;

  [[nodiscard]] const FileEntry* Find(std::string_view name) const;
  [[nodiscard]] bool Lists(FileKey key) const;
  [[nodiscard]] FileEntry* OpenJournal();
  [[nodiscard]] WallTime TipTime() const;
};

std::string FormatManifest(const Manifest& manifest);
Manifest ParseManifest(ByteSpan bytes, std::string_view path);

// Throws Error unless a restore point can have this name.
void CheckRestorePointName(std::string_view name);

}  // namespace shardkeep::detail
