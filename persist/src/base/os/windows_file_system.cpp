// Files on Windows. Every handle shares every right, so that, as on Linux, a reader never keeps the
// writer from appending to a file, replacing it or removing it.
#include <shardkeep/persist/file_system.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/at_scope_exit.h"
#include "base/os/paths.h"
#include "base/os/windows_api.h"
#include "base/whole_file.h"

namespace shardkeep {
namespace {

using detail::FailTo;
using detail::NativePath;
using detail::OwnedHandle;

constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
constexpr DWORD kMayBeDirectory = FILE_FLAG_BACKUP_SEMANTICS;

// MinGW 10 hides these two names.
constexpr auto kFileDispositionInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(21);
constexpr auto kFileRenameInfoEx = static_cast<FILE_INFO_BY_HANDLE_CLASS>(22);

// Virus scanners and backup programs open files without sharing them, for a moment. `call` says
// whether it worked, and leaves its error to GetLastError.
template <class Call>
bool RetryWhileHeld(const Call& call, DWORD other_sign = ERROR_SHARING_VIOLATION) {
  constexpr int kTries = 100;
  constexpr DWORD kMillisecondsBetween = 20;
  for (int tries = 1; !call(); ++tries) {
    const DWORD error = ::GetLastError();
    if (tries == kTries || (error != ERROR_SHARING_VIOLATION && error != other_sign)) return false;
    ::Sleep(kMillisecondsBetween);
  }
  return true;
}

// Null if it fails.
OwnedHandle TryOpen(const std::string& path, DWORD access, DWORD disposition, DWORD flags) {
  HANDLE handle = INVALID_HANDLE_VALUE;
  DWORD error = ERROR_SUCCESS;
  {
    const std::wstring native = NativePath(path);
    const auto open = [&] {
      handle =
          ::CreateFileW(native.c_str(), access, kShareAll, nullptr, disposition, flags, nullptr);
      return handle != INVALID_HANDLE_VALUE;
    };
    // While a file is being removed, access to it is denied. A reader must learn that it is gone.
    const bool only_reads = access == 0 || access == GENERIC_READ;
    RetryWhileHeld(open, only_reads ? ERROR_ACCESS_DENIED : ERROR_SHARING_VIOLATION);
    error = ::GetLastError();
  }
  ::SetLastError(error);  // Freeing memory may have changed it.
  return detail::Own(handle);
}

OwnedHandle OpenTo(std::string_view action, const std::string& path, DWORD access,
                   DWORD disposition, DWORD flags) {
  OwnedHandle handle = TryOpen(path, access, disposition, flags);
  if (handle == nullptr) FailTo(action, path);
  return handle;
}

BY_HANDLE_FILE_INFORMATION Describe(HANDLE handle, const std::string& path) {
  BY_HANDLE_FILE_INFORMATION information{};
  if (::GetFileInformationByHandle(handle, &information) == 0) FailTo("look at", path);
  return information;
}

// Nothing if it is absent.
std::optional<BY_HANDLE_FILE_INFORMATION> Describe(const std::string& path) {
  const OwnedHandle handle = TryOpen(path, 0, OPEN_EXISTING, kMayBeDirectory);
  if (handle != nullptr) return Describe(handle.get(), path);
  if (detail::ErrnoOf(::GetLastError()) != ENOENT) FailTo("look at", path);
  return std::nullopt;
}

// No two files that are open have the same.
std::string IdentityOf(const BY_HANDLE_FILE_INFORMATION& file) {
  return detail::Concat(file.dwVolumeSerialNumber, "-", file.nFileIndexHigh, "-",
                        file.nFileIndexLow);
}

OVERLAPPED AtOffset(std::uint64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32U);
  return place;
}

DWORD OneCallsWorth(std::size_t bytes) {
  return static_cast<DWORD>(std::min<std::size_t>(bytes, std::size_t{16} << 20U));
}

// Only NTFS, since Windows 10 version 1709, frees a name while its file is still open.
bool LacksPosixSemantics(DWORD error) {
  return error == ERROR_INVALID_PARAMETER || error == ERROR_INVALID_FUNCTION ||
         error == ERROR_NOT_SUPPORTED || error == ERROR_CALL_NOT_IMPLEMENTED;
}

bool RenameOver(HANDLE file, const std::wstring& name) {
  const std::size_t name_bytes = name.size() * sizeof(wchar_t);
  std::vector<FILE_RENAME_INFO> request(2 + name_bytes / sizeof(FILE_RENAME_INFO));
  request[0].Flags = FILE_RENAME_FLAG_REPLACE_IF_EXISTS | FILE_RENAME_FLAG_POSIX_SEMANTICS;
  request[0].FileNameLength = static_cast<DWORD>(name_bytes);
  const std::span<std::byte> bytes = std::as_writable_bytes(std::span(request));
  std::memcpy(&bytes[offsetof(FILE_RENAME_INFO, FileName)], name.data(), name_bytes);
  const auto ask = [&](FILE_INFO_BY_HANDLE_CLASS kind) {
    return ::SetFileInformationByHandle(file, kind, bytes.data(),
                                        static_cast<DWORD>(bytes.size())) != 0;
  };
  if (ask(kFileRenameInfoEx)) return true;
  if (!LacksPosixSemantics(::GetLastError())) return false;
  request[0].Flags = FILE_RENAME_FLAG_REPLACE_IF_EXISTS;  // The older request's `true`.
  return ask(FileRenameInfo);
}

bool Unlink(HANDLE file) {
  FILE_DISPOSITION_INFO_EX at_once{FILE_DISPOSITION_FLAG_DELETE |
                                   FILE_DISPOSITION_FLAG_POSIX_SEMANTICS};
  if (::SetFileInformationByHandle(file, kFileDispositionInfoEx, &at_once, sizeof at_once) != 0)
    return true;
  if (!LacksPosixSemantics(::GetLastError())) return false;
  FILE_DISPOSITION_INFO once_closed{TRUE};
  return ::SetFileInformationByHandle(file, FileDispositionInfo, &once_closed,
                                      sizeof once_closed) != 0;
}

class WindowsFile final : public File {
 public:
  WindowsFile(std::string path, FileSystem::Mode mode)
      : path_(std::move(path)), is_writable_(mode != FileSystem::Mode::kRead) {
    const bool creates = mode == FileSystem::Mode::kCreate;
    handle_ = OpenTo(creates ? "create" : "open", path_,
                     is_writable_ ? GENERIC_READ | GENERIC_WRITE : GENERIC_READ,
                     creates ? CREATE_ALWAYS : OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL);
  }

