#include "store/store_reader.h"

#include <algorithm>

#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "store/time_choice.h"

namespace shardkeep::detail {
namespace {

Manifest ParseOrAdvise(const std::string& bytes, const std::string& directory) {
  const std::string path = PathIn(directory, kManifestName);
  try {
    return ParseManifest(AsBytes(bytes), path);
  } catch (const DamageError& error) {
    const std::string_view what = error.what();
    throw DamageError(Concat(what.starts_with(path) ? "" : path + ": ", what,
                             "\n  Nothing was changed. ", SalvageAdvice(directory)));
  }
}

template <class Scan>
SnapshotView Follow(const WorldId& world, const Route& route, const Scan& scan_file) {
  FileScan base = scan_file(route.base);
  if (base.frames.empty()) throw DamageError(base.damage);
  return SnapshotView::Assemble(world, std::move(base.frames.front()),
                                FramesAfterBase(route, scan_file));
}

}  // namespace

std::vector<Frame> FramesAfterBase(const Route& route,
                                   const std::function<FileScan(const FileEntry&)>& scan_file) {
  std::vector<Frame> frames;
  SnapshotNumber reached = route.base.last;
  for (std::size_t index = 0; index < route.journals.size(); ++index) {
    FileScan scan = scan_file(route.journals[index]);
    const SnapshotNumber needed = route.LastTakenFrom(index);
    if (scan.frames.empty() || scan.frames.back().info.number < needed)
      throw DamageError(scan.damage);
    for (Frame& frame : scan.frames) {
      if (frame.info.number > reached && frame.info.number <= needed)
        frames.push_back(std::move(frame));
    }
    reached = needed;
  }
  return frames;
}

std::string SalvageAdvice(const std::string& directory) {
  return Concat("To rescue what is left: savedump salvage ", ShellWord(directory),
                " NEW_DIRECTORY");
}

DirectoryState ClassifyDirectory(FileSystem& files, const std::string& directory) {
  const FileSystem::Entry entry = files.Probe(directory);
  if (entry == FileSystem::Entry::kAbsent) return DirectoryState::kNoWorld;
  if (entry == FileSystem::Entry::kFile)
    throw Error(directory + " is a file, not a data directory");
  std::vector<std::string> names = files.List(directory);
  std::erase_if(names, [](const std::string& name) {
    return name == kLockName || name == kSocketName || name == kNewManifestName ||
           name == kReserveName || name == kRetentionName || name == kUnfinishedName ||
           name == kLastStartName || name == "lost+found" ||
           name == ".aws";  // The directory may be the home of the server's user.
  });
  std::sort(names.begin(), names.end());
  const auto holds = [&](FileKind kind) {
    return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
      const auto parsed = ParseFileName(name);
      return parsed && parsed->first == kind;
    });
  };
  const std::string path = PathIn(directory, kManifestName);
  if (std::binary_search(names.begin(), names.end(), kManifestName)) {
    const Manifest manifest = ParseOrAdvise(ReadWholeFile(files, path), directory);
    if (manifest.tip != SnapshotNumber{}) return DirectoryState::kWorld;
    if (manifest.pulled_from != WriterId{})
      throw Error(directory + " is from a pull that has not finished; run that pull again");
    if (!holds(FileKind::kJournal)) return DirectoryState::kNoWorld;
    throw DamageError(Concat(path, " is older than the journals beside it\n  Nothing was changed. ",
                             SalvageAdvice(directory)));
  }
  if (names.empty()) return DirectoryState::kNoWorld;
  if (holds(FileKind::kBase) || holds(FileKind::kJournal) || holds(FileKind::kDelta)) {
    throw DamageError(
        Concat(path, ": the file is missing\n  Nothing was changed. ", SalvageAdvice(directory)));
  }
  throw Error(Concat(directory, " holds no Shardkeep world, and is not empty (it has ",
                     Printable(names[0]),
                     ")\n  Only an absent or empty directory starts a new world."));
}

SnapshotView OpenRoute(FileSystem& files, const std::string& directory, const WorldId& world,
                       const Route& route) {
  return Follow(world, route, [&](FileEntry entry) {
    entry.open = false;  // What lies beyond the route is of no interest.
    return ScanFile(files, directory, world, entry, ScanDepth::kHeaders);
  });
}

