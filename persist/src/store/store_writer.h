#pragma once

#include <random>

#include "store/frame_writer.h"
#include "store/new_file.h"
#include "store/store_reader.h"

namespace shardkeep::detail {

// A change to the named restore points, made together with a snapshot.
struct PointChange {
  std::string name;        // A removal may give a snapshot's number instead.
  std::uint32_t keep = 0;  // As in SnapshotRequest.
  bool remove = false;
  SnapshotNumber instead_of{};  // That snapshot gives up the name first.
};

// Where a writer takes up a store, worked out without writing to it.
struct StoreStart {
  Manifest manifest;                           // As recovery will publish it.
  std::optional<std::string> stored_manifest;  // The file, as the load found it.
  SnapshotInfo previous;  // What the next snapshot follows; number 0 in a new world.
  std::size_t layouts_stored = 0;
  bool new_timeline = false;

  // Whether the next snapshot must be a full one, since there is nothing sound to add changes to.
  bool needs_base = false;
  std::vector<std::string> notes;

  // Of a journal that was not sealed.
  std::optional<FileEntry> journal;
  std::uint64_t last_sectors_offset = 0;
  std::string last_sectors;  // Up to the end of its last frame, from where that frame's first is.
  std::string torn_tail;
  bool journal_is_writable = true;

  static StoreStart NewWorld();

  // To go on from a snapshot of `reader`'s, which has that many layouts. With `go_back`, that
  // starts a new timeline.
  static StoreStart After(FileSystem& files, const StoreReader& reader, const SnapshotInfo& loaded,
                          std::size_t layouts, bool go_back);

  // Keeps a snapshot as a slot named `prefix` and its number. Returns that name.
  std::string Pin(std::string_view prefix, SnapshotNumber number, WallTime time);
};

// Appends snapshots to a locked store. The snapshot thread's alone. After any exception, call
// Abandon; the next Begin then goes on in a new file.
class StoreWriter {
 public:
  // `catalog` was made from `start.manifest`.
  StoreWriter(Catalog& catalog, LayoutTable& layouts, StoreStart start);

  [[nodiscard]] bool NeedsFull() const { return start_.needs_base; }
  void RequireFull() { start_.needs_base = true; }  // It holds until a base has been written.

  [[nodiscard]] SnapshotNumber Last() const { return start_.previous.number; }
  [[nodiscard]] const SnapshotInfo& LastInfo() const { return start_.previous; }

  // Whether the manifest may be published, and what the newest snapshot does not need removed.
  [[nodiscard]] bool AllowsMaintenance() const { return recovered_ && !NeedsFull(); }

  // Where another writer can go on with this world in an empty directory.
  [[nodiscard]] StoreStart StartElsewhere() const;

  // How often snapshots come: by a schedule, or as fast as the disk takes them.
  enum class Pace : bool { kSnapshots, kQuicksaves };

  // Starts the next snapshot. The first call also carries out recovery.
  FrameWriter& Begin(bool full, const Retention& retention, Pace pace = Pace::kSnapshots);

  // After Begin. Lists those erasures, as being of this snapshot; or, for one that is listed and
  // out of the files, notes whether it is done everywhere.
  void ListErasures(const std::vector<Erasure>& erasures);

  // On return the snapshot is durable. Takes the times, generation and counts from `info`, fills in
  // the rest, and returns the bytes written. Throws DamageError, and then needs a full snapshot, if
  // a file that this one stands on is no longer in its place.
  std::uint64_t Complete(SnapshotInfo& info, const std::vector<PointChange>& points,
                         bool is_quicksave = false);

  void Abandon();

  // Between snapshots. The next one starts a new journal, and so needs none of this one's bytes
  // once the last snapshot has a base.
  void LeaveJournal();

  // Carries out the removals among `points` with no snapshot, to make room on a full disk. Throws
  // if the newest snapshot is not whole, since one of them may then be all that the disk has.
  void RemovePoints(const std::vector<PointChange>& points);

  // Seals the journal, so that damage to its end can never pass for a torn write. The next
  // snapshot, if there is one, starts another.
  void Close();

  // Does what a start would do, short of loading. Throws unless that finds the last snapshot.
  void RehearseStart();

 private:
  void Recover();
  SnapshotNumber TakeNumber();
  void StartJournal(SnapshotNumber first);
  bool MakeRoomIfWanted();
  void TrimJournal();
  void CheckTip(bool is_quicksave);
  void NoteHistory(std::chrono::milliseconds history);
  [[nodiscard]] bool JournalIsFull(const Retention& retention, Pace pace) const;

  Catalog& catalog_;
  LayoutTable& layouts_;
  StoreStart start_;  // Kept current: `previous` is always the last complete snapshot.
  bool recovered_ = false;
  std::uint32_t timeline_;
  SnapshotNumber next_number_;
  std::mt19937_64 tokens_;  // Asking the system for each would slow a quicksave.
  std::optional<NewFile> journal_;
  WallTime journal_started_;            // The time of its first snapshot.
  std::uint64_t frame_begin_ = 0;       // In that journal.
  std::uint64_t listed_trailer_ = 0;    // Its latest that is not a quicksave's.
  std::uint64_t last_frame_bytes_ = 0;  // Of any journal.
  std::chrono::steady_clock::time_point no_room_until_;
  std::chrono::steady_clock::time_point tip_check_due_;
  std::optional<std::chrono::milliseconds> history_;
  std::optional<NewFile> base_;
  std::optional<FrameWriter> frame_;
};

// How many bytes of journal a start may have to replay on top of `base`.
std::uint64_t JournalAllowance(const FileEntry& base, const Retention& retention);

}  // namespace shardkeep::detail
