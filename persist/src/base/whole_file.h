#pragma once

#include <shardkeep/persist/error.h>
#include <shardkeep/persist/file_system.h>

#include <cerrno>

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {

inline std::string PathIn(std::string_view directory, std::string_view name) {
  return Concat(directory, directory.ends_with('/') ? "" : "/", name);
}

// For a directory that we never make, since a disk that is not mounted would then go unnoticed.
template <class Failure = Error>
void RequireMountedDirectory(FileSystem& files, const std::string& path) {
  if (files.Probe(path) != FileSystem::Entry::kDirectory)
    throw Failure(path + " is not a directory; make it, or mount its disk");
}

inline std::string ReadWholeFile(FileSystem& files, const std::string& path,
                                 std::uint64_t limit = 64'000'000) {
  const std::unique_ptr<File> file = files.Open(path, FileSystem::Mode::kRead);
  const std::uint64_t size = file->Size();
  if (size > limit)
    throw DamageError(Concat(path, " is larger than the limit of ", FormatBytes(limit)));
  std::string text(size, '\0');
  text.resize(file->Read(0, std::as_writable_bytes(std::span(text))));
  return text;
}

// Writes and syncs a file that is then to be renamed over another. An earlier draft is removed, not
// emptied: after a failed rename it may be that other file too.
inline void WriteDraft(FileSystem& files, const std::string& path,
                       std::span<const std::byte> bytes) {
  if (files.Probe(path) != FileSystem::Entry::kAbsent) files.Remove(path);
  const std::unique_ptr<File> file = files.Open(path, FileSystem::Mode::kCreate);
  file->Write(0, bytes);
  file->Sync();
}

// Replaces a small file durably, in one step, by way of a draft named NAME.tmp.
inline void ReplaceFile(FileSystem& files, const std::string& directory, std::string_view name,
                        std::span<const std::byte> bytes) {
  const std::string path = PathIn(directory, name);
  WriteDraft(files, path + ".tmp", bytes);
  files.Rename(path + ".tmp", path);
  files.SyncDirectory(directory);
}

// Whether making room would mend it: the disk, a quota or the limit on a file's size is used up.
inline bool IsLackOfSpace(const IoError& error) {
  const int cause = error.ErrorNumber();
#ifdef EDQUOT  // Windows has none.
  if (cause == EDQUOT) return true;
#endif
  return cause == ENOSPC || cause == EFBIG;
}

inline bool IsLackOfPermission(const IoError& error) {
  return error.ErrorNumber() == EACCES || error.ErrorNumber() == EPERM;
}

// For clean-up that nothing depends on: an IoError is dropped.
template <class Action>
void IfPossible(const Action& action) {
  try {
    action();
  } catch (const IoError&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace shardkeep::detail
