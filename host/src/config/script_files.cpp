#include "config/script_files.h"

#include <algorithm>

#include "base/whole_file.h"

namespace shardkeep::detail {
namespace {

// NOLINTNEXTLINE(misc-no-recursion): it stops at kDeepest, so a link in a circle does too.
void AddScriptsIn(const std::string& directory, const std::string& prefix,
                  std::map<std::string, std::string>& sources) {
  constexpr std::ptrdiff_t kDeepest = 8;
  constexpr std::uint64_t kMostBytes = 16'000'000;
  if (std::ranges::count(prefix, '/') > kDeepest)
    throw Error(Concat(directory, " lies deeper than the limit of ", kDeepest, " folders"));
  FileSystem& files = FileSystem::Real();
  for (const std::string& name : files.List(directory)) {
    const std::string path = PathIn(directory, name);
    if (name.starts_with('.')) continue;
    if (files.Probe(path) == FileSystem::Entry::kDirectory) {
      AddScriptsIn(path, Concat(prefix, name, "/"), sources);
    } else if (Lowercase(name).ends_with(".lua")) {
      std::string source = ReadScript(path, kMostBytes);
      if (!source.starts_with("---@meta")) sources.emplace(prefix + name, std::move(source));
    }
  }
}

}  // namespace

std::string ReadScript(const std::string& path, std::uint64_t most_bytes) {
  std::string source = ReadWholeFile(FileSystem::Real(), path, most_bytes);
  if (source.starts_with("\xEF\xBB\xBF")) source.erase(0, 3);
  if (source.starts_with("#!")) source.insert(0, "--");
  std::size_t line = 1;
  char32_t character = 0;
  for (std::string_view rest = source; !rest.empty(); line += character == '\n' ? 1 : 0) {
    const std::size_t size = DecodeUtf8(rest, character);
    if (size == 0 || character == 0)
      throw Error(Concat(path, ":", line, ": this is not UTF-8 text; save the file as that"));
    rest.remove_prefix(size);
  }
  return source;
}

std::map<std::string, std::string> ReadScriptsIn(const std::string& directory) {
  if (FileSystem::Real().Probe(directory) != FileSystem::Entry::kDirectory)
    throw Error(Concat("the scripts' directory, ", directory, ", is not a directory"));
  std::map<std::string, std::string> sources;
  AddScriptsIn(directory, "", sources);
  return sources;
}

}  // namespace shardkeep::detail
