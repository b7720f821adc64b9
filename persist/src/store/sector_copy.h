// A power cut may spoil the whole of a sector that is being written, with the synced bytes that it
// had. So a sector with such bytes is written again only while there is a synced *copy* of them.
//
// A journal that has room ends in two sectors for copies. Each small frame is synced together with
// a copy of the sector that it ends in. They take turns, so the copy that a frame relies on is
// never the one that is being written. A file only grows, so every whole copy is true, however old.
//
// Where there is no place for a copy, the rest of the sector is filled with a *gap* before the
// sync, and the file goes on in the next sector.
#pragma once

#include <shardkeep/persist/file_system.h>

#include "store/block_format.h"

namespace shardkeep::detail {

inline constexpr std::size_t kSectorCopies = 2;
inline constexpr std::size_t kSectorCopiesBytes = kSectorCopies * kSectorBytes;
inline constexpr std::size_t kMostBytesCopied = kSectorBytes - 32;

// One sector, for the place `index`. `bytes` are the file's, from a sector's start up to `end`.
std::string FormatSectorCopy(std::size_t index, FileKey key, std::uint64_t end,
                             std::string_view bytes);

// For reading. If `file` ends in copies, this gives it without them, and with what they hold in the
// place of what they copied, even if that cannot be read. Otherwise it gives `file` itself.
std::unique_ptr<File> MendedByCopies(std::unique_ptr<File> file);

// As many as there are, up to `most`.
std::string BytesAt(const File& file, std::uint64_t offset, std::size_t most);

// The same, or nothing if the disk refuses them, as it may a sector that a power cut has spoiled.
std::optional<std::string> BytesIfReadable(const File& file, std::uint64_t offset,
                                           std::size_t most);

}  // namespace shardkeep::detail
