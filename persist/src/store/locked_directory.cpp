#include "store/locked_directory.h"

#include <filesystem>

#include "base/os/paths.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "store/manifest.h"

namespace shardkeep::detail {
namespace {

// A missing parent is most likely a disk that is not mounted.
void MakeUnlessThere(FileSystem& files, const std::string& directory) {
  if (files.Probe(directory) != FileSystem::Entry::kAbsent) return;
  if (const std::string parent = ParentDirectory(directory); !parent.empty())
    RequireMountedDirectory(files, parent);
  files.MakeDirectory(directory);
}

}  // namespace

std::string ParentDirectory(const std::string& directory) {
  const std::string share = directory.substr(0, SizeOfShare(directory));
  std::filesystem::path path = AsPath(directory.substr(share.size())).lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (path == path.root_path() || path.filename() == "." || path.filename() == "..") return "";
  return path.has_parent_path() ? share + PathText(path.parent_path()) : ".";
}

void RefuseUrl(const std::string& directory) {
  const std::size_t scheme_end = directory.find("://");
  if (scheme_end == std::string::npos || directory.find('/') < scheme_end) return;
  throw UsageError(Concat(Printable(directory),
                          " is an address, but a directory on this machine is needed\n"
                          "  To keep a copy in S3, add a [replica] section to the config."));
}

std::shared_ptr<LockedDirectory> TryLockDirectory(FileSystem& files, const std::string& directory) {
  RefuseUrl(directory);
  MakeUnlessThere(files, directory);
  auto directory_to_lock = std::make_shared<LockedDirectory>(files, directory);
  return directory_to_lock->TakeLocks() ? directory_to_lock : nullptr;
}

std::shared_ptr<LockedDirectory> LockDirectory(FileSystem& files, const std::string& directory) {
  if (auto locked = TryLockDirectory(files, directory)) return locked;
  throw Error(Concat(directory, " is in use by another process, which holds its lock",
                     "\n  To ask a server there: shardkeep admin --data ", ShellWord(directory),
                     " status"));
}

LockedDirectory::LockedDirectory(FileSystem& files, std::string path)
    : path_(std::move(path)), by_path_(files), loss_(path_ + " is not locked yet") {}

bool LockedDirectory::TakeLocks() {
  try {
    directory_lock_ = by_path_.TryLock(path_);
    if (directory_lock_ == nullptr) return false;
  } catch (const IoError& error) {
    if (error.ErrorNumber() != EISDIR) throw;  // A game's own FileSystem may lock files only.
  }
  anchored_ = by_path_.Anchor(path_);
  loss_.clear();
  has_been_locked_ = true;
  return HoldLockFile();
}

void LockedDirectory::Release() {
  const std::lock_guard lock(mutex_);
  loss_ = path_ + " has been handed to another process";
  file_lock_.reset();
  directory_lock_.reset();
}

// Takes it, unless it is held already. Returns false if another process has it.
bool LockedDirectory::HoldLockFile() {
  const std::lock_guard lock(mutex_);
  if (loss_.empty() && directory_lock_ != nullptr && !directory_lock_->IsCurrent())
    loss_ = path_ + " has been removed, moved or replaced";
  if (!loss_.empty()) throw DirectoryLostError(loss_);
  if (file_lock_ != nullptr && file_lock_->IsCurrent()) return true;
  file_lock_.reset();  // It may have been moved away and back, and would then keep us out.
  file_lock_ = Unchecked().TryLock(PathIn(path_, kLockName));
  if (file_lock_ == nullptr)
    loss_ = Concat("another process has taken ", path_, ", since its lock file was removed");
  return file_lock_ != nullptr;
}

void LockedDirectory::RequireHeld() {
  if (!HoldLockFile()) throw DirectoryLostError(loss_);  // Constant once it is set.
}

FileSystem& LockedDirectory::Checked() {
  RequireHeld();
  return Unchecked();
}

std::unique_ptr<File> LockedDirectory::Open(const std::string& path, Mode mode) {
  return (mode == Mode::kRead ? ForReading() : Checked()).Open(path, mode);
}
FileSystem::Entry LockedDirectory::Probe(const std::string& path) {
  return ForReading().Probe(path);
}
std::vector<std::string> LockedDirectory::List(const std::string& directory) {
  return ForReading().List(directory);
}
void LockedDirectory::Rename(const std::string& from, const std::string& to) {
  Checked().Rename(from, to);
}
void LockedDirectory::Remove(const std::string& path) { Checked().Remove(path); }
void LockedDirectory::MakeDirectory(const std::string& path) { Checked().MakeDirectory(path); }
void LockedDirectory::SyncDirectory(const std::string& directory) {
  Checked().SyncDirectory(directory);
}
std::uint64_t LockedDirectory::FreeBytes(const std::string& directory) {
  return Checked().FreeBytes(directory);
}
std::unique_ptr<FileLock> LockedDirectory::TryLock(const std::string& path) {
  return Checked().TryLock(path);
}

}  // namespace shardkeep::detail
