// Which files does snapshot N need? Loading, pruning, compaction and replication all ask here.
//
// A snapshot is a base with the journal frames after it. Each journal names its predecessor: the
// snapshot that its first frame applies to. So a route is found backwards, from journal to
// predecessor, until a base holds a snapshot on the way. Going back with --from leaves several
// timelines in one store, and following predecessors is what keeps a route on its own.
//
// A delta is like a journal of one frame, whose predecessor is an earlier restore point. A snapshot
// that has both a delta and a base is reached by the delta, which is how pruning comes to drop the
// base. So whoever gives a snapshot a base that is to stay takes its delta off the list.
#pragma once

#include <set>
#include <span>

#include "store/manifest.h"

namespace shardkeep::detail {

// The files that give one snapshot: a base, then journals and deltas in order.
struct Route {
  FileEntry base;
  std::vector<FileEntry> journals;  // One comes twice if a delta passes over some of its frames.
  SnapshotNumber target{};

  [[nodiscard]] std::vector<FileEntry> Files() const;  // Each of them once.
  [[nodiscard]] const FileEntry& Last() const { return journals.empty() ? base : journals.back(); }
  [[nodiscard]] std::uint64_t JournalBytes() const;

  // The snapshot at which the route leaves `journals[index]`.
  [[nodiscard]] SnapshotNumber LastTakenFrom(std::size_t index) const;

  // Those of `journals` up to the last delta.
  [[nodiscard]] std::span<const FileEntry> Chain() const;
};

// Whether a file can be read as far as a snapshot that it holds.
using IsUsable = std::function<bool(const FileEntry&, SnapshotNumber)>;

// The route to `number`, if the store has one.
std::optional<Route> FindRoute(const Manifest& manifest, SnapshotNumber number,
                               const IsUsable& is_usable = nullptr);

// The files of that route, the base first. None if there is no route.
std::vector<FileEntry> FilesNeededBy(const Manifest& manifest, SnapshotNumber number);

std::uint64_t TotalSize(std::span<const FileEntry> files);

// A set of files, such as those that pruning must keep.
class FileSet {
 public:
  void Add(const FileEntry& file) { keys_.insert(file.key); }
  void Add(const std::vector<FileEntry>& files);
  void AddNeededBy(const Manifest& manifest, SnapshotNumber number) {
    Add(FilesNeededBy(manifest, number));
  }

  [[nodiscard]] bool Contains(const FileEntry& file) const { return keys_.contains(file.key); }

 private:
  std::set<FileKey> keys_;
};

}  // namespace shardkeep::detail
