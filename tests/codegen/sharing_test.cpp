// Which headers' generated code is compiled together.
#include "sharing.h"

#include "support/testing.h"

namespace shardkeep::test {
namespace {

// Header i is "i.h", with its preamble and then a persistent class. Returns each translation unit's
// headers, as in "01 2".
std::string UnitsOf(const std::vector<std::string>& preambles, int batch = 0) {
  std::vector<codegen::BatchedHeader> headers;
  for (const std::string& preamble : preambles) {
    const std::string number = std::to_string(headers.size());
    const std::string name = "C" + number;
    std::string text = preamble;
    text.append("\nstruct ").append(name).append(" { SHARDKEEP_PERSISTENT(").append(name);
    text.append(", \"").append(name).append("\"); };\n");
    if (preamble.starts_with("#ifndef")) text += "#endif\n";
    headers.push_back({codegen::Derive(text, "/game/" + number + ".h"), batch});
    REQUIRE(headers.back().derived.errors.empty());
  }
  std::string units;
  for (const std::vector<const codegen::Derived*>& unit : ShareUnits(headers)) {
    if (!unit.empty() && !units.empty()) units += ' ';
    for (const codegen::Derived* file : unit) units += file->path.at(6);
  }
  return units;
}

TEST_CASE("ordinary headers share one translation unit") {
  CHECK(UnitsOf({"#pragma once\n#include <map>", "#ifndef ONE_H\n#define ONE_H\nclass Mobile;",
                 "class Mobile;"}) == "012");
  CHECK(UnitsOf({"using Id = int; using a::Ref;", "using Id = int; using a::Ref;"}) == "01");
  CHECK(UnitsOf({"namespace a { int kMost; }", "namespace b { int kMost; }"}) == "01");
  CHECK(UnitsOf({"enum class A { kRed }; static_assert(true); ADD(A);",
                 "enum class B { kRed }; static_assert(true); ADD(B);"}) == "01");
  CHECK(UnitsOf({"#pragma once\nconstexpr int kMost = 1;", "#include \"0.h\"",
                 "#include <game/0.h>"}) == "012");
  CHECK(UnitsOf({"", ""}, codegen::kAlone) == "0 1");
}

TEST_CASE("headers that could clash, or change each other, are compiled apart") {
  for (const char* declaration :
       {"constexpr int kMost = 1;", "static const char* names[] = {};", "const int kMost{2};",
        "static int Roll() { return 4; }", "namespace { struct Helper {}; }", "enum { kRed };",
        "static bool operator<(Point a, Point b) { return false; }"}) {
    CAPTURE(std::string(declaration));
    CHECK(UnitsOf({declaration, declaration, ""}) == "02 1");
  }
  CHECK(UnitsOf({"#pragma once\n#define FULL 10", "#pragma once\n#define FULL 3",
                 "#include \"0.h\"", "#include \"1.h\"", "#include \"0.h\""}) == "0 1 24 3");
  CHECK(UnitsOf({"#include \"unlisted.h\"", "#include <X11/X.h>", "#include \"unlisted.h\""}) ==
        "02 1");
  CHECK(UnitsOf({"using Id = int;", "using Id = long;"}) == "0 1");
  CHECK(UnitsOf({"using namespace std;", "", "using namespace std;"}) == "02 1");
  CHECK(UnitsOf({"#define BIG 1", "#ifdef BIG\n#endif", "#pragma pack(1)", "", ""}) == "0 1 2 34");
  CHECK(UnitsOf({"", "#include \"0.h\"", ""}) == "02 1");  // 0.h has no guard.
  CHECK(UnitsOf({"#pragma once\nint kMost;", "#pragma once\nint kMost;", "#include \"1.h\""}) ==
        "0 12");
}

}  // namespace
}  // namespace shardkeep::test
