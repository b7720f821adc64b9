// The check that follows a build. Only the linked program knows every class, with its types
// and constants evaluated, so shardkeep_generate() has the linker put this before main, and runs
//
//   PROGRAM --shardkeep-check-schema update|locked FILE
//   PROGRAM --shardkeep-check-schema types -
//
// With any other arguments, the program's own main runs.
#include <shardkeep/persist/detail/wire.h>
#include <shardkeep/persist/error.h>
#include <shardkeep/persist/file_system.h>

#include <chrono>
#include <cstdio>
#include <thread>

#include "base/concat.h"
#include "base/os/paths.h"
#include "base/os/process.h"
#include "base/whole_file.h"
#include "check/type_check.h"
#include "record/schema_lock.h"

namespace shardkeep::detail {
namespace {

void Print(const std::string& line) { std::fputs((line + "\n").c_str(), stderr); }

// ShardkeepCheck.cmake tells this status from those of a program that could not be checked.
constexpr int kTypesRefused = 65;

bool TypesAreSound() {
  const TypeCheck check = CheckTypes(Registry::Linked());
  for (const std::string& message : check.messages) Print(message);
  return !check.has_errors;
}

int CheckSchema(bool locked, const std::string& path) {
  FileSystem& files = FileSystem::Real();
  // Programs that share a lock file may be linked at once.
  std::unique_ptr<FileLock> turn;
  const std::string directory = FullPath(PathIn(path, ".."));
  while (!locked && (turn = files.TryLock(directory)) == nullptr) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  const bool exists = files.Probe(path) != FileSystem::Entry::kAbsent;
  const LockCheck check =
      CheckSchemaLock(Registry::Linked(), exists ? ReadWholeFile(files, path) : "", path);
  for (const std::string& error : check.errors) Print(error);
  if (!check.errors.empty()) return 1;
  // Before anything is recorded, so that mending a mistake does not then fail against the lock.
  if (!TypesAreSound()) return kTypesRefused;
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

int Check(std::string_view mode, const std::string& lock_path) {
  if (mode == "types") return TypesAreSound() ? 0 : kTypesRefused;
  return CheckSchema(mode == "locked", lock_path);
}

}  // namespace
}  // namespace shardkeep::detail

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): ShardkeepLinker.cmake
// gives these two names their meaning.
extern "C" int __real_main(int argc, char** argv, char** environment);

extern "C" int __wrap_main(int argc, char** argv, char** environment) {
  if (argc != 4 || std::string_view(argv[1]) != "--shardkeep-check-schema") {
    return __real_main(argc, argv, environment);
  }
  try {
    const std::vector<std::string> arguments = shardkeep::detail::ArgumentsAsUtf8(argc, argv);
    return shardkeep::detail::Check(arguments.at(2), arguments.at(3));
  } catch (const std::exception& error) {
    shardkeep::detail::Print(error.what());
    return 1;
  }
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
