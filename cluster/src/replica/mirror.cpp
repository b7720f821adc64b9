// How a directory follows the replica. A new file is downloaded under a partial name, synced,
// verified, and renamed; a journal that has grown is appended to in place, beyond its listed end.
// Only then does the local manifest list the new bytes. The newest snapshot comes first, and a file
// stays until whatever replaces it is here, so the directory can be served at any moment.
#include "replica/mirror.h"

#include <algorithm>

#include "base/invariant.h"
#include "base/time_text.h"
#include "base/whole_file.h"
#include "replica/standby.h"
#include "store/store_reader.h"
#include "store/time_choice.h"

namespace shardkeep::detail {
namespace {

std::string WayRound(const Manifest& remote, const FileEntry& damaged) {
  if (damaged.kind == FileKind::kLedger) return "\n  Only the ledger needs that file.";
  SnapshotNumber newest{};
  for (const FileEntry& file : remote.files) {
    if (file.last <= newest || !FindRoute(remote, file.last)) continue;
    FileSet needed;
    needed.AddNeededBy(remote, file.last);
    if (!needed.Contains(damaged)) newest = file.last;
  }
  if (newest == SnapshotNumber{}) return "\n  Every snapshot in the replica needs that file.";
  if (newest == remote.tip)
    return "\n  Only older restore points need that file; the newest snapshot does not.";
  return Concat("\n  The newest snapshot that does not need that file: pull --at ", newest);
}

// The requests that give a file's bytes from `from` on.
std::vector<Fetcher::Range> RangesOf(const RemoteManifest& remote, const FileEntry& file,
                                     std::uint64_t from) {
  std::vector<Fetcher::Range> ranges;
  std::uint64_t begin = 0;
  for (const Piece& piece : remote.pieces.at(file.key)) {
    for (; from < piece.end; from += ranges.back().size) {
      ranges.push_back({ObjectName(remote.contents.world, file, piece), from - begin,
                        std::min(piece.end - from, Bucket::kPartBytes)});
    }
    begin = piece.end;
  }
  return ranges;
}

}  // namespace

Mirror::Mirror(FileSystem& files, std::string directory, Bucket& bucket, Recheck recheck,
               Report report)
    : files_(files),
      directory_(std::move(directory)),
      bucket_(bucket),
      fetcher_(bucket),
      report_(std::move(report)),
      local_(ReadStandby(files_, directory_).value_or(Manifest())),
      catalog_(files_, directory_, local_) {
  for (const FileEntry& file : local_.files) verified_[file.Name()] = file;
  std::vector<FileEntry> suspects = FilesNeededBy(local_, local_.tip);
  if (recheck == Recheck::kAll || suspects.empty()) suspects = local_.files;
  for (const FileEntry& file : suspects) {
    if (bucket_.ShouldStop()) return;
    if (!ScanFile(files_, directory_, local_.world, file, ScanDepth::kPayloads).damage.empty())
      verified_.erase(file.Name());
  }
}

void Mirror::Begin(const RemoteManifest& remote) {
  if (local_.pulled_from == WriterId{}) {
    local_.world = remote.contents.world;
    local_.pulled_from = remote.writer;
    catalog_.Note([begun = local_](Manifest& manifest) { manifest = begun; });
    BeginStore(catalog_);
  }
  CheckGoesOnFrom(local_, directory_, remote.contents, bucket_.Location().Text());
  // A file that an erasure has replaced must not stay, nor be mixed with those that it has made.
  std::erase_if(verified_, [&](const auto& named) {
    return remote.contents.erasures.MayConcern(named.second) &&
           remote.contents.Find(named.first) == nullptr;
  });
}

// Two servers' bases of one snapshot differ only in their keys, so either will do.
bool Mirror::Has(const FileEntry& file) const {
  const auto have = verified_.find(file.Name());
  if (have == verified_.end()) return false;
  return file.kind == FileKind::kBase
             ? have->second.last_time == file.last_time
             : have->second.key == file.key && have->second.size >= file.size;
}

void Mirror::CopyTip(const RemoteManifest& remote) {
  Begin(remote);
  ForgetWhatHasGone();
  FetchTip(remote);
  ListWhatIsHere(remote);
}

void Mirror::CopyAll(const RemoteManifest& remote) {
  CopyTip(remote);
  CopyHistory(remote);
}

void Mirror::CopyHistory(const RemoteManifest& remote) {
  const auto first_object = [&](const FileEntry& file) {
    return ObjectName(local_.world, file, remote.pieces.at(file.key).front());
  };
  std::vector<FileEntry> wanted(remote.contents.files.rbegin(), remote.contents.files.rend());
  std::erase_if(wanted, [&](const FileEntry& file) {
    return Has(file) || given_up_.contains(first_object(file));
  });
  Expect(remote, wanted);
  std::exception_ptr damage;
  for (const FileEntry& file : wanted) {
    try {
      Fetch(remote, file);
    } catch (const VanishedError&) {
      damage = damage == nullptr ? std::current_exception() : damage;
    } catch (const DamageError&) {
      given_up_.insert(first_object(file));
      damage = std::current_exception();
    }
  }
  ListWhatIsHere(remote);
  if (damage != nullptr) std::rethrow_exception(damage);
}

// A follower runs for months, in which somebody may delete what it has.
void Mirror::ForgetWhatHasGone() {
  for (const FileEntry& file : FilesNeededBy(local_, local_.tip)) {
    const FileScan scan = ScanFile(files_, directory_, local_.world, file, ScanDepth::kFileHeader);
    if (!scan.damage.empty() && verified_.erase(file.Name()) != 0)
      report_(Concat("warning: ", scan.damage, "; it is fetched again"));
  }
}

// From a base that is here already, if the replica's journals reach back to one.
void Mirror::FetchTip(const RemoteManifest& remote) {
  Manifest within_reach = remote.contents;
  std::erase_if(within_reach.files,
                [](const FileEntry& file) { return file.kind != FileKind::kJournal; });
  for (const auto& [name, file] : verified_) {
    if (file.kind != FileKind::kDelta && within_reach.Find(name) == nullptr)
      within_reach.files.push_back(file);
  }
  const std::optional<Route> own = FindRoute(remote.contents, remote.contents.tip);
  if (!own)
    throw DamageError(bucket_.Location().Text() + " lacks the files of its newest snapshot");
  try {
    if (const std::optional<Route> quick = FindRoute(within_reach, within_reach.tip))
      return FetchAll(remote, quick->Files());
  } catch (const DamageError&) {
    if (Has(own->base)) throw;
  }
  FetchAll(remote, own->Files());
}

// A restore point stays listed even if its files are not here. After a takeover, that is what keeps
// them in the replica.
void Mirror::ListWhatIsHere(const RemoteManifest& remote) {
  Manifest next = remote.contents;
  next.pulled_from = remote.writer;
  std::erase_if(next.files, [&](const FileEntry& file) { return !Has(file); });
  Manifest here;
  for (const auto& [name, file] : verified_) here.files.push_back(file);
  const auto keep_until_replaced = [&](SnapshotNumber number) {
    if (FindRoute(next, number)) return;
    for (const FileEntry& file : FilesNeededBy(here, number)) {
      if (next.Find(file.Name()) == nullptr) next.files.push_back(file);
    }
  };
  keep_until_replaced(next.tip);
  for (const RestorePoint& point : next.points) keep_until_replaced(point.number);
  KeepLedgerUntilReplaced(remote.contents, next);
  bool has_new_files = false;
  for (FileEntry& file : next.files) {
    file = verified_.at(file.Name());
    has_new_files = has_new_files || local_.Find(file.Name()) == nullptr;
  }
  // Opening the tip checks that its files join up.
  if (has_new_files) OpenRoute(files_, directory_, next.world, FindRoute(next, next.tip).value());
  const bool is_listed =
      files_.Probe(PathIn(directory_, kManifestName)) == FileSystem::Entry::kFile;
  if (!is_listed || FormatManifest(next) != FormatManifest(local_)) Publish(next, remote.contents);
}

// While the ledger's files here are behind, they stay as they are, with the frames that go on from
// them.
void Mirror::KeepLedgerUntilReplaced(const Manifest& remote, Manifest& next) const {
  const auto is_behind = [&](const FileEntry& file) {
    return file.kind == FileKind::kLedger && !Has(file);
  };
  if (std::ranges::none_of(remote.files, is_behind)) return;
  next.archived = std::min(next.archived, local_.Archived());
  for (const auto& [name, file] : verified_) {
    const bool is_wanted = file.kind == FileKind::kLedger
                               ? remote.Find(name) != nullptr
                               : file.last > next.archived && file.last <= remote.Archived();
    if (is_wanted && next.Find(name) == nullptr) next.files.push_back(file);
  }
}

void Mirror::CopyOne(const RemoteManifest& remote, std::string_view selector) {
  Manifest next = remote.contents;
  next.tip = Select(remote, Trim(selector));
  const std::optional<Route> route = FindRoute(next, next.tip);
  if (!route)
    throw Error(Concat(bucket_.Location().Text(), " has no snapshot ", next.tip, "; the newest is ",
                       remote.contents.tip));
  Begin(remote);
  // The ledger up to that snapshot is in its own files, and in the frames that follow them.
  FileSet on_route;
  on_route.Add(route->Files());
  next.archived = remote.contents.Archived();
  std::erase_if(next.files, [&](const FileEntry& file) {
    if (file.kind == FileKind::kLedger) return file.first > next.tip;
    return on_route.Contains(file) || file.kind == FileKind::kDelta || file.last <= next.archived ||
           file.first > next.tip;
  });
  FetchAll(remote, route->Files());
  std::erase_if(next.files, [&](const FileEntry& file) { return !FetchForLedger(remote, file); });
  for (const FileEntry& file : route->Files()) next.files.push_back(file);
  const SnapshotView view = OpenRoute(files_, directory_, next.world, *route);
  for (FileEntry& file : next.files) {
    if (file.kind != FileKind::kJournal || file.last <= next.tip) continue;
    const FileScan scan = ScanFile(files_, directory_, next.world, file, ScanDepth::kHeaders);
    const auto last = std::ranges::find(scan.frames, next.tip,
                                        [](const Frame& frame) { return frame.info.number; });
    if (last == scan.frames.end()) throw DamageError(scan.damage);
    file.EndWith(next.tip, last->info.time, last->end);
  }
  next.timeline = view.Info().timeline;
  std::erase_if(next.points, [&](const RestorePoint& point) { return point.number != next.tip; });
  Publish(next, next);
}

// Returns false if it is damaged or lost, which must not keep the world from being pulled.
bool Mirror::FetchForLedger(const RemoteManifest& remote, const FileEntry& file) {
  try {
    FetchAll(remote, {file});
    return true;
  } catch (const DamageError& error) {
    if (const auto* const vanished = dynamic_cast<const VanishedError*>(&error)) {
      const std::optional<RemoteHistory> now = RemoteHistory::Read(bucket_);
      if (now && !ListsObject(now->manifest, vanished->object)) throw;  // It was only pruned.
    }
    const std::string_view cause = error.what();
    report_(
        Concat("warning: ", cause.substr(0, cause.find('\n')), "; the ledger may lack entries"));
    return false;
  }
}

SnapshotNumber Mirror::Select(const RemoteManifest& remote, std::string_view selector) {
  const Manifest& contents = remote.contents;
  const std::string place = bucket_.Location().Text();
  if (const std::optional<SnapshotNumber> number = SelectByNumberOrName(contents, selector))
    return *number;
  const std::optional<WallTime> time = ParseTime(selector, WallNow());
  if (!time) throw Error(NoSuchRestorePoint(place, contents, selector));
  // Only a journal's own frames say when they were cut, so the one that spans the time is fetched.
  std::map<SnapshotNumber, WallTime> times;
  const FileEntry* spanning = nullptr;
  const auto consider = [&](SnapshotNumber number, WallTime cut_at) {
    if (FindRoute(contents, number)) times[number] = cut_at;
  };
  for (const FileEntry& file : contents.files) {
    consider(file.last, file.last_time);
    const bool ends_later = file.kind == FileKind::kJournal && file.last_time > *time;
    if (ends_later && (spanning == nullptr || file.last_time < spanning->last_time))
      spanning = &file;
  }
  if (spanning != nullptr) {
    Begin(remote);
    FetchAll(remote, {*spanning});
    for (const Frame& frame :
         ScanFile(files_, directory_, contents.world, *spanning, ScanDepth::kHeaders).frames)
      consider(frame.info.number, frame.info.time);
  }
  const TimeChoice choice = ChooseByTime(times, *time, place);
  if (!choice.note.empty()) report_("note: " + choice.note);
  return choice.number;
}

// Of a file that is not here whole: how much need not be fetched.
std::uint64_t Mirror::BytesHere(const FileEntry& file) const {
  const auto have = verified_.find(file.Name());
  if (have != verified_.end() && have->second.key == file.key) return have->second.size;
  const std::string partial = Concat(PathIn(directory_, file.Name()), kPartialSuffix);
  if (files_.Probe(partial) == FileSystem::Entry::kAbsent) return 0;
  return std::min(file.size, files_.Open(partial, FileSystem::Mode::kRead)->Size());
}

void Mirror::Expect(const RemoteManifest& remote, const std::vector<FileEntry>& files) {
  std::vector<Fetcher::Range> ranges;
  for (const FileEntry& file : files) {
    if (!Has(file))
      std::ranges::move(RangesOf(remote, file, BytesHere(file)), std::back_inserter(ranges));
  }
  bytes_fetched_ = bytes_expected_ = 0;
  for (const Fetcher::Range& range : ranges) bytes_expected_ += range.size;
  fetcher_.Expect(ranges);
}

void Mirror::FetchAll(const RemoteManifest& remote, const std::vector<FileEntry>& files) {
  Expect(remote, files);
  for (const FileEntry& file : files) Fetch(remote, file);
}

void Mirror::Fetch(const RemoteManifest& remote, const FileEntry& file) {
  if (Has(file)) return;
  if (IsForeign(files_, directory_, file.Name(), remote.contents.world)) {
    throw Error(PathIn(directory_, file.Name()) +
                " is in the way; it is not this store's, so it is left as it is");
  }
  const auto have = verified_.find(file.Name());
  try {
    if (have == verified_.end() || have->second.key != file.key) {
      FetchNew(remote, file);
    } else {
      Download(remote, file, PathIn(directory_, file.Name()), have->second, have->second.size);
    }
  } catch (const VanishedError& error) {
    throw VanishedError(error.what() + WayRound(remote.contents, file), error.object);
  } catch (const DamageError& error) {
    throw DamageError(error.what() + WayRound(remote.contents, file));
  }
  verified_[file.Name()] = file;
}

void Mirror::FetchNew(const RemoteManifest& remote, const FileEntry& file) {
  const std::string path = PathIn(directory_, file.Name());
  const std::string partial = Concat(path, kPartialSuffix);
  // An interrupted pull may have left it whole but unlisted, or in part.
  if (local_.Find(file.Name()) == nullptr && files_.Probe(path) != FileSystem::Entry::kAbsent)
    files_.Rename(path, partial);
  const std::uint64_t from = BytesHere(file);
  if (file.kind == FileKind::kBase && from < file.size) {
    report_(Concat(from == 0 ? "fetching " : "resuming ", file.Name(), ": ",
                   FormatBytes(file.size - from)));
  }
  try {
    Download(remote, file, partial, {}, from);
  } catch (const VanishedError&) {
    throw;
  } catch (const DamageError&) {
    if (from == 0) throw;
    Download(remote, file, partial, {}, 0);  // The fault may be in what was left, not in the store.
  }
  files_.Rename(partial, path);
}

// Writes the file from the byte `from` on, and verifies all that lies beyond `verified`.
void Mirror::Download(const RemoteManifest& remote, const FileEntry& file, const std::string& path,
                      const FileEntry& verified, std::uint64_t from) {
  const std::unique_ptr<File> target =
      files_.Open(path, from == 0 ? FileSystem::Mode::kCreate : FileSystem::Mode::kUpdate);
  const WorldId& world = remote.contents.world;
  const std::string place = bucket_.Location().Text();
  for (const Fetcher::Range& range : RangesOf(remote, file, from)) {
    const std::string object = Concat(place, "/", range.name);
    const std::optional<std::string> bytes = fetcher_.Get(range);
    if (!bytes) throw VanishedError(object + " is missing", range.name);
    if (bytes->size() != range.size) throw DamageError(object + " is cut short");
    target->Write(from, AsBytes(*bytes));
    from += range.size;
    if (on_progress) on_progress(bytes_fetched_ += range.size, bytes_expected_);
  }
  try {
    target->Sync();
  } catch (const IoError&) {
    IfPossible([&] { target->Truncate(verified.size); });  // So that no later pull builds on them.
    throw;
  }
  const std::string subject = Concat(place, "/", ObjectFolder(world), file.Name());
  VerifyGrowth(
      std::make_shared<const StoreFile>(files_.Open(path, FileSystem::Mode::kRead), subject), world,
      verified, file);
}

// Downloads of the files in `wanted` stay, even if they are not listed yet.
void Mirror::Publish(const Manifest& next, const Manifest& wanted) {
  SHARDKEEP_CHECK(FindRoute(next, next.tip), "a pull lists every file of its newest snapshot");
  files_.SyncDirectory(directory_);
  catalog_.Publish([&](Manifest& manifest) { manifest = next; });
  local_ = next;
  std::erase_if(verified_, [&](const auto& entry) { return local_.Find(entry.first) == nullptr; });
  Manifest kept = local_;
  kept.files.insert(kept.files.end(), wanted.files.begin(), wanted.files.end());
  RemoveUnlistedDownloads(files_, directory_, kept);
}

}  // namespace shardkeep::detail
