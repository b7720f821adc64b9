// Wine accepts paths that Windows does not, so these look at the text that the system is given.
#include <doctest/doctest.h>

#include "base/words.h"
#include "store/locked_directory.h"
// Last, since its macros would rename what the others declare.
#include "base/os/windows_api.h"

namespace shardkeep::detail {
namespace {

std::string Native(const std::string& path) { return ToUtf8(NativePath(path)); }

TEST_CASE("a path reaches Windows in its long form, with no slash or dots") {
  CHECK(Native(R"(C:\game\data/lock)") == R"(\\?\C:\game\data\lock)");
  CHECK(Native("C:/game/./old/../Мир/*") == R"(\\?\C:\game\Мир\*)");
  CHECK(Native(R"(\\nas\saves\world/lock)") == R"(\\?\UNC\nas\saves\world\lock)");
  CHECK(Native(R"(\\?\C:\game/lock)") == R"(\\?\C:\game\lock)");
}

TEST_CASE("the folders above a directory end at its drive or its share") {
  CHECK(ParentDirectory(R"(C:\game\data\)") == R"(C:\game)");
  CHECK(ParentDirectory(R"(C:\)") == "");
  CHECK(ParentDirectory(R"(\\nas\saves\world)") == R"(\\nas\saves\)");
  CHECK(ParentDirectory(R"(\\nas\saves\)") == "");
  CHECK(ParentDirectory(R"(\\nas\saves)") == "");
  CHECK(ParentDirectory(R"(\\?\C:\game\data)") == R"(\\?\C:\game)");
  CHECK(ParentDirectory(R"(\\?\UNC\nas\saves)") == "");
}

TEST_CASE("a suggested command quotes its words as Windows does") {
  CHECK(ShellWord(R"(C:\My Saves\)") == R"("C:\My Saves\\")");
  CHECK(ShellWord(R"(a "b")") == R"("a ""b""")");
}

}  // namespace
}  // namespace shardkeep::detail