std::optional<SnapshotNumber> SelectByNumberOrName(const Manifest& manifest,
                                                   std::string_view selector) {
  for (const std::string_view label : {"", "#", "snapshot "}) {
    if (!selector.starts_with(label)) continue;
    if (const auto number = ParseInteger<std::uint64_t>(selector.substr(label.size())))
      return SnapshotNumber{*number};
  }
  for (auto point = manifest.points.rbegin(); point != manifest.points.rend(); ++point) {
    if (!selector.empty() && point->name == selector) return point->number;
  }
  return std::nullopt;
}

std::string NoSuchRestorePoint(std::string_view place, const Manifest& manifest,
                               std::string_view selector) {
  std::vector<std::string> names;
  for (const RestorePoint& point : manifest.points) {
    if (!point.name.empty()) names.push_back(point.name);
  }
  return Concat(place, " has no restore point named \"", Printable(selector), "\"",
                Suggestion(selector, names),
                "\n  Give a number, a name, or a time such as \"2026-03-01 14:05\" or \"10m ago\"");
}

IsUsable Survey::Usable() const {
  return [this](const FileEntry& entry, SnapshotNumber through) {
    const auto found = files.find(entry.Name());
    return found != files.end() && found->second.intact_through >= through;
  };
}

std::optional<SnapshotNumber> Survey::NewestIntact(const Manifest& manifest) const {
  std::optional<SnapshotNumber> newest;
  for (const auto& [name, state] : files) {
    if (newest < state.intact_through && FindRoute(manifest, state.intact_through, Usable()))
      newest = state.intact_through;
  }
  return newest;
}

StoreReader::StoreReader(FileSystem& files, std::string path)
    : files_(files), path_(std::move(path)) {
  const FileSystem::Entry entry = files_.Probe(path_);
  if (entry == FileSystem::Entry::kAbsent) throw Error(path_ + ": no such file or directory");
  if (entry == FileSystem::Entry::kDirectory) {
    if (ClassifyDirectory(files_, path_) == DirectoryState::kNoWorld)
      throw Error(path_ + " holds no world");
    Refresh();
    return;
  }
  single_file_ = std::make_shared<const StoreFile>(files_, path_);
  if (single_file_->Header().kind != FileKind::kBase) {
    constexpr std::array kNouns = {"base", "journal", "ledger file", "delta"};  // By FileKind.
    throw Error(Concat(path_, " is a ",
                       kNouns.at(static_cast<std::size_t>(single_file_->Header().kind)),
                       ", which holds only changes; give its directory instead"));
  }
  fixed_manifest_ = true;
  manifest_.files = {DescribeFile(single_file_)};
  manifest_.format = single_file_->Header().format;
  manifest_.world = single_file_->Header().world;
  manifest_.timeline = single_file_->Header().timeline;
  manifest_.tip = single_file_->Header().first;
}

StoreReader::StoreReader(FileSystem& files, std::string directory, Manifest manifest)
    : files_(files),
      path_(std::move(directory)),
      fixed_manifest_(true),
      manifest_(std::move(manifest)) {}

// A running server may seal and prune the open journal between our reading the manifest and our
// opening that file. Then there is a newer manifest, so it is read again. If the manifest is still
// the same, the file is really missing, and its scan says so.
bool StoreReader::Refresh() {
  if (fixed_manifest_ || !ReadManifestIfChanged()) return false;
  ScanOpenJournal();
  while (open_journal_ && open_journal_->missing && ReadManifestIfChanged()) ScanOpenJournal();
  return true;
}

bool StoreReader::ReadManifestIfChanged() {
  std::string bytes = ReadWholeFile(files_, PathIn(path_, kManifestName));
  if (bytes == manifest_bytes_) return false;
  manifest_ = ParseOrAdvise(bytes, path_);
  manifest_bytes_ = std::move(bytes);
  return true;
}

void StoreReader::ScanOpenJournal() {
  open_journal_.reset();
  FileEntry* const entry = manifest_.OpenJournal();
  if (entry == nullptr) return;
  const FileScan& scan = open_journal_.emplace(Scan(*entry, ScanDepth::kHeaders));
  if (!scan.frames.empty() && scan.End() > entry->size) {
    manifest_.tip = scan.frames.back().info.number;
    entry->EndWith(manifest_.tip, scan.frames.back().info.time, scan.End());
  }
  // A torn frame had a number too. So may each of the frames that its bytes have room for, if rot
  // has wiped them out; and a damaged journal may have used any that it could hold.
  std::uint64_t used = kMaxJournalFrames;
  if (scan.damage.empty()) {
    const std::uint64_t tail_bytes = scan.file->Size() - scan.End();
    used = std::min(used, scan.frames.size() + 1 + tail_bytes / sizeof(BlockHeader));
  }
  manifest_.next_number = std::max(manifest_.next_number, entry->first + used);
}

