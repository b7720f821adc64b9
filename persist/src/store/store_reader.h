// Opens a store for reading. It never writes, so it is safe beside a running server.
#pragma once

#include <map>

#include "store/route.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

// What a directory holds, and so what a start does. See the table in docs/operations.md.
//
//   absent, or only ignorable names              kNoWorld: a new world
//   a manifest with no snapshot, and no journal  kNoWorld: a first creation that did not finish
//   the same, but made by pull                   refuse: finish the pull
//   a manifest with a snapshot                   kWorld: load it
//   store files, but no readable manifest        refuse: salvage
//   other files only                             refuse: not a data directory
enum class DirectoryState : std::uint8_t { kNoWorld, kWorld };
DirectoryState ClassifyDirectory(FileSystem& files, const std::string& directory);

// The frames that lead from a route's base to its target. Throws DamageError if a scan lacks one.
std::vector<Frame> FramesAfterBase(const Route& route,
                                   const std::function<FileScan(const FileEntry&)>& scan_file);

// Throws DamageError, naming the file, if the route cannot be followed.
SnapshotView OpenRoute(FileSystem& files, const std::string& directory, const WorldId& world,
                       const Route& route);

std::optional<SnapshotNumber> SelectByNumberOrName(const Manifest& manifest,
                                                   std::string_view selector);

// The error for a selector that is not a time either.
std::string NoSuchRestorePoint(std::string_view place, const Manifest& manifest,
                               std::string_view selector);

// "To rescue what is left: ...".
std::string SalvageAdvice(const std::string& directory);

// The result of reading every byte of every file.
struct Survey {
  struct FileState {
    SnapshotNumber intact_through{};  // 0 if none of its snapshots is.
    std::string damage;
  };
  std::map<std::string, FileState> files;

  [[nodiscard]] IsUsable Usable() const;
  [[nodiscard]] std::optional<SnapshotNumber> NewestIntact(const Manifest& manifest) const;
};

class StoreReader {
 public:
  // `path` is a data directory, a backup, or a single base file.
  StoreReader(FileSystem& files, std::string path);

  // Reads `directory` as `manifest` describes it, whatever its own manifest says.
  StoreReader(FileSystem& files, std::string directory, Manifest manifest);

  // The manifest, with what the open journal holds beyond it.
  [[nodiscard]] const Manifest& Contents() const { return manifest_; }
  [[nodiscard]] const std::optional<std::string>& ManifestBytes() const { return manifest_bytes_; }
  [[nodiscard]] const std::string& Path() const { return path_; }

  // The scan of the journal that was open, if the server is running or did not stop cleanly.
  [[nodiscard]] const std::optional<FileScan>& OpenJournal() const { return open_journal_; }

  // `check` is then called before each file is scanned, and by a LedgerView of this store before
  // each chunk is read. It ends the work by throwing.
  void SetInterruption(std::function<void()> check) { interruption_ = std::move(check); }
  [[nodiscard]] const std::function<void()>& Interruption() const { return interruption_; }

  // Takes a number, a name or a time; or nothing, for the newest.
  [[nodiscard]] SnapshotNumber Select(std::string_view selector, WallTime now = WallNow());

  // After Select by a time: how far off the snapshot is, if that is worth saying.
  [[nodiscard]] const std::string& GapNote() const { return gap_note_; }

  // After Select, for a start. Throws if it went by a time, and the world ran on for minutes
  // between the snapshot and that time, so that going back would cost more play than was meant.
  void RefuseWideGap(SnapshotNumber selected);

  // Opens all the files of a snapshot, starting over if a running server has just pruned one.
  SnapshotView Open(SnapshotNumber number, const IsUsable& is_usable = nullptr);

  // As Open, but verifies the snapshot first, and goes round a damaged file if there is a way.
  SnapshotView OpenVerified(SnapshotNumber number);

  // Every snapshot that has a route, oldest first. Without quicksaves, it still has those that end
  // a file or are restore points, and it costs nothing for the others.
  enum class Quicksaves : bool { kLeftOut, kListed };
  [[nodiscard]] std::vector<SnapshotInfo> ListSnapshots(
      Quicksaves quicksaves = Quicksaves::kLeftOut);

  [[nodiscard]] FileScan Scan(const FileEntry& entry, ScanDepth depth) const;
  [[nodiscard]] Survey SurveyFiles();

  // Reads the manifest again, and returns whether it has changed.
  bool Refresh();

 private:
  [[nodiscard]] std::vector<SnapshotInfo> SnapshotsIn(const FileEntry& entry,
                                                      Quicksaves quicksaves) const;
  void ForEachSnapshot(Quicksaves quicksaves,
                       const std::function<void(const FileEntry&, const SnapshotInfo&)>& visit);
  bool ReadManifestIfChanged();
  void ScanOpenJournal();
  [[nodiscard]] SnapshotNumber SelectByTime(WallTime time);

  FileSystem& files_;
  std::string path_;
  std::shared_ptr<const StoreFile> single_file_;
  bool fixed_manifest_ = false;
  std::optional<std::string> manifest_bytes_;  // As last read.
  Manifest manifest_;
  std::optional<FileScan> open_journal_;
  std::string gap_note_;
  std::optional<WallTime> wanted_time_;
  std::function<void()> interruption_ = [] {};
};

// The frames that lead from `start` to the newest snapshot. Nothing if the store has no such run.
std::optional<std::vector<Frame>> FramesAfter(const SnapshotInfo& start, const StoreReader& store);

}  // namespace shardkeep::detail
