// The one object of a replica that changes: which objects hold which files. See docs/format.md.
#pragma once

#include <map>

#include "base/concat.h"
#include "store/manifest.h"

namespace shardkeep::detail {

// One object, which holds a file's bytes from the end of the piece before. No name is used twice.
struct Piece {
  std::uint64_t end = 0;
  std::uint64_t term = 0;
  std::uint64_t number = 0;  // Within the term.
};

struct RemoteFile {
  FileEntry entry;  // As far as it is stored, and never open.
  std::vector<Piece> pieces;
};

struct RemoteManifest {
  WriterId writer{};
  std::uint64_t term = 0;  // Rises each time a writer claims the replica.
  Manifest contents;
  std::map<FileKey, std::vector<Piece>> pieces;
};

std::string FormatRemoteManifest(const RemoteManifest& manifest);
RemoteManifest ParseRemoteManifest(ByteSpan bytes, std::string_view subject);

// A slot that only the replica has: the last snapshot of a primary that was replaced during an
// outage. Its number follows.
inline constexpr std::string_view kBeforeTakeover = "before-takeover-";
inline constexpr int kBeforeTakeoversKept = 3;

inline bool IsLeftByTakeover(const RestorePoint& point) {
  return point.name == Concat(kBeforeTakeover, point.number);
}

// Names, below a replica's prefix.
inline constexpr const char* kRemoteManifestName = "manifest";
std::string ObjectFolder(const WorldId& world);
std::string ObjectName(const WorldId& world, const FileEntry& file, const Piece& piece);

bool ListsObject(const RemoteManifest& manifest, std::string_view name);

// Nothing unless `name` is one that ObjectName gives for that world.
std::optional<std::uint64_t> TermOfObject(const WorldId& world, std::string_view name);

}  // namespace shardkeep::detail