FileScan StoreReader::Scan(const FileEntry& entry, ScanDepth depth) const {
  interruption_();
  if (single_file_ != nullptr) return ScanFile(single_file_, entry, depth);
  return ScanFile(files_, path_, manifest_.world, entry, depth);
}

SnapshotNumber StoreReader::Select(std::string_view selector, WallTime now) {
  selector = Trim(selector);
  gap_note_.clear();
  wanted_time_.reset();
  if (selector.empty()) {
    if (open_journal_ && !open_journal_->damage.empty()) throw DamageError(open_journal_->damage);
    return manifest_.tip;
  }
  if (const std::optional<SnapshotNumber> number = SelectByNumberOrName(manifest_, selector))
    return *number;
  if (const std::optional<WallTime> time = ParseTime(selector, now)) return SelectByTime(*time);
  throw Error(Concat(NoSuchRestorePoint(path_, manifest_, selector),
                     "; to list them: savedump snapshots ", ShellWord(path_)));
}

// The world as it was at that time, on whichever timeline was running then.
SnapshotNumber StoreReader::SelectByTime(WallTime time) {
  std::map<SnapshotNumber, WallTime> times;
  ForEachSnapshot(Quicksaves::kListed, [&](const FileEntry& /*file*/, const SnapshotInfo& info) {
    times[info.number] = info.time;
  });
  const TimeChoice choice = ChooseByTime(times, time, path_);
  gap_note_ = choice.note;
  wanted_time_ = time;
  return choice.number;
}

void StoreReader::RefuseWideGap(SnapshotNumber selected) {
  constexpr std::chrono::minutes kWidestGap{5};
  if (!wanted_time_) return;
  const std::vector<SnapshotInfo> kept = ListSnapshots(Quicksaves::kListed);
  const auto before = std::ranges::find(kept, selected, &SnapshotInfo::number);
  if (before == kept.end() || before + 1 == kept.end()) return;
  const SnapshotInfo& after = *(before + 1);
  const auto gap = std::chrono::floor<std::chrono::seconds>(*wanted_time_ - before->time);
  // A delta names its parent, and does not tell which snapshot came last before it.
  const bool is_of_delta =
      FindRoute(manifest_, after.number).value().Last().kind == FileKind::kDelta;
  const bool has_run_between =
      is_of_delta ? after.number > selected + 1 : after.predecessor > selected;
  if (gap <= kWidestGap || !has_run_between) return;
  throw UsageError(Concat(path_, " no longer has a snapshot from near ", FormatTime(*wanted_time_),
                          "\n  The one before is ", selected, ", of ", FormatTime(before->time),
                          ", which would cost ", FormatDuration(gap),
                          " more of play. The one after is ", after.number, ", of ",
                          FormatTime(after.time), ".\n  Nothing was changed. Choose one: --from ",
                          selected, ", or --from ", after.number));
}

SnapshotView StoreReader::Open(SnapshotNumber number, const IsUsable& is_usable) {
  for (;;) {
    const std::optional<Route> route = FindRoute(manifest_, number, is_usable);
    if (!route) {
      if (!is_usable &&
          std::any_of(manifest_.points.begin(), manifest_.points.end(),
                      [&](const RestorePoint& point) { return point.number == number; })) {
        throw Error(Concat("snapshot ", number, " was never pulled into ", path_,
                           "\n  To get it from the replica: shardkeep pull --at ", number));
      }
      throw Error(Concat(path_, " has no snapshot ", number, "; the newest is ", manifest_.tip,
                         "\n  To list them: savedump snapshots ", ShellWord(path_)));
    }
    bool missing = false;
    try {
      return Follow(manifest_.world, *route, [&](const FileEntry& entry) {
        FileScan scan =
            entry.open && open_journal_ ? *open_journal_ : Scan(entry, ScanDepth::kHeaders);
        missing = scan.missing;
        return scan;
      });
    } catch (const DamageError&) {
      if (!missing || !Refresh()) throw;
    }
  }
}

SnapshotView StoreReader::OpenVerified(SnapshotNumber number) {
  try {
    SnapshotView view = Open(number);
    RecordCursor cursor(view, SIZE_MAX);
    while (cursor.Next() != nullptr) {
    }
    return view;
  } catch (const DamageError&) {
    const Survey survey = SurveyFiles();
    if (!FindRoute(manifest_, number, survey.Usable())) throw;
    return Open(number, survey.Usable());
  }
}