  [[nodiscard]] std::uint64_t Size() const override {
    LARGE_INTEGER size{};
    if (::GetFileSizeEx(handle_.get(), &size) == 0) FailTo("measure", path_);
    return static_cast<std::uint64_t>(size.QuadPart);
  }

  std::size_t Read(std::uint64_t offset, std::span<std::byte> into) const override {
    std::size_t done = 0;
    while (done < into.size()) {
      OVERLAPPED place = AtOffset(offset + done);
      DWORD count = 0;
      if (::ReadFile(handle_.get(), into.data() + done, OneCallsWorth(into.size() - done), &count,
                     &place) == 0 &&
          ::GetLastError() != ERROR_HANDLE_EOF)
        FailTo("read", path_);
      if (count == 0) break;
      done += count;
    }
    return done;
  }

  void Write(std::uint64_t offset, std::span<const std::byte> bytes) override {
    for (std::size_t done = 0; done < bytes.size();) {
      OVERLAPPED place = AtOffset(offset + done);
      DWORD count = 0;
      if (::WriteFile(handle_.get(), bytes.data() + done, OneCallsWorth(bytes.size() - done),
                      &count, &place) == 0)
        FailTo("write", path_);
      if (count == 0) FailTo("write", path_, ERROR_DISK_FULL);
      done += count;
    }
  }

  void Truncate(std::uint64_t size) override {
    FILE_END_OF_FILE_INFO end{};
    end.EndOfFile.QuadPart = static_cast<LONGLONG>(size);
    if (::SetFileInformationByHandle(handle_.get(), FileEndOfFileInfo, &end, sizeof end) == 0)
      FailTo("truncate", path_);
  }

  // Flushing takes the right to write.
  void Sync() override {
    const OwnedHandle reopened =
        is_writable_ ? nullptr
                     : detail::Own(::ReOpenFile(handle_.get(), GENERIC_WRITE, kShareAll, 0));
    HANDLE writable = is_writable_ ? handle_.get() : reopened.get();
    if (writable == nullptr || ::FlushFileBuffers(writable) == 0) FailTo("sync", path_);
  }

 private:
  std::string path_;
  bool is_writable_;
  OwnedHandle handle_;
};

// Windows lets go of both kinds of lock when their process ends, in whatever way.
class WindowsLock final : public FileLock {
 public:
  WindowsLock(std::string path, bool is_directory)
      : path_(std::move(path)),
        is_directory_(is_directory),
        handle_(is_directory ? OpenTo("lock", path_, 0, OPEN_EXISTING, kMayBeDirectory)
                             : OpenTo("lock", path_, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS,
                                      FILE_ATTRIBUTE_NORMAL)),
        identity_(IdentityOf(Describe(handle_.get(), path_))) {}
  WindowsLock(const WindowsLock&) = delete;
  WindowsLock& operator=(const WindowsLock&) = delete;

  // Closing the file would unlock it too, but Windows does not promise how soon.
  ~WindowsLock() override {
    OVERLAPPED place = AtOffset(kLockedByte);
    if (!is_directory_) ::UnlockFileEx(handle_.get(), 0, 1, 0, &place);
  }

  bool TryLock() { return is_directory_ ? TryClaimName() : TryLockByte(); }

  [[nodiscard]] bool IsCurrent() const override {
    const std::optional<BY_HANDLE_FILE_INFORMATION> now = Describe(path_);
    return now && IdentityOf(*now) == identity_;
  }

