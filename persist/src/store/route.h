// Which files does snapshot N need? Loading, pruning, compaction and replication all ask here.
//
// A snapshot is a base with the journal frames after it. Each journal names its predecessor: the
// snapshot that its first frame applies to. So a route is found backwards, from journal to
// predecessor, until a base holds a snapshot on the way. Going back with --from leaves several
// timelines in one store, and following predecessors is what keeps a route on its own.
#pragma once

#include <set>

#include "store/manifest.h"

namespace shardkeep::detail {

// The files that give one snapshot: a base, then journals in order.
struct Route {
  FileEntry base;
  std::vector<FileEntry> journals;
  SnapshotNumber target{};

  [[nodiscard]] std::vector<FileEntry> Files() const;
  [[nodiscard]] std::uint64_t JournalBytes() const;
};

// Whether a file can be read as far as a snapshot that it holds.
using IsUsable = std::function<bool(const FileEntry&, SnapshotNumber)>;

// The shortest route to `number`, if the store has one.
std::optional<Route> FindRoute(const Manifest& manifest, SnapshotNumber number,
                               const IsUsable& is_usable = nullptr);

// The files of that route, the base first. None if there is no route.
std::vector<FileEntry> FilesNeededBy(const Manifest& manifest, SnapshotNumber number);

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
