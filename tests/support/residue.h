// Looks for text that should be gone, in files as they lie and in each of their blocks.
#pragma once

#include "base/whole_file.h"
#include "store/file_scan.h"
#include "support/testing.h"

namespace shardkeep::test {

inline bool FileHas(FileSystem& files, const std::string& path, std::string_view text) {
  const std::string bytes = detail::ReadWholeFile(files, path, UINT32_MAX);
  if (bytes.find(text) != std::string::npos) return true;
  if (!detail::LooksLikeStoreFile(detail::AsBytes(bytes))) return false;
  const detail::StoreFile file(files, path);
  detail::BlockBuffer buffer;
  bool has_it = false;
  const auto search = [&](const detail::BlockPlace& block) {
    has_it =
        has_it || detail::AsText(file.ReadPayload(block, buffer)).find(text) != std::string::npos;
  };
  ForEachSurvivingBlock(file, file.Size(), search, [] {});
  return has_it;
}

// The paths of those below a directory, a line each.
// NOLINTNEXTLINE(misc-no-recursion)
inline std::string FilesWith(std::string_view text, const std::string& directory,
                             FileSystem& files = FileSystem::Real()) {
  std::string found;
  for (const std::string& name : files.List(directory)) {
    const std::string path = detail::PathIn(directory, name);
    if (files.Probe(path) == FileSystem::Entry::kDirectory) {
      found += FilesWith(text, path, files);
    } else if (name != detail::kSocketName) {
      detail::IfPossible(
          [&] { found += FileHas(files, path, text) ? path + "\n" : ""; });  // It may be pruned.
    }
  }
  return found;
}

}  // namespace shardkeep::test
