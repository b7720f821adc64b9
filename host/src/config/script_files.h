// Reads scripts as people save them.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace shardkeep::detail {

// Drops a byte order mark, and makes a shell's first line a comment. Throws Error unless UTF-8.
std::string ReadScript(const std::string& path, std::uint64_t most_bytes);

// The .lua files in a directory and below it, by their paths from there. It passes over hidden
// ones, and annotations for an editor.
std::map<std::string, std::string> ReadScriptsIn(const std::string& directory);

}  // namespace shardkeep::detail
