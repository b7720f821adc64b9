#include <fcntl.h>
#include <shardkeep/persist/error.h>
#include <shardkeep/persist/file_system.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/concat.h"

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

class PosixFile final : public File, public FileLock {
 public:
  // O_NONBLOCK means nothing to a regular file, and keeps a FIFO from hanging the open.
  PosixFile(std::string path, int flags)
      : path_(std::move(path)), descriptor_(Retry([&] {
          return ::open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, kFileMode);
        })) {
    if (descriptor_ < 0) Fail((flags & O_CREAT) != 0 ? "create" : "open", path_);
  }
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { ::close(descriptor_); }

  [[nodiscard]] std::uint64_t Size() const override {
    struct stat status{};
    if (::fstat(descriptor_, &status) != 0) Fail("measure", path_);
    return static_cast<std::uint64_t>(status.st_size);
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

  void SyncAll() {
    if (::fsync(descriptor_) != 0) Fail("sync", path_);
  }

  bool TryLock() {
    if (Retry([&] { return ::flock(descriptor_, LOCK_EX | LOCK_NB); }) == 0) return true;
    if (errno != EWOULDBLOCK) Fail("lock", path_);
    return false;
  }

 private:
  std::string path_;
  int descriptor_;
};

class PosixFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const std::string& path, Mode mode) override {
    if (mode == Mode::kCreate) return std::make_unique<PosixFile>(path, O_RDWR | O_CREAT | O_TRUNC);
    return std::make_unique<PosixFile>(path, mode == Mode::kRead ? O_RDONLY : O_RDWR);
  }

  Entry Probe(const std::string& path) override {
    struct stat status{};
    if (::stat(path.c_str(), &status) == 0)
      return S_ISDIR(status.st_mode) ? Entry::kDirectory : Entry::kFile;
    if (errno != ENOENT) Fail("look at", path);
    return Entry::kAbsent;
  }

  std::vector<std::string> List(const std::string& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator at(directory, error), end; at != end;
         at.increment(error)) {
      names.push_back(at->path().filename());
    }
    if (error) Fail("list", directory, error.value());
    return names;
  }

  void Rename(const std::string& from, const std::string& to) override {
    if (::rename(from.c_str(), to.c_str()) != 0) Fail("rename", from);
  }

  void Remove(const std::string& path) override {
    if (::unlink(path.c_str()) != 0) Fail("remove", path);
  }

  void MakeDirectory(const std::string& path) override {
    if (::mkdir(path.c_str(), kDirectoryMode) != 0 && errno != EEXIST) Fail("create", path);
  }

  void SyncDirectory(const std::string& directory) override {
    PosixFile(directory, O_RDONLY | O_DIRECTORY).SyncAll();
  }

  std::unique_ptr<FileLock> TryLock(const std::string& path) override {
    auto file = std::make_unique<PosixFile>(
        path, Probe(path) == Entry::kDirectory ? O_RDONLY : O_RDWR | O_CREAT);
    if (!file->TryLock()) return nullptr;
    return file;
  }
};

}  // namespace

FileSystem& FileSystem::Real() {
  static PosixFileSystem stateless;
  return stateless;
}

}  // namespace shardkeep
