#include "store/catalog.h"

#include <algorithm>
#include <iterator>

#include "base/at_scope_exit.h"
#include "base/envelope.h"
#include "base/invariant.h"
#include "base/whole_file.h"
#include "store/locked_directory.h"

namespace shardkeep::detail {

void BeginStore(Catalog& catalog) {
  // Any of the directories above may be new, made by this process or by one that was killed.
  for (std::string above = ParentDirectory(catalog.Directory()); !above.empty();
       above = ParentDirectory(above)) {
    try {
      catalog.Files().SyncDirectory(above);
    } catch (const IoError& error) {
      // One that we may not read, or that cannot be synced, is not one that we made.
      const int cause = error.ErrorNumber();
      if (cause != EACCES && cause != EINVAL && cause != EROFS) throw;
    }
  }
  catalog.Publish([](Manifest&) {});
}

Catalog::Catalog(FileSystem& files, std::string directory, Manifest manifest,
                 std::optional<std::string> stored)
    : files_(files),
      directory_(std::move(directory)),
      own_files_(files_, directory_, manifest),
      manifest_(std::move(manifest)) {
  if (!stored) stored = ReadManifest();
  if (stored) maybe_on_disk_.insert(Checksum(AsBytes(*stored)));
}

std::optional<std::string> Catalog::ReadManifest() const {
  try {
    return ReadWholeFile(files_, PathIn(directory_, kManifestName));
  } catch (const IoError& error) {
    // Then nobody can tell whose it is.
    if (IsLackOfPermission(error)) throw DirectoryLostError(error.what());
    if (error.ErrorNumber() != ENOENT) throw;
    return std::nullopt;
  }
}

bool Catalog::IsOwnManifest(const std::optional<std::string>& bytes) const {
  const std::lock_guard lock(mutex_);
  return bytes && maybe_on_disk_.contains(Checksum(AsBytes(*bytes)));
}

// A first look, without the turn, so that a snapshot does not wait for maintenance's syncs. A
// Publish that is under way can make it wrongly false, but never wrongly true.
bool Catalog::SeesOwnManifest() const {
  try {
    return IsOwnManifest(ReadManifest());
  } catch (const DamageError&) {
    return false;
  }
}

void Catalog::RefuseOtherManifest() {
  if (SeesOwnManifest()) return;
  const std::lock_guard turn(turn_to_publish_);
  IsManifestInPlace();
}

// With the turn. Returns false if it is missing or damaged, and so may be replaced.
bool Catalog::IsManifestInPlace() {
  const std::string path = PathIn(directory_, kManifestName);
  try {
    const std::optional<std::string> found = ReadManifest();
    if (!found) return false;
    if (IsOwnManifest(found)) return true;
    ParseManifest(AsBytes(*found), path);
  } catch (const DamageError&) {
    return false;
  }
  throw DirectoryLostError(path + " has been replaced by that of another store");
}

Manifest Catalog::Copy() const {
  const std::lock_guard lock(mutex_);
  return manifest_;
}

std::vector<RestorePoint> Catalog::Points() const {
  const std::lock_guard lock(mutex_);
  return manifest_.points;
}

std::optional<Route> Catalog::RouteTo(SnapshotNumber number) const {
  const std::lock_guard lock(mutex_);
  return FindRoute(manifest_, number);
}

void Catalog::Note(Change change) {
  const std::lock_guard lock(mutex_);
  change(manifest_);
  if (noted_while_publishing_) noted_while_publishing_->push_back(std::move(change));
}

void Catalog::Publish(const Change& change) {
  const std::lock_guard turn(turn_to_publish_);
  PublishInTurn(change);
}

void Catalog::PublishToFreeSpace(const Change& change) {
  const std::lock_guard turn(turn_to_publish_);
  try {
    PublishInTurn(change);
  } catch (const IoError& error) {
    const std::string reserve = PathIn(directory_, kReserveName);
    if (!IsLackOfSpace(error) || files_.Probe(reserve) == FileSystem::Entry::kAbsent) throw;
    files_.Remove(reserve);
    files_.SyncDirectory(directory_);  // Some file systems reuse no block until then.
    PublishInTurn(change);
  }
}

void Catalog::KeepReserve() {
  constexpr std::size_t kLeastBytes = std::size_t{64} << 10U;
  const std::size_t needed = std::max(kLeastBytes, 2 * FormatManifest(Copy()).size());
  const std::string path = PathIn(directory_, kReserveName);
  if (files_.Probe(path) == FileSystem::Entry::kFile &&
      files_.Open(path, FileSystem::Mode::kRead)->Size() >= needed)
    return;
  // Noise, since a file system that compresses would give zeros no room.
  std::vector<std::uint64_t> noise(needed / sizeof(std::uint64_t) + kLeastBytes / 64);
  std::uint64_t seed = RandomToken();
  for (std::uint64_t& word : noise) word = Checksum({}, ++seed);
  const std::lock_guard turn(turn_to_publish_);
  if (IsManifestInPlace())
    files_.Open(path, FileSystem::Mode::kCreate)->Write(0, std::as_bytes(std::span(noise)));
}

void Catalog::PublishInTurn(const Change& change) {
  const bool is_in_place = IsManifestInPlace();
  Manifest next;
  bool was_published = false;
  {
    const std::lock_guard lock(mutex_);
    was_published = published_;
    next = manifest_;
    noted_while_publishing_.emplace();
  }
  const AtScopeExit stop_keeping_notes([this] {
    const std::lock_guard lock(mutex_);
    noted_while_publishing_.reset();
  });
  const SnapshotNumber tip = next.tip;
  change(next);
  SHARDKEEP_CHECK(std::ranges::count(next.files, true, &FileEntry::open) <= 1,
                  "at most one journal is open");
  SHARDKEEP_CHECK(next.tip >= tip, "a store's newest snapshot never goes back");
  const std::string draft = PathIn(directory_, kNewManifestName);
  const std::string bytes = FormatManifest(next);
  WriteDraft(files_, draft, AsBytes(bytes));
  WatchNewBases(next);
  {
    const std::lock_guard lock(mutex_);
    maybe_on_disk_.insert(Checksum(AsBytes(bytes)));
    for (const FileEntry& entry : next.files) maybe_listed_.insert(entry.Name());
  }
  files_.Rename(draft, PathIn(directory_, kManifestName));
  files_.SyncDirectory(directory_);
  if (was_published && !is_in_place)
    Tell(PathIn(directory_, kManifestName) + " was deleted or damaged, and has been written again");

  const std::lock_guard lock(mutex_);
  for (const Change& note : *noted_while_publishing_) note(next);
  manifest_ = std::move(next);
  maybe_on_disk_ = {Checksum(AsBytes(bytes))};
  maybe_listed_.clear();
  arriving_bases_.clear();
  published_ = true;
  ++publish_count_;
}

// A start would use a new base from the moment of the rename, and snapshots go on meanwhile. So
// CheckTip is told of it first: whenever it is deleted, either that check or this one sees it.
void Catalog::WatchNewBases(const Manifest& next) {
  for (const FileEntry& file : next.files) {
    {
      const std::lock_guard lock(mutex_);
      if (file.kind != FileKind::kBase || manifest_.Lists(file.key)) continue;
      arriving_bases_.push_back(file);
    }
    try {
      CheckInPlace(files_, directory_, next.world, file);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      arriving_bases_.pop_back();
      throw;
    }
  }
}

bool Catalog::IsListedOrArriving(FileKey key) const {
  const std::lock_guard lock(mutex_);
  return manifest_.Lists(key) ||
         std::ranges::find(arriving_bases_, key, &FileEntry::key) != arriving_bases_.end();
}

bool Catalog::IsNeeded(const std::string& name) const {
  return manifest_.Find(name) != nullptr || maybe_listed_.contains(name) ||
         being_written_.contains(name);
}

std::unique_ptr<GuardedFile> Catalog::Create(const FileEntry& entry) {
  {
    const std::lock_guard turn(turn_to_publish_);
    const bool is_in_place = IsManifestInPlace();
    std::unique_lock lock(mutex_);
    if (manifest_.Find(entry.Name()) != nullptr)
      throw Error(entry.Name() + " is in the store already");
    if (maybe_listed_.contains(entry.Name()) || !published_ || !is_in_place) {
      lock.unlock();
      PublishInTurn([](Manifest&) {});
      lock.lock();
    }
    being_written_.insert(entry.Name());
  }
  const std::string path = PathIn(directory_, entry.Name());
  if (!own_files_.MayReplace(entry.Name()))
    throw NameTakenError(path + " is in the way; it is not this store's, so it is left as it is");
  own_files_.Add(entry);
  return std::make_unique<GuardedFile>(files_.Open(path, FileSystem::Mode::kCreate), path,
                                       entry.key);
}

void Catalog::Release(const FileEntry& entry) {
  {
    const std::lock_guard lock(mutex_);
    if (being_written_.erase(entry.Name()) == 0 || IsNeeded(entry.Name())) return;
  }
  IfPossible([&] { Remove(entry.Name()); });
}

void Catalog::Remove(const std::string& name) {
  if (!own_files_.Remove(name)) TellOfStranger(name);
}

void Catalog::TellOfStranger(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!strangers_.insert(name).second) return;
  notices_.push_back(PathIn(directory_, name) +
                     " is not this store's, and is left as it is; move it away");
}

