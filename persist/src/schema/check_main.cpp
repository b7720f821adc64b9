// The schema check that follows a build. Only the linked program knows every class, with its types
// and constants evaluated, so shardkeep_generate() links this in with --wrap=main and runs
//
//   PROGRAM --shardkeep-check-schema update|locked FILE
//
// With any other arguments, the program's own main runs.
#include <shardkeep/persist/detail/wire.h>
#include <shardkeep/persist/error.h>
#include <shardkeep/persist/file_system.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <thread>

#include "base/concat.h"
#include "base/whole_file.h"
#include "schema/schema_lock.h"

namespace shardkeep::detail {
namespace {

void Print(const std::string& line) { std::fputs((line + "\n").c_str(), stderr); }

int CheckSchema(bool locked, const std::string& path) {
  FileSystem& files = FileSystem::Real();
  // Programs that share a lock file may be linked at once.
  std::unique_ptr<FileLock> turn;
  const std::string directory = std::filesystem::absolute(path).parent_path();
  while (!locked && (turn = files.TryLock(directory)) == nullptr) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const bool exists = files.Probe(path) != FileSystem::Entry::kAbsent;
  const LockCheck check =
      CheckSchemaLock(Registry::Linked(), exists ? ReadWholeFile(files, path) : "", path);
  for (const std::string& error : check.errors) Print(error);
  if (!check.errors.empty()) return 1;
  if (check.additions.empty()) return 0;
  if (locked) {
    Print(Concat(path, ":1: error: the lock is out of date: ", Join(check.additions, ", "),
                 "\n  Build once with SHARDKEEP_LOCKED off, and commit the file."));
    return 1;
  }
  files.Open(path + ".tmp", FileSystem::Mode::kCreate)->Write(0, AsBytes(check.text));
  files.Rename(path + ".tmp", path);
  Print(Concat(path, ": recorded ", Join(check.additions, ", ")));
  return 0;
}

}  // namespace
}  // namespace shardkeep::detail

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names.
extern "C" int __real_main(int argc, char** argv, char** environment);

extern "C" int __wrap_main(int argc, char** argv, char** environment) {
  if (argc != 4 || std::string_view(argv[1]) != "--shardkeep-check-schema") {
    return __real_main(argc, argv, environment);
  }
  try {
    return shardkeep::detail::CheckSchema(std::string_view(argv[2]) == "locked", argv[3]);
  } catch (const std::exception& error) {
    shardkeep::detail::Print(error.what());
    return 1;
  }
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
