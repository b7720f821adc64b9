#include "store/catalog.h"

#include <algorithm>
#include <filesystem>

#include "base/at_scope_exit.h"
#include "base/invariant.h"
#include "base/whole_file.h"

namespace shardkeep::detail {
namespace {

// Empty for the root and for ".".
std::string ParentOf(const std::string& directory) {
  std::filesystem::path path = std::filesystem::path(directory).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (path == path.root_path() || path.filename() == "." || path.filename() == "..") return "";
  return path.has_parent_path() ? path.parent_path().string() : ".";
}

void MakeDirectories(FileSystem& files, const std::string& directory) {
  if (directory.empty() || files.Probe(directory) != FileSystem::Entry::kAbsent) return;
  MakeDirectories(files, ParentOf(directory));
  files.MakeDirectory(directory);
}

}  // namespace

std::unique_ptr<FileLock> LockDirectory(FileSystem& files, const std::string& directory) {
  MakeDirectories(files, directory);
  std::unique_ptr<FileLock> lock = files.TryLock(PathIn(directory, kLockName));
  if (lock == nullptr) {
    throw Error(Concat(
        directory, " is in use by another process, which holds ", PathIn(directory, kLockName),
        "\n  To ask a server there: shardkeep admin --data ", ShellWord(directory), " status"));
  }
  return lock;
}

void BeginStore(Catalog& catalog) {
  // Any of the directories above may be new, made by this process or by one that was killed.
  for (std::string above = ParentOf(catalog.Directory()); !above.empty(); above = ParentOf(above)) {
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

Catalog::Catalog(FileSystem& files, std::string directory, Manifest manifest)
    : files_(files), directory_(std::move(directory)), manifest_(std::move(manifest)) {}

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

void Catalog::PublishInTurn(const Change& change) {
  Manifest next;
  {
    const std::lock_guard lock(mutex_);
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
  WriteDraft(files_, draft, AsBytes(FormatManifest(next)));
  {
    const std::lock_guard lock(mutex_);
    for (const FileEntry& entry : next.files) maybe_listed_.insert(entry.Name());
  }
  files_.Rename(draft, PathIn(directory_, kManifestName));
  files_.SyncDirectory(directory_);

  const std::lock_guard lock(mutex_);
  for (const Change& note : *noted_while_publishing_) note(next);
  manifest_ = std::move(next);
  maybe_listed_.clear();
  published_ = true;
}

bool Catalog::IsNeeded(const std::string& name) const {
  return manifest_.Find(name) != nullptr || maybe_listed_.contains(name) ||
         being_written_.contains(name);
}

std::unique_ptr<File> Catalog::Create(const FileEntry& entry) {
  {
    const std::lock_guard turn(turn_to_publish_);
    std::unique_lock lock(mutex_);
    if (manifest_.Find(entry.Name()) != nullptr)
      throw Error(entry.Name() + " is in the store already");
    if (maybe_listed_.contains(entry.Name()) || !published_) {
      lock.unlock();
      PublishInTurn([](Manifest&) {});
      lock.lock();
    }
    being_written_.insert(entry.Name());
  }
  return files_.Open(PathIn(directory_, entry.Name()), FileSystem::Mode::kCreate);
}

void Catalog::Release(const FileEntry& entry) {
  {
    const std::lock_guard lock(mutex_);
    if (being_written_.erase(entry.Name()) == 0 || IsNeeded(entry.Name())) return;
  }
  IfPossible([&] { files_.Remove(PathIn(directory_, entry.Name())); });
}

void Catalog::RemoveUnlisted() {
  const std::vector<std::string> names = files_.List(directory_);
  std::vector<std::pair<FileKind, SnapshotNumber>> listed;
  std::set<std::string> in_use;
  SnapshotNumber next_number{};
  {
    const std::lock_guard lock(mutex_);
    if (!published_) return;
    for (const FileEntry& file : manifest_.files) listed.emplace_back(file.kind, file.first);
    in_use = maybe_listed_;
    in_use.insert(being_written_.begin(), being_written_.end());
    next_number = manifest_.next_number;
  }
  for (const std::string& name : names) {
    const auto parsed = ParseFileName(name);
    // The writer may create a name with its current number, or a later one, at any moment.
    if (!parsed || parsed->second + 1 >= next_number) continue;
    if (in_use.contains(name) || std::ranges::find(listed, *parsed) != listed.end()) continue;
    IfPossible([&] { files_.Remove(PathIn(directory_, name)); });
  }
}

}  // namespace shardkeep::detail