void Catalog::CheckTip() {
  if (!SeesOwnManifest()) {
    const std::lock_guard turn(turn_to_publish_);
    if (!IsManifestInPlace()) PublishInTurn([](Manifest&) {});
  }
  std::unique_lock lock(mutex_);
  const Manifest manifest = manifest_;
  std::vector<FileEntry> needed = arriving_bases_;
  lock.unlock();
  std::ranges::copy(FilesNeededBy(manifest, manifest.tip), std::back_inserter(needed));
  for (const FileEntry& file : needed) {
    try {
      CheckInPlace(files_, directory_, manifest.world, file);
    } catch (const DamageError&) {
      if (IsListedOrArriving(file.key)) throw;
      return CheckTip();  // Compaction has just replaced it.
    }
  }
}

void Catalog::Tell(std::string notice) {
  const std::lock_guard lock(mutex_);
  notices_.push_back(std::move(notice));
}

std::vector<std::string> Catalog::TakeNotices() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notices_, {});
}

bool Catalog::RemoveUnlisted() {
  const std::vector<std::string> names = files_.List(directory_);
  std::set<std::string> in_use;
  SnapshotNumber next_number{};
  WorldId world{};
  {
    const std::lock_guard lock(mutex_);
    if (!published_) return false;
    in_use = maybe_listed_;
    for (const FileEntry& file : manifest_.files) in_use.insert(file.Name());
    in_use.insert(being_written_.begin(), being_written_.end());
    next_number = manifest_.next_number;
    world = manifest_.world;
  }
  bool has_removed_all = true;
  for (const std::string& name : names) {
    const auto parsed = ParseFileName(name);
    if (!parsed || in_use.contains(name)) continue;
    try {
      // The writer may create a name with its current number, or a later one, at any moment.
      if (parsed->second + 1 < next_number) {
        Remove(name);
      } else if (IsForeign(files_, directory_, name, world)) {
        TellOfStranger(name);
      }
    } catch (const IoError&) {
      has_removed_all = false;
    }
  }
  return has_removed_all;
}

}  // namespace shardkeep::detail
