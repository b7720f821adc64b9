#include <dirent.h>
#include <fcntl.h>
#include <shardkeep/persist/error.h>
#include <shardkeep/persist/file_system.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <system_error>

#include "base/os/paths.h"
#include "base/whole_file.h"

namespace shardkeep {
namespace {

// Saves hold password hashes, so others get no access.
constexpr mode_t kFileMode = 0640;
constexpr mode_t kDirectoryMode = 0750;

[[noreturn]] void Fail(std::string_view action, const std::string& path, int error = errno) {
  throw IoError(
      detail::Concat(path, ": cannot ", action, ": ", std::generic_category().message(error)),
      error);
}

template <class Call>
auto Retry(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// A path as the system's *at calls take it.
struct Place {
  int directory = AT_FDCWD;
  std::string relative;
  std::string path;  // For messages.

  // Nothing if it is absent.
  [[nodiscard]] std::optional<struct stat> Status() const {
    struct stat status{};
    if (::fstatat(directory, relative.c_str(), &status, 0) == 0) return status;
    if (errno != ENOENT) Fail("look at", path);
    return std::nullopt;
  }
};

class PosixFile final : public File {
 public:
  // O_NONBLOCK means nothing to a regular file, and keeps a FIFO from hanging the open.
  PosixFile(const Place& place, int flags)
      : path_(place.path), descriptor_(Retry([&] {
          return ::openat(place.directory, place.relative.c_str(), flags | O_CLOEXEC | O_NONBLOCK,
                          kFileMode);
        })) {
    if (descriptor_ < 0) Fail((flags & O_CREAT) != 0 ? "create" : "open", path_);
  }
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { ::close(descriptor_); }

  [[nodiscard]] int Descriptor() const { return descriptor_; }

  [[nodiscard]] struct stat Status() const {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) Fail("measure", path_);
    return status;
  }

  [[nodiscard]] std::uint64_t Size() const override {
    return static_cast<std::uint64_t>(Status().st_size);
  }

  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      const ssize_t count = Retry([&] {
        return ::pread(descriptor_, into.data() + done, into.size() - done,
                       static_cast<off_t>(offset + done));
      });
      if (count < 0) Fail("read", path_);
      if (count == 0) break;
      done += static_cast<std::size_t>(count);
    }
    return done;
  }

  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = Retry([&] {
        return ::pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                        static_cast<off_t>(offset + done));
      });
      if (count <= 0) Fail("write", path_, count == 0 ? ENOSPC : errno);
      done += static_cast<std::size_t>(count);
    }
  }

  void Truncate(std::uint64_t size) override {
    if (Retry([&] { return ::ftruncate(descriptor_, static_cast<off_t>(size)); }) != 0)
      Fail("truncate", path_);
  }

  // fdatasync also flushes a change of size, which is all the metadata that a reader needs.
  void Sync() override {
    if (::fdatasync(descriptor_) != 0) Fail("sync", path_);
  }

  // Without the WAIT flags this does not consume a write error, so Sync still reports it.
  void StartWriteback(std::uint64_t offset, std::uint64_t size) override {
    ::sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(size),
                      SYNC_FILE_RANGE_WRITE);
  }

  void DropCache() override { ::posix_fadvise(descriptor_, 0, 0, POSIX_FADV_DONTNEED); }

  void SyncAll() {
    if (::fsync(descriptor_) != 0) Fail("sync", path_);
  }

 private:
  std::string path_;
  int descriptor_;
};

// It holds its file open, so no other file can get that inode's number meanwhile.
class PosixLock final : public FileLock {
 public:
  PosixLock(Place place, int flags)
      : place_(std::move(place)), file_(place_, flags), locked_(file_.Status()) {}

  bool TryLock() {
    if (Retry([&] { return ::flock(file_.Descriptor(), LOCK_EX | LOCK_NB); }) == 0) return true;
    if (errno != EWOULDBLOCK) Fail("lock", place_.path);
    return false;
  }

  // The path "." leads to a directory even after that has been removed.
  [[nodiscard]] bool IsCurrent() const override {
    struct stat now{};
    if (::fstatat(place_.directory, place_.relative.c_str(), &now, 0) == 0)
      return now.st_dev == locked_.st_dev && now.st_ino == locked_.st_ino && now.st_nlink != 0;
    if (errno != ENOENT && errno != ENOTDIR && errno != ESTALE) Fail("look at", place_.path);
    return false;
  }

 private:
  Place place_;
  PosixFile file_;
  struct stat locked_;
};

class PosixFileSystem final : public FileSystem {
 public:
  PosixFileSystem() = default;
  explicit PosixFileSystem(const Place& anchor)
      : anchor_(std::in_place, anchor, O_PATH | O_DIRECTORY), anchor_path_(anchor.path) {}