std::vector<SnapshotInfo> StoreReader::SnapshotsIn(const FileEntry& entry,
                                                   Quicksaves quicksaves) const {
  std::set<SnapshotNumber> landmarks = {entry.last};
  for (const RestorePoint& point : manifest_.points) {
    if (entry.Holds(point.number)) landmarks.insert(point.number);
  }
  if (quicksaves == Quicksaves::kLeftOut && entry.kind == FileKind::kJournal) {
    const std::shared_ptr<const StoreFile> file = Scan(entry, ScanDepth::kFileHeader).file;
    const auto linked = file != nullptr ? ReadLinkedTrailers(*file, entry) : std::nullopt;
    const auto is_linked = [&](SnapshotNumber number) {
      return std::ranges::find(*linked, number, &SnapshotInfo::number) != linked->end();
    };
    // A restore point may be a quicksave, and then no trailer leads to it.
    if (linked && std::ranges::all_of(landmarks, is_linked)) return *linked;
  }
  std::vector<SnapshotInfo> found;
  for (Frame& frame : Scan(entry, ScanDepth::kHeaders).frames) {
    const bool is_wanted = quicksaves == Quicksaves::kListed || !frame.info.IsQuicksave() ||
                           landmarks.contains(frame.info.number);
    if (is_wanted && frame.info.number <= entry.last) found.push_back(std::move(frame.info));
  }
  return found;
}

// In no order. A snapshot that is in a journal and in a base comes twice.
void StoreReader::ForEachSnapshot(
    Quicksaves quicksaves,
    const std::function<void(const FileEntry&, const SnapshotInfo&)>& visit) {
  for (const FileEntry& entry : manifest_.files) {
    if (entry.kind == FileKind::kLedger) continue;
    const bool from_start = FindRoute(manifest_, entry.first).has_value();
    for (const SnapshotInfo& info : SnapshotsIn(entry, quicksaves)) {
      if (from_start || FindRoute(manifest_, info.number)) visit(entry, info);
    }
  }
}

std::vector<SnapshotInfo> StoreReader::ListSnapshots(Quicksaves quicksaves) {
  std::map<SnapshotNumber, SnapshotInfo> found;
  ForEachSnapshot(quicksaves, [&](const FileEntry& file, const SnapshotInfo& info) {
    // A journal's frame counts what changed, which says more than a base made from it.
    if (file.kind == FileKind::kJournal || !found.contains(info.number)) found[info.number] = info;
  });
  std::vector<SnapshotInfo> list;
  list.reserve(found.size());
  for (const auto& [number, info] : found) list.push_back(info);
  return list;
}

std::optional<std::vector<Frame>> FramesAfter(const SnapshotInfo& start, const StoreReader& store) {
  const Manifest& manifest = store.Contents();
  if (manifest.tip < start.number) return std::nullopt;
  std::vector<Frame> frames;
  for (SnapshotNumber needed = manifest.tip; needed > start.number;) {
    const auto journal = std::ranges::find_if(manifest.files, [&](const FileEntry& file) {
      return file.kind == FileKind::kJournal && file.Holds(needed);
    });
    if (journal == manifest.files.end()) return std::nullopt;
    const FileScan scan =
        journal->open ? store.OpenJournal().value() : store.Scan(*journal, ScanDepth::kHeaders);
    const SnapshotNumber last = needed;
    for (auto frame = scan.frames.rbegin(); frame != scan.frames.rend(); ++frame) {
      if (frame->info.number != needed || needed <= start.number) continue;
      frames.push_back(*frame);
      needed = frame->info.predecessor;
    }
    if (needed >= last) return std::nullopt;  // It has just been pruned, or is damaged.
  }
  std::ranges::reverse(frames);
  const SnapshotInfo* previous = &start;
  for (const Frame& frame : frames) {
    if (frame.info.predecessor != previous->number ||
        frame.info.predecessor_token != previous->token)
      return std::nullopt;
    previous = &frame.info;
  }
  return frames;
}

Survey StoreReader::SurveyFiles() {
  Survey survey;
  for (std::size_t i = 0; i < manifest_.files.size();) {
    const FileEntry entry = manifest_.files[i++];
    if (survey.files.contains(entry.Name())) continue;
    const FileScan scan = Scan(entry, ScanDepth::kDisk);
    if (scan.missing && Refresh()) {
      i = 0;
      continue;
    }
    survey.files[entry.Name()] = {scan.frames.empty()
                                      ? SnapshotNumber{}
                                      : std::min(scan.frames.back().info.number, entry.last),
                                  scan.damage};
  }
  return survey;
}

}  // namespace shardkeep::detail
