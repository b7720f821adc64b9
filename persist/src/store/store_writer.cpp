// How a snapshot becomes durable.
//
// An ordinary one is a frame appended to the open journal, and then one sync. The manifest is not
// written: it lists the journal as open, and a reader takes every whole frame in it. A full one is
// a new base, which is synced, has its name synced, and only then is listed. A new journal goes the
// same way while it is still empty. What must stay true:
//
//   - A frame is begun only when the one before it is synced. So only the last can be torn.
//   - Frames go only into a journal that a durable manifest lists.
//   - Room is synced before a frame goes into it. So a frame that is far from the end of the file,
//     less its room, was synced.
//   - A sector with synced bytes is written only while those have a copy: see sector_copy.h.
//   - After any failure, the file is given up, since a second sync would prove nothing.
//   - No snapshot number is used twice, even by an attempt that failed.
//   - No snapshot is reported until the files that it stands on have been seen in their places.
#include "store/store_writer.h"

#include <algorithm>

#include "base/envelope.h"
#include "base/invariant.h"
#include "base/time_text.h"
#include "base/whole_file.h"
#include "store/retention_plan.h"
#include "store/sector_copy.h"

namespace shardkeep::detail {
namespace {

// A journal that never got a frame is dropped, so failures and restarts leave no pile of them.
void SealJournal(Manifest& manifest) {
  std::erase_if(manifest.files,
                [](const FileEntry& file) { return file.open && file.last < file.first; });
  if (FileEntry* journal = manifest.OpenJournal()) journal->open = false;
}

// Returns the points that it dropped.
std::vector<RestorePoint> ApplyPointChange(Manifest& manifest, const PointChange& change,
                                           SnapshotNumber number, WallTime time) {
  std::vector<RestorePoint>& points = manifest.points;
  const auto kind = change.keep == 0 ? RestorePoint::Kind::kSlot : RestorePoint::Kind::kSeries;
  const auto replaces = [&](const RestorePoint& point) {
    if (!change.remove) return point.name == change.name && point.kind == kind;
    return point.name == change.name || Concat(point.number) == change.name;
  };
  std::erase_if(points, [&](const RestorePoint& point) {
    return point.number == change.instead_of && replaces(point);
  });
  if (!change.remove) points.push_back({kind, change.name, number, time});
  const std::int64_t kept = change.remove ? 0 : std::max<std::int64_t>(change.keep, 1);
  std::int64_t excess = std::count_if(points.begin(), points.end(), replaces) - kept;
  std::vector<RestorePoint> dropped;
  std::erase_if(points, [&](const RestorePoint& point) {
    if (!replaces(point) || excess-- <= 0) return false;
    dropped.push_back(point);
    return true;
  });
  return dropped;
}

bool HasAnyBlock(FileSystem& files, const std::string& path) {
  try {
    return StoreFile(files, path).SearchForBlock(kFileHeaderBytes).has_value();
  } catch (const UnreadableError&) {
    throw;
  } catch (const DamageError&) {
    return false;  // It never got a header.
  }
}

// Frames are written only to a journal that a durable manifest lists. One that holds a frame and is
// beyond this manifest means that the manifest is a stale copy, and a start would drop that play.
void RefuseStaleManifest(FileSystem& files, const StoreReader& reader) {
  for (const std::string& name : files.List(reader.Path())) {
    const auto parsed = ParseFileName(name);
    if (!parsed || parsed->first != FileKind::kJournal || parsed->second <= reader.Contents().tip)
      continue;
    const std::string path = PathIn(reader.Path(), name);
    const bool beyond = reader.Contents().Find(name) == nullptr &&
                        parsed->second + 1 >= reader.Contents().next_number;
    if (!beyond || IsForeign(files, reader.Path(), name, reader.Contents().world) ||
        !HasAnyBlock(files, path))
      continue;
    throw Error(Concat(path,
                       " is newer than the manifest, as if the directory was copied while in use\n"
                       "  Nothing was changed. To keep its snapshots: savedump salvage ",
                       ShellWord(reader.Path()),
                       " NEW_DIRECTORY\n  To give them up, move that file away."));
  }
}

// A base or a delta that a kill interrupted may be what fills the disk, so it goes before anything
// is written. It has no trailer, so no manifest can ever have listed it.
void RemoveUnfinishedBases(Catalog& catalog) {
  FileSystem& files = catalog.Files();
  const Manifest manifest = catalog.Copy();
  for (const std::string& name : files.List(catalog.Directory())) {
    const auto parsed = ParseFileName(name);
    if (!parsed || manifest.Find(name) != nullptr) continue;
    if (parsed->first != FileKind::kBase && parsed->first != FileKind::kDelta) continue;
    const std::string path = PathIn(catalog.Directory(), name);
    try {
      if (DescribeFile(std::make_shared<const StoreFile>(files, path)).last_time == WallTime())
        catalog.Remove(name);
    } catch (const Error&) {
      continue;  // Pruning will get to it.
    }
  }
}

// No file is rewritten: the manifest and the files that follow have the new format.
void MoveToLatestFormat(StoreStart& start) {
  const auto old = static_cast<std::uint32_t>(start.manifest.format);
  const std::string name = Concat(kBeforeFormat, old + 1);
  const std::string_view release = start.manifest.format == Format::k1 ? "1.0" : "1.1";
  start.manifest.archived = start.manifest.Archived();
  start.manifest.format = Format::kLatest;
  ApplyPointChange(start.manifest, {name}, start.previous.number, start.previous.time);
  start.notes.push_back(
      Concat("this world is saved in format ", static_cast<std::uint32_t>(Format::kLatest),
             " from now on, which release ", release, " cannot read; what ", release,
             " left is kept as the restore point ", name,
             ". For a copy that 1.1 can serve: admin backup NEW_DIRECTORY --at ", name));
}

// A standby that takes over blindly leaps past the snapshots that its primary may have made, and
// the IDs of its entries must leap too.
void SkipEntriesOfOthers(StoreStart& start) {
  const std::uint64_t leap = ToNumber(start.manifest.next_number) - ToNumber(start.manifest.tip);
  if (leap >= kBlindTakeoverLeap / 4)
    start.previous.ledger.SkipTo(start.previous.ledger.next + kBlindTakeoverLeap);
}

// The disk may lack what a reader has seen. That may have come from a sector's copy, or from the
// system's cache, where it is marked clean even if its sync failed. Only the sectors that differ
// are written, since the others may hold a confirmed frame, and have no copy.
void RestoreSectors(File& file, std::uint64_t offset, std::string_view bytes) {
  file.DropCache();
  bool has_written = false;
  for (std::size_t at = 0; at < bytes.size(); at += kSectorBytes) {
    std::string sector(bytes.substr(at, kSectorBytes));
    const std::optional<std::string> found = BytesIfReadable(file, offset + at, kSectorBytes);
    if (found && found->starts_with(sector)) continue;
    // To write part of a sector, the system would have to read the rest.
    if (!found) sector.resize(kSectorBytes, kJournalFiller);
    file.Write(offset + at, AsBytes(sector));
    has_written = true;
  }
  if (has_written) file.Sync();
}

bool IsWritable(FileSystem& files, const std::string& path) {
  try {
    files.Open(path, FileSystem::Mode::kUpdate);
    return true;
  } catch (const IoError& error) {
    if (!IsLackOfPermission(error)) throw;
    return false;
  }
}

}  // namespace

std::uint64_t JournalAllowance(const FileEntry& base, const Retention& retention) {
  constexpr std::uint64_t kSmallestBase =
      16'384;  // Or a tiny world would compact at every snapshot.
  return static_cast<std::uint64_t>(static_cast<double>(std::max(base.size, kSmallestBase)) *
                                    retention.journal_multiple);
}

StoreStart StoreStart::NewWorld() {
  StoreStart start;
  start.manifest.world = NewWorldId();
  start.needs_base = true;
  return start;
}

StoreStart StoreStart::After(FileSystem& files, const StoreReader& reader,
                             const SnapshotInfo& loaded, std::size_t layouts, bool go_back) {
  RefuseStaleManifest(files, reader);
  StoreStart start;
  start.manifest = reader.Contents();
  start.manifest.pulled_from = {};
  start.stored_manifest = reader.ManifestBytes();
  start.previous = loaded;
  start.layouts_stored = layouts;
  start.new_timeline = go_back;
  start.needs_base = go_back;
  if (start.manifest.format != Format::kLatest) MoveToLatestFormat(start);
  SkipEntriesOfOthers(start);
  const std::optional<FileScan>& scan = reader.OpenJournal();
  if (!scan) return start;

  FileEntry& journal = *start.manifest.OpenJournal();
  if (!scan->damage.empty()) {  // Kept whole, for salvage.
    journal.open = false;
    journal.last = std::max(journal.last, journal.first);
    journal.size = std::max(journal.size, scan->file != nullptr ? scan->file->Size() : 0);
    return start;
  }
  start.journal = journal;
  start.last_sectors_offset = scan->frames.empty() ? 0 : StartOfSector(scan->frames.back().begin);
  start.last_sectors = scan->file->ReadRange(start.last_sectors_offset, scan->End());
  start.torn_tail = scan->file->ReadRange(scan->End(), scan->file->Size());
  start.notes.emplace_back("the server did not stop cleanly last time");
  if (!start.torn_tail.empty()) {
    start.notes.push_back(Concat(scan->file->Path(), " ends in ", start.torn_tail.size(),
                                 " bytes of an unfinished snapshot; they are set aside in ",
                                 journal.Name(), ".torn"));
  }
  if (!IsWritable(files, scan->file->Path())) {
    start.journal_is_writable = false;
    start.needs_base = true;
    start.notes.push_back(scan->file->Path() +
                          " cannot be written, so the world will be saved in full");
  }
  SealJournal(start.manifest);
  return start;
}

std::string StoreStart::Pin(std::string_view prefix, SnapshotNumber number, WallTime time) {
  std::string name = Concat(prefix, number);
  ApplyPointChange(manifest, {name}, number, time);
  return name;
}

StoreWriter::StoreWriter(Catalog& catalog, LayoutTable& layouts, StoreStart start)
    : catalog_(catalog),
      layouts_(layouts),
      start_(std::move(start)),
      timeline_(start_.manifest.timeline + (start_.new_timeline ? 1 : 0)),
      next_number_(start_.manifest.next_number),
      tokens_(RandomToken()) {}

StoreStart StoreWriter::StartElsewhere() const {
  StoreStart start;
  start.manifest.world = start_.manifest.world;
  start.manifest.timeline = timeline_;
  start.manifest.next_number = next_number_;
  start.manifest.ledger_retention = catalog_.Copy().ledger_retention;
  start.manifest.erasures = catalog_.Copy().erasures.ForCopyAt(next_number_);
  start.previous = start_.previous;
  start.needs_base = true;
  return start;
}

void StoreWriter::Recover() {
  if (start_.manifest.tip == SnapshotNumber{}) return BeginStore(catalog_);
  // A load takes long enough for somebody to change the files meanwhile.
  catalog_.RefuseOtherManifest();
  RemoveUnfinishedBases(catalog_);
  if (!start_.journal) return;
  FileSystem& files = catalog_.Files();
  try {
    CheckInPlace(files, catalog_.Directory(), start_.manifest.world, *start_.journal);
  } catch (const DamageError&) {
    start_.journal.reset();
    start_.needs_base = true;
    throw;
  }
  const std::string path = PathIn(catalog_.Directory(), start_.journal->Name());
  const std::unique_ptr<File> journal = files.Open(
      path, start_.journal_is_writable ? FileSystem::Mode::kUpdate : FileSystem::Mode::kRead);
  // The tail also stays where it is, beyond the end that the manifest will give.
  if (!start_.torn_tail.empty()) {
    IfPossible([&] {
      files.Open(Concat(path, kTornSuffix), FileSystem::Mode::kCreate)
          ->Write(0, AsBytes(start_.torn_tail));
    });
  }
  start_.journal->size = 0;  // If this fails, the next try may find the last frame gone.
  journal->Sync();
  if (start_.journal_is_writable)
    RestoreSectors(*journal, start_.last_sectors_offset, start_.last_sectors);
  start_.last_sectors = std::string();
  start_.torn_tail = std::string();
}

// A quarter of the allowance, so that compaction always has sealed files to work on in time.
bool StoreWriter::JournalIsFull(const Retention& retention, Pace pace) const {
  // Quicksaves would fill a small world's quarter many times a second.
  constexpr std::chrono::seconds kLeastAgeWithQuicksaves{10};
  constexpr std::uint64_t kSmallJournal = std::uint64_t{4} << 20U;
  const FileEntry& entry = journal_->entry;
  if (next_number_ >= entry.first + kMaxJournalFrames) return true;
  if (pace == Pace::kQuicksaves && entry.size < kSmallJournal &&
      std::chrono::abs(start_.previous.time - journal_started_) < kLeastAgeWithQuicksaves)
    return false;
  const std::optional<Route> route = catalog_.RouteTo(start_.previous.number);
  return !route || entry.size >= JournalAllowance(route->base, retention) / 4;
}

void StoreWriter::StartJournal(SnapshotNumber first) {
  NewFile& journal = journal_.emplace(catalog_, FileKind::kJournal, timeline_, first);
  listed_trailer_ = 0;
  journal.entry.predecessor = start_.previous.number;
  journal.entry.size = kFileHeaderBytes;
  journal.entry.open = true;
  journal.file->Write(0, AsBytes(FormatFileHeader(journal.header)));
  if (!MakeRoomIfWanted()) journal.file->SecureEnd();
  journal.MakeDurable();
  journal.Publish(SealJournal);
}

// Room is written twice, which pays only for small frames. Without it, each would be followed by a
// gap. It grows with the journal, so a world that has few snapshots has little.
bool StoreWriter::MakeRoomIfWanted() {
  constexpr std::uint64_t kLargestSmallFrame = std::uint64_t{16} << 10U;
  constexpr std::uint64_t kLeastRoom = 2 * kSectorBytes;
  GuardedFile& file = *journal_->file;
  const std::uint64_t needed = 2 * last_frame_bytes_;  // Outgrowing the room costs a sync.
  if (last_frame_bytes_ > kLargestSmallFrame || file.Room() > needed) return false;
  const auto now = std::chrono::steady_clock::now();
  if (now < no_room_until_) return false;
  const std::uint64_t more = std::max(2 * file.Size(), needed) + kLeastRoom;
  if (file.MakeRoom(std::min(file.Room() + kSectorBytes + more, kMostJournalRoom))) return true;
  no_room_until_ = now + std::chrono::minutes(1);  // A frame alone may still fit.
  return false;
}

void StoreWriter::TrimJournal() {
  catalog_.RefuseOtherManifest();  // Nothing is touched in a directory that is no longer ours.
  journal_->file->Truncate(journal_->entry.size);
}

void StoreWriter::LeaveJournal() {
  try {
    if (journal_) TrimJournal();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // Room does no harm, and if the file has been cut, the next check of the tip finds that.
  }
  journal_.reset();
}

void StoreWriter::NoteHistory(std::chrono::milliseconds history) {
  if (history == history_) return;
  const std::chrono::milliseconds before = history_.value_or(start_.manifest.history);
  if (history < before) {
    catalog_.Tell(Concat("the history has been shortened from ", FormatDuration(before), " to ",
                         FormatDuration(history), ", so older snapshots will be dropped"));
  }
  history_ = history;
  catalog_.Note([history](Manifest& manifest) { manifest.history = history; });
}

// It costs a few system calls for each file, which is too much for every quicksave.
void StoreWriter::CheckTip(bool is_quicksave) {
  const auto now = std::chrono::steady_clock::now();
  if (is_quicksave && now < tip_check_due_) return;
  try {
    catalog_.CheckTip();
  } catch (const DamageError&) {
    start_.needs_base = true;
    throw;
  }
  tip_check_due_ = now + std::chrono::milliseconds(50);
}

SnapshotNumber StoreWriter::TakeNumber() {
  const SnapshotNumber number = std::exchange(next_number_, next_number_ + 1);
  catalog_.Note([next = next_number_](Manifest& manifest) { manifest.next_number = next; });
  return number;
}

FrameWriter& StoreWriter::Begin(bool full, const Retention& retention, Pace pace) {
  SHARDKEEP_CHECK(!frame_, "a snapshot is completed or abandoned before the next is begun");
  SHARDKEEP_CHECK(full || !NeedsFull(), "changes are added only to a sound snapshot");
  if (!recovered_) Recover();
  recovered_ = true;
  // A journal's numbers have no gaps, so it ends where a full snapshot takes one.
  if (full || (journal_ && JournalIsFull(retention, pace))) LeaveJournal();
  const SnapshotNumber number = TakeNumber();
  NoteHistory(retention.history);
  if (full) {
    NewFile& base = base_.emplace(catalog_, FileKind::kBase, timeline_, number);
    return frame_.emplace(*base.file, base.header, 0, number, layouts_, 0);
  }
  if (!journal_) {
    StartJournal(number);
  } else if (MakeRoomIfWanted()) {
    journal_->file->Sync();
  }
  frame_begin_ = journal_->file->Size();
  SHARDKEEP_CHECK(number == std::max(journal_->entry.first, journal_->entry.last + 1),
                  "a journal's snapshot numbers have no gaps");
  return frame_.emplace(*journal_->file, journal_->header, frame_begin_, number, layouts_,
                        start_.layouts_stored);
}

void StoreWriter::ListErasures(const std::vector<Erasure>& erasures) {
  if (erasures.empty()) return;
  SHARDKEEP_CHECK(frame_, "an erasure is listed before its snapshot is complete");
  catalog_.Publish([&](Manifest& manifest) {
    std::vector<Erasure>& list = manifest.erasures.list;
    for (Erasure erasure : erasures) {
      const auto listed = std::ranges::find(list, erasure.token, &Erasure::token);
      erasure.through = SnapshotNumber{ToNumber(next_number_) - 1};
      if (listed == list.end()) {
        if (!erasure.is_done_everywhere) list.push_back(std::move(erasure));
      } else if (manifest.erasures.IsOutOfFiles(*listed)) {
        listed->is_done_everywhere = erasure.is_done_everywhere;
      }
    }
  });
}

std::uint64_t StoreWriter::Complete(SnapshotInfo& info, const std::vector<PointChange>& points,
                                    bool is_quicksave) {
  info.predecessor = start_.previous.number;
  info.predecessor_token = start_.previous.token;
  info.token = NewToken(tokens_(), is_quicksave);
  info.timeline = timeline_;
  const std::uint64_t trailer = frame_->Finish(info, base_ ? 0 : listed_trailer_);
  SHARDKEEP_CHECK(info.number > info.predecessor, "snapshot numbers only rise");
  const std::uint64_t bytes = frame_->End() - (base_ ? 0 : frame_begin_);
  std::vector<RestorePoint> beyond_keep;  // One for one is the usual turnover.
  const auto change_points = [&](Manifest& manifest) {
    for (const PointChange& change : points) {
      const auto dropped = ApplyPointChange(manifest, change, info.number, info.time);
      if (!change.remove && dropped.size() > 1)
        beyond_keep.insert(beyond_keep.end(), dropped.begin(), dropped.end());
    }
  };
  const bool is_full = base_.has_value();
  if (is_full) {
    base_->EndsWith(info, frame_->End());
    base_->MakeDurable();
    base_->Publish([&](Manifest& manifest) {
      SealJournal(manifest);
      manifest.tip = info.number;
      manifest.timeline = timeline_;
      if (start_.new_timeline && start_.previous.timeline != timeline_)
        manifest.forks.push_back({info.predecessor, info.number});
      change_points(manifest);
    });
  } else {
    journal_->file->SecureEnd();
    journal_->file->Sync();
    journal_->EndsWith(info, frame_->End());
    last_frame_bytes_ = bytes;
    if (!is_quicksave) listed_trailer_ = trailer;
    catalog_.Note([journal = journal_->entry](Manifest& manifest) {
      FileEntry* const listed = manifest.OpenJournal();
      SHARDKEEP_CHECK(listed != nullptr && listed->key == journal.key,
                      "frames go only into the journal that the manifest lists as open");
      *listed = journal;
      manifest.tip = journal.last;
    });
  }
  if (!base_ && info.number == journal_->entry.first) journal_started_ = info.time;
  start_.previous = info;
  start_.layouts_stored = frame_->LayoutsStored();
  start_.needs_base = false;
  frame_.reset();
  base_.reset();
  if (!is_full) CheckTip(is_quicksave);
  if (!is_full && !points.empty()) catalog_.Publish(change_points);
  if (!beyond_keep.empty())
    catalog_.Tell("a lower `keep` has dropped these restore points: " +
                  DescribePoints(beyond_keep));
  return bytes;
}

void StoreWriter::Abandon() {
  frame_.reset();
  base_.reset();
  // This gives a full disk its space back. Nothing depends on it: the manifest will say where the
  // journal ends.
  try {
    if (journal_) IfPossible([&] { TrimJournal(); });
  } catch (const DamageError&) {
    start_.needs_base = true;  // Somebody else has cut it.
  }
  journal_.reset();
}

void StoreWriter::RemovePoints(const std::vector<PointChange>& points) {
  if (std::ranges::none_of(points, &PointChange::remove)) return;
  if (!AllowsMaintenance()) {
    throw Error(
        "no restore point is removed until the world has been saved in full, so make room in "
        "another way");
  }
  catalog_.PublishToFreeSpace([&](Manifest& manifest) {
    for (const PointChange& change : points) {
      if (change.remove) ApplyPointChange(manifest, change, {}, {});
    }
  });
  catalog_.KeepReserve();  // Pruning needs it next, before a snapshot can take the room.
}

void StoreWriter::Close() {
  LeaveJournal();
  if (!recovered_) return;
  // A journal whose first frame has failed is taken off the list, and may still have part of that
  // frame. With a later number used, as any next snapshot would use one, no start takes it for a
  // journal that is newer than the manifest.
  Manifest manifest = catalog_.Copy();
  const FileEntry* const journal = manifest.OpenJournal();
  if (journal != nullptr && journal->last < journal->first) TakeNumber();
  catalog_.Publish(SealJournal);
}

void StoreWriter::RehearseStart() {
  try {
    catalog_.CheckTip();
    StoreReader reader(catalog_.Files(), catalog_.Directory());
    if (reader.Open(reader.Select("")).Info().token != start_.previous.token)
      throw DamageError(catalog_.Directory() + " no longer ends with the last snapshot");
    RefuseStaleManifest(catalog_.Files(), reader);
  } catch (const DamageError&) {
    start_.needs_base = true;
    throw;
  }
}

}  // namespace shardkeep::detail
