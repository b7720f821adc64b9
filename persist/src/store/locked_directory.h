// The right to write one directory, kept safe from what people do to files.
//
// Two locks are held. The one on the directory itself cannot be deleted. The one on the file `lock`
// is for a FileSystem that can lock only files, and it is taken again if that file goes.
//
// All access to the directory goes through this object. Each call first checks that the path still
// leads to the locked directory, and then works on that directory and not on the path. So even a
// swap between the check and the call touches nobody else's files.
#pragma once

#include <shardkeep/persist/error.h>
#include <shardkeep/persist/file_system.h>

#include <cerrno>
#include <mutex>

namespace shardkeep::detail {

// The directory has been removed, moved, replaced or taken by another process. Nothing more may be
// written there.
class DirectoryLostError : public IoError {
 public:
  explicit DirectoryLostError(const std::string& what) : IoError(what, kErrorNumber) {}

 private:
#ifdef ESTALE
  static constexpr int kErrorNumber = ESTALE;
#else
  static constexpr int kErrorNumber = ENOLCK;  // Windows has none.
#endif
};

class LockedDirectory final : public FileSystem {
 public:
  // It can only be read until TakeLocks has worked.
  LockedDirectory(FileSystem& files, std::string path);

  // Takes both locks, before any other thread uses it. Returns false if another process has one.
  bool TakeLocks();

  // Gives both up, so that another process can take them. The directory then counts as lost.
  void Release();

  // Throws DirectoryLostError if it is lost. For before a write to a file that is open already.
  void RequireHeld();

  [[nodiscard]] const std::string& Path() const { return path_; }

  // For reading what is left of it after its loss, wherever it has been moved to.
  [[nodiscard]] FileSystem& Unchecked() const {
    return anchored_ != nullptr ? *anchored_ : by_path_;
  }

  // Each of these throws DirectoryLostError once the directory is lost, and for ever after.
  std::unique_ptr<File> Open(const std::string& path, Mode mode) override;
  Entry Probe(const std::string& path) override;
  std::vector<std::string> List(const std::string& directory) override;
  void Rename(const std::string& from, const std::string& to) override;
  void Remove(const std::string& path) override;
  void MakeDirectory(const std::string& path) override;
  void SyncDirectory(const std::string& directory) override;
  std::unique_ptr<FileLock> TryLock(const std::string& path) override;
  std::uint64_t FreeBytes(const std::string& directory) override;

 private:
  FileSystem& Checked();
  FileSystem& ForReading() { return has_been_locked_ ? Checked() : by_path_; }
  bool HoldLockFile();

  std::string path_;
  FileSystem& by_path_;
  std::unique_ptr<FileSystem> anchored_;
  bool has_been_locked_ = false;

  std::mutex mutex_;                          // For all below.
  std::unique_ptr<FileLock> directory_lock_;  // Null where directories cannot be locked.
  std::unique_ptr<FileLock> file_lock_;
  std::string loss_;
};

// Creates `directory` if need be, but not its parent, and locks it. If another process has it, the
// first gives null and the second throws. `files` must outlive the result.
std::shared_ptr<LockedDirectory> TryLockDirectory(FileSystem& files, const std::string& directory);
std::shared_ptr<LockedDirectory> LockDirectory(FileSystem& files, const std::string& directory);

// Throws UsageError if `directory` is an address such as s3://saves, which is no path of this
// machine.
void RefuseUrl(const std::string& directory);

// Empty for the root and for ".".
std::string ParentDirectory(const std::string& directory);

}  // namespace shardkeep::detail
