// Which files of a directory are this store's to change. People copy files in, and move one over
// another, so a name proves nothing: a base or a journal is known by the key in its header.
#pragma once

#include <shardkeep/persist/file_system.h>

#include <map>
#include <mutex>

#include "store/block_format.h"

namespace shardkeep::detail {

// Nothing if the file is absent, or does not start as a base or a journal. One of a later format
// gives an empty header, which is of no world.
std::optional<FileHeader> PeekHeader(FileSystem& files, const std::string& path);

// Whether the file is a base or a journal that no store of `world` can have put under that name.
bool IsForeign(FileSystem& files, const std::string& directory, const std::string& name,
               const WorldId& world);

// Throws DamageError unless the file that `entry` describes is in its place, and is long enough. It
// reads only the header and a journal's last trailer, so it is cheap enough for every snapshot.
void CheckInPlace(FileSystem& files, const std::string& directory, const WorldId& world,
                  const FileEntry& entry);

// Safe on many threads.
class OwnFiles {
 public:
  // Takes stock. Ours are the files that `manifest` lists, and what a crash may have left: the
  // unlisted files of this world other than a backup's, and those with no header.
  OwnFiles(FileSystem& files, std::string directory, const Manifest& manifest);

  void Add(const FileEntry& entry);

  // Whether writing or removing that name would harm nothing but our own.
  [[nodiscard]] bool MayReplace(const std::string& name) const;

  // Returns false, and leaves the file, unless it is ours.
  bool Remove(const std::string& name);

 private:
  FileSystem& files_;
  std::string directory_;
  mutable std::mutex mutex_;             // Never held across I/O.
  std::map<std::string, FileKey> keys_;  // By name; 0 for a leftover with no header.
};

}  // namespace shardkeep::detail