  std::unique_ptr<File> Open(const std::string& path, Mode mode) override {
    if (mode == Mode::kCreate)
      return std::make_unique<PosixFile>(Locate(path), O_RDWR | O_CREAT | O_TRUNC);
    return std::make_unique<PosixFile>(Locate(path), mode == Mode::kRead ? O_RDONLY : O_RDWR);
  }

  Entry Probe(const std::string& path) override {
    const std::optional<struct stat> status = Locate(path).Status();
    if (!status) return Entry::kAbsent;
    return S_ISDIR(status->st_mode) ? Entry::kDirectory : Entry::kFile;
  }

  std::vector<std::string> List(const std::string& directory) override {
    const Place place = Locate(directory);
    dirent** entries = nullptr;
    const int count =
        ::scandirat(place.directory, place.relative.c_str(), &entries, nullptr, nullptr);
    if (count < 0) Fail("list", directory);
    std::vector<std::string> names;
    for (dirent* const entry : std::span(entries, static_cast<std::size_t>(count))) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      std::free(entry);
    }
    std::free(static_cast<void*>(entries));
    return names;
  }

  void Rename(const std::string& from, const std::string& to) override {
    const Place old_place = Locate(from);
    const Place new_place = Locate(to);
    if (::renameat(old_place.directory, old_place.relative.c_str(), new_place.directory,
                   new_place.relative.c_str()) != 0)
      Fail("rename", from);
  }

  // NFS refuses the flag. Its link is decided by the server, whatever this client has cached.
  bool RenameUnlessTaken(const std::string& from, const std::string& to) override {
    const Place old_place = Locate(from);
    const Place new_place = Locate(to);
    if (::renameat2(old_place.directory, old_place.relative.c_str(), new_place.directory,
                    new_place.relative.c_str(), RENAME_NOREPLACE) == 0)
      return true;
    if (errno == EINVAL && ::linkat(old_place.directory, old_place.relative.c_str(),
                                    new_place.directory, new_place.relative.c_str(), 0) == 0) {
      Remove(from);
      return true;
    }
    if (errno != EEXIST) Fail("rename", from);
    return false;
  }

  std::uint64_t FreeBytes(const std::string& directory) override {
    struct statvfs status{};
    const PosixFile opened(Locate(directory), O_RDONLY | O_DIRECTORY);
    if (::fstatvfs(opened.Descriptor(), &status) != 0) Fail("measure", directory);
    return std::uint64_t{status.f_bavail} * status.f_frsize;
  }

  void Remove(const std::string& path) override {
    const Place place = Locate(path);
    const int flags = Probe(path) == Entry::kDirectory ? AT_REMOVEDIR : 0;
    if (::unlinkat(place.directory, place.relative.c_str(), flags) != 0) Fail("remove", path);
  }

  void MakeDirectory(const std::string& path) override {
    const Place place = Locate(path);
    if (::mkdirat(place.directory, place.relative.c_str(), kDirectoryMode) != 0 && errno != EEXIST)
      Fail("create", path);
  }

  void SyncDirectory(const std::string& directory) override {
    PosixFile(Locate(directory), O_RDONLY | O_DIRECTORY).SyncAll();
  }

  std::unique_ptr<FileLock> TryLock(const std::string& path) override {
    auto lock = std::make_unique<PosixLock>(
        Locate(path), Probe(path) == Entry::kDirectory ? O_RDONLY : O_RDWR | O_CREAT);
    if (!lock->TryLock()) return nullptr;
    return lock;
  }

  std::unique_ptr<FileSystem> Anchor(const std::string& directory) override {
    return std::make_unique<PosixFileSystem>(Locate(directory));
  }

 private:
  [[nodiscard]] Place Locate(const std::string& path) const {
    if (anchor_ && path == anchor_path_) return {anchor_->Descriptor(), ".", path};
    const std::string inside = detail::PathIn(anchor_path_, "");
    if (anchor_ && path.starts_with(inside))
      return {anchor_->Descriptor(), path.substr(inside.size()), path};
    return {AT_FDCWD, path, path};
  }

  std::optional<PosixFile> anchor_;
  std::string anchor_path_;
};

}  // namespace

bool detail::IsOnZfs(const std::string& path) {
  constexpr std::int64_t kZfsMagic = 0x2FC12FC1;
  struct statfs status{};
  return ::statfs(path.c_str(), &status) == 0 && status.f_type == kZfsMagic;
}

FileSystem& FileSystem::Real() {
  static PosixFileSystem stateless;
  return stateless;
}

}  // namespace shardkeep