 private:
  // A locked byte cannot be read, so it lies far past the end, where no copying program looks.
  static constexpr std::uint64_t kLockedByte = std::uint64_t{1} << 62U;

  bool TryLockByte() {
    OVERLAPPED place = AtOffset(kLockedByte);
    if (::LockFileEx(handle_.get(), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0,
                     &place) != 0)
      return true;
    if (::GetLastError() != ERROR_LOCK_VIOLATION) FailTo("lock", path_);
    return false;
  }

  // A directory has no bytes to lock. It belongs to whoever makes the event of its name, which is
  // seen by the whole machine. Access is denied if another user has made it.
  bool TryClaimName() {
    const std::string name = "Global\\shardkeep-directory-" + identity_;
    claim_ = detail::Own(::CreateEventA(nullptr, TRUE, FALSE, name.c_str()));
    const DWORD error = ::GetLastError();
    if (claim_ == nullptr && error != ERROR_ACCESS_DENIED) FailTo("lock", path_, error);
    return claim_ != nullptr && error != ERROR_ALREADY_EXISTS;
  }

  std::string path_;
  bool is_directory_;
  OwnedHandle handle_;
  std::string identity_;
  OwnedHandle claim_;
};

// It has no Anchor, and needs none: Windows does not move a directory while a file in it is open.
class WindowsFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const std::string& path, Mode mode) override {
    return std::make_unique<WindowsFile>(path, mode);
  }

  Entry Probe(const std::string& path) override {
    const std::optional<BY_HANDLE_FILE_INFORMATION> found = Describe(path);
    if (!found) return Entry::kAbsent;
    return (found->dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0 ? Entry::kDirectory
                                                                     : Entry::kFile;
  }

  std::vector<std::string> List(const std::string& directory) override {
    const std::wstring pattern = NativePath(detail::PathIn(directory, "*"));
    WIN32_FIND_DATAW entry{};
    HANDLE search = ::FindFirstFileW(pattern.c_str(), &entry);
    if (search == INVALID_HANDLE_VALUE) {
      if (::GetLastError() != ERROR_FILE_NOT_FOUND) FailTo("list", directory);
      return {};  // The root of an empty drive, which has no "." either.
    }
    const detail::AtScopeExit close([search] { ::FindClose(search); });
    std::vector<std::string> names;
    do {
      std::string name = detail::ToUtf8(entry.cFileName);
      if (name != "." && name != "..") names.push_back(std::move(name));
    } while (::FindNextFileW(search, &entry) != 0);
    if (::GetLastError() != ERROR_NO_MORE_FILES) FailTo("list", directory);
    return names;
  }

  // Without POSIX semantics, access is denied for as long as a reader has `to` open.
  void Rename(const std::string& from, const std::string& to) override {
    const OwnedHandle file = OpenTo("rename", from, DELETE, OPEN_EXISTING, kTheNameItself);
    const std::wstring name = NativePath(to);
    if (!RetryWhileHeld([&] { return RenameOver(file.get(), name); }, ERROR_ACCESS_DENIED))
      FailTo("rename", from);
  }

  void Remove(const std::string& path) override {
    const OwnedHandle file = OpenTo("remove", path, DELETE, OPEN_EXISTING, kTheNameItself);
    if (!Unlink(file.get())) FailTo("remove", path);
  }

  void MakeDirectory(const std::string& path) override {
    const std::wstring name = NativePath(path);
    if (::CreateDirectoryW(name.c_str(), nullptr) == 0 && ::GetLastError() != ERROR_ALREADY_EXISTS)
      FailTo("create", path);
  }

  // Flushing takes a right to write, and the right to add a folder is the one most often given.
  void SyncDirectory(const std::string& directory) override {
    const OwnedHandle handle =
        OpenTo("sync", directory, FILE_ADD_SUBDIRECTORY, OPEN_EXISTING, kMayBeDirectory);
    // An SMB share has no such call, so there its server decides when a name is durable.
    if (::FlushFileBuffers(handle.get()) == 0 && ::GetLastError() != ERROR_INVALID_FUNCTION)
      FailTo("sync", directory);
  }

  std::uint64_t FreeBytes(const std::string& directory) override {
    ULARGE_INTEGER free_to_user{};
    const std::wstring name = NativePath(directory) + L'\\';
    if (::GetDiskFreeSpaceExW(name.c_str(), &free_to_user, nullptr, nullptr) == 0)
      FailTo("measure", directory);
    return free_to_user.QuadPart;
  }

  std::unique_ptr<FileLock> TryLock(const std::string& path) override {
    auto lock = std::make_unique<WindowsLock>(path, Probe(path) == Entry::kDirectory);
    if (!lock->TryLock()) return nullptr;
    return lock;
  }

 private:
  static constexpr DWORD kTheNameItself = kMayBeDirectory | FILE_FLAG_OPEN_REPARSE_POINT;
};

}  // namespace

bool detail::IsOnZfs(const std::string& /*path*/) { return false; }

FileSystem& FileSystem::Real() {
  static WindowsFileSystem stateless;
  return stateless;
}

}  // namespace shardkeep
