// What std::filesystem::path gets wrong on some system. MinGW's does not know Windows' shares, and
// does not take a std::string for UTF-8.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace shardkeep::detail {

inline std::filesystem::path AsPath(std::string_view utf8) {
  return std::u8string(utf8.begin(), utf8.end());
}

inline std::string PathText(const std::filesystem::path& path) {
  const std::u8string utf8 = path.u8string();
  return {utf8.begin(), utf8.end()};
}

// The same path from its root, with no "." or "..". It need not exist.
std::string FullPath(const std::string& path);

// ZFS keeps a cache of its own, which no call drops or goes round.
bool IsOnZfs(const std::string& path);

// How much of `path` is a Windows share, such as \\server\saves or \\?\C:. Otherwise 0.
std::size_t SizeOfShare(std::string_view path);

}  // namespace shardkeep::detail
