#include "store/route.h"

#include <algorithm>

namespace shardkeep::detail {
namespace {

// Searches backwards, and lists a route's files as it returns. So a search that fails lists none.
class RouteSearch {
 public:
  RouteSearch(const Manifest& manifest, const IsUsable& is_usable)
      : manifest_(manifest), is_usable_(is_usable) {}

  bool Reach(SnapshotNumber needed) {
    if (dead_ends_.contains(needed)) return false;
    if (ReachWithoutJournal(needed, needed)) return true;
    const FileEntry* const journal = JournalHolding(needed);
    // Compaction may have made a base or a delta of one of this journal's own frames.
    if (journal != nullptr &&
        (ReachWithoutJournal(journal->first, needed) || ReachPredecessorOf(*journal))) {
      route.journals.push_back(*journal);
      return true;
    }
    dead_ends_.insert(needed);
    return false;
  }

  Route route;

 private:
  // Salvage describes files that no manifest vouches for, and one may lead nowhere earlier.
  bool ReachPredecessorOf(const FileEntry& file) {
    return file.predecessor < file.first && Reach(file.predecessor);
  }

  // Reaches the newest that it can of the snapshots from `from` to `to` that have a file of their
  // own.
  bool ReachWithoutJournal(SnapshotNumber from, SnapshotNumber to) {
    std::vector<const FileEntry*> candidates;
    for (const FileEntry& file : manifest_.files) {
      const bool is_of_one = file.kind == FileKind::kBase || file.kind == FileKind::kDelta;
      if (is_of_one && from <= file.first && file.first <= to) candidates.push_back(&file);
    }
    std::ranges::sort(candidates, std::greater(), [](const FileEntry* file) {
      return std::pair(file->first, file->kind == FileKind::kDelta);
    });
    for (const FileEntry* const file : candidates) {
      if (is_usable_ && !is_usable_(*file, file->last)) continue;
      if (file->kind == FileKind::kBase) {
        route.base = *file;
        return true;
      }
      if (ReachPredecessorOf(*file)) {
        route.journals.push_back(*file);
        return true;
      }
    }
    return false;
  }

  [[nodiscard]] const FileEntry* JournalHolding(SnapshotNumber number) const {
    const FileEntry* newest = nullptr;
    for (const FileEntry& file : manifest_.files) {
      if (file.kind != FileKind::kJournal || !file.Holds(number)) continue;
      if (is_usable_ && !is_usable_(file, number)) continue;
      if (newest == nullptr || file.first > newest->first) newest = &file;
    }
    return newest;
  }

  const Manifest& manifest_;
  const IsUsable& is_usable_;
  std::set<SnapshotNumber> dead_ends_;
};

}  // namespace

std::vector<FileEntry> Route::Files() const {
  std::vector<FileEntry> all = {base};
  for (const FileEntry& file : journals) {
    const bool is_taken_up_again = file.kind == FileKind::kJournal &&
                                   all.back().kind == FileKind::kDelta &&
                                   file.first <= all.back().last;
    if (is_taken_up_again)
      std::erase_if(all, [&](const FileEntry& earlier) { return earlier.key == file.key; });
    all.push_back(file);
  }
  return all;
}

SnapshotNumber Route::LastTakenFrom(std::size_t index) const {
  const FileEntry& file = journals.at(index);
  if (file.kind == FileKind::kDelta) return file.last;
  return index + 1 == journals.size() ? target : journals[index + 1].predecessor;
}

std::uint64_t Route::JournalBytes() const { return TotalSize(journals); }

std::span<const FileEntry> Route::Chain() const {
  const auto last = std::find_if(journals.rbegin(), journals.rend(), [](const FileEntry& file) {
    return file.kind == FileKind::kDelta;
  });
  return {journals.begin(), last.base()};
}

std::optional<Route> FindRoute(const Manifest& manifest, SnapshotNumber number,
                               const IsUsable& is_usable) {
  RouteSearch search(manifest, is_usable);
  search.route.target = number;
  if (!search.Reach(number)) return std::nullopt;
  return std::move(search.route);
}

std::vector<FileEntry> FilesNeededBy(const Manifest& manifest, SnapshotNumber number) {
  const std::optional<Route> route = FindRoute(manifest, number);
  return route ? route->Files() : std::vector<FileEntry>();
}

std::uint64_t TotalSize(std::span<const FileEntry> files) {
  std::uint64_t bytes = 0;
  for (const FileEntry& file : files) bytes += file.size;
  return bytes;
}

void FileSet::Add(const std::vector<FileEntry>& files) {
  for (const FileEntry& file : files) Add(file);
}

}  // namespace shardkeep::detail
