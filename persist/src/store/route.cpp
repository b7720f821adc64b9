#include "store/route.h"

#include <algorithm>

namespace shardkeep::detail {
namespace {

// The newest usable file of that kind that holds any snapshot from `from` to `to`.
const FileEntry* NewestHolding(const Manifest& manifest, FileKind kind, SnapshotNumber from,
                               SnapshotNumber to, const IsUsable& is_usable) {
  const FileEntry* newest = nullptr;
  for (const FileEntry& file : manifest.files) {
    const bool is_empty = file.last < file.first;
    if (file.kind != kind || is_empty || file.first > to || file.last < from) continue;
    if (is_usable && !is_usable(file, std::min(file.last, to))) continue;
    if (newest == nullptr || file.first > newest->first) newest = &file;
  }
  return newest;
}

}  // namespace

std::vector<FileEntry> Route::Files() const {
  std::vector<FileEntry> all = {base};
  all.insert(all.end(), journals.begin(), journals.end());
  return all;
}

std::uint64_t Route::JournalBytes() const {
  std::uint64_t bytes = 0;
  for (const FileEntry& journal : journals) bytes += journal.size;
  return bytes;
}

std::optional<Route> FindRoute(const Manifest& manifest, SnapshotNumber number,
                               const IsUsable& is_usable) {
  Route route;
  route.target = number;
  for (SnapshotNumber needed = number;;) {
    const FileEntry* base = NewestHolding(manifest, FileKind::kBase, needed, needed, is_usable);
    if (base == nullptr) {
      const FileEntry* const journal =
          NewestHolding(manifest, FileKind::kJournal, needed, needed, is_usable);
      // Salvage describes files that no manifest vouches for, and one may lead nowhere earlier.
      if (journal == nullptr || journal->predecessor >= needed) return std::nullopt;
      route.journals.insert(route.journals.begin(), *journal);
      // Compaction may have made a base of one of this journal's own frames.
      base = NewestHolding(manifest, FileKind::kBase, journal->first, needed, is_usable);
      needed = journal->predecessor;
    }
    if (base != nullptr) {
      route.base = *base;
      return route;
    }
  }
}

std::vector<FileEntry> FilesNeededBy(const Manifest& manifest, SnapshotNumber number) {
  const std::optional<Route> route = FindRoute(manifest, number);
  return route ? route->Files() : std::vector<FileEntry>();
}

void FileSet::Add(const std::vector<FileEntry>& files) {
  for (const FileEntry& file : files) Add(file);
}

}  // namespace shardkeep::detail
