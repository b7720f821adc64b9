#include "store/catalog.h"

#include <algorithm>
#include <filesystem>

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

void Catalog::Note(const Change& change) {
  const std::lock_guard lock(mutex_);
  change(manifest_);
}

void Catalog::Publish(const Change& change) {
  const std::lock_guard lock(mutex_);
  Manifest next = manifest_;
  change(next);
  PublishLocked(std::move(next));
}

void Catalog::PublishLocked(Manifest next) {
  SHARDKEEP_CHECK(std::ranges::count(next.files, true, &FileEntry::open) <= 1,
                  "at most one journal is open");
  SHARDKEEP_CHECK(next.world == manifest_.world && next.tip >= manifest_.tip,
                  "a store's newest snapshot never goes back");
  const std::string draft = PathIn(directory_, kNewManifestName);
  WriteDraft(files_, draft, AsBytes(FormatManifest(next)));
  for (const FileEntry& entry : next.files) maybe_listed_.insert(entry.Name());
  files_.Rename(draft, PathIn(directory_, kManifestName));
  files_.SyncDirectory(directory_);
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
    const std::lock_guard lock(mutex_);
    if (manifest_.Find(entry.Name()) != nullptr)
      throw Error(entry.Name() + " is in the store already");
    if (maybe_listed_.contains(entry.Name()) || !published_) PublishLocked(manifest_);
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
  std::vector<std::string> names = files_.List(directory_);
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(names, [&](const std::string& name) {
      // The writer may create a name with its current number, or a later one, at any moment.
      const auto parsed = ParseFileName(name);
      return !published_ || !parsed || parsed->second + 1 >= manifest_.next_number ||
             IsNeeded(name);
    });
  }
  for (const std::string& name : names)
    IfPossible([&] { files_.Remove(PathIn(directory_, name)); });
}

}  // namespace shardkeep::detail
