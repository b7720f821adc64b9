// The refusals that need types, which come from the compiler; and the CMake function.
#include <filesystem>
#include <sstream>

#include "base/concat.h"
#include "codegen/installed_game.h"

namespace shardkeep::test {
namespace {

TEST_CASE("what only the compiler can refuse is refused at the line of the original statement") {
  const TempDir dir;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "missing base call"},
      {"Entity::Serialize(w);", "not the Serialize of the nearest persistent base"},
      {"Base::Serialize(w); if (w.Flag(ref != nullptr)) w.Write(ref);",
       "cannot follow the Ref ref"},
      {"Base::Serialize(w); w.Write(ref); if (ref) return;",
       "ref is not a number, an enum or a bool"},
      {"Base::Serialize(w); if (w.Flag(number != kOne)) w.Write(number);",
       "w.WriteUnless(number, kOne)"},
      {"Base::Serialize(w); if (weather > 1) w.Write(map);",
       "weather is neither a constant nor a member"},
      {"Base::Serialize(w); for (const auto& e : w.Each(map)) w.Write(e.second);",
       "must write each key"},
  };
  std::string source =
      "#include <map>\n#include <shardkeep/persist/persist.h>\nusing namespace shardkeep; "
      "constexpr int kOne = 1; inline int weather;\n"
      "struct Base : Entity { SHARDKEEP_PERSISTENT(Base, \"Base\"); void Serialize(GenericWriter& "
      "w) const { w.Write(raw); } int* raw; };\n";
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::string name = "C" + std::to_string(i);
    source.append("struct ")
        .append(name)
        .append(" : Base { SHARDKEEP_PERSISTENT(")
        .append(name)
        .append(", \"")
        .append(name);
    source
        .append(
            "\"); Ref<Base> ref; int number; std::map<int, int> map; void Serialize(GenericWriter& "
            "w) const { ")
        .append(cases[i].first)
        .append(" } };\n");
  }
  WriteFile(dir / "a b.h", source);
  CHECK(Run({"shardkeep-codegen", dir / "a b.h", "-o", dir / "./a b.h"}).status == 2);
  Output({"shardkeep-codegen", dir / "a b.h", "-o", dir / "out.cpp"});
  const std::string includes = "-I" SHARDKEEP_SOURCE "/persist/include";
  const std::string errors =
      Run({SHARDKEEP_COMPILER, "-std=c++20", "-fsyntax-only", includes, dir / "out.cpp"}).err;
  CHECK_CONTAINS(errors, "a pointer cannot be saved");
  for (std::size_t i = 0; i < cases.size(); ++i) {
    bool found = false;
    std::istringstream lines(errors);
    for (std::string line; std::getline(lines, line);) {
      found = found || (line.find("a b.h:" + std::to_string(5 + i) + ":") != std::string::npos &&
                        line.find(cases[i].second) != std::string::npos);
    }
    CHECK_MESSAGE(found, cases[i].second, " not in\n", errors);
  }
}

TEST_CASE("a game builds against the installed package, and a changed layout fails its build") {
  const InstalledGame game(
      "add_executable(game main.cpp \"$<$<BOOL:0>:a.cpp;b.cpp>\")\ntarget_link_libraries(game "
      "PRIVATE "
      "shardkeep::server)\nshardkeep_generate(game)\n");
  const auto write_main = [&](const std::string& writes) {
    game.Write("main.cpp", R"(#include <shardkeep/persist/persist.h>
      struct Wand { SHARDKEEP_PERSISTENT(Wand, "Wand");
      void Serialize(shardkeep::GenericWriter& w) const { )" +
                               writes + R"( } int a = 0, b = 0; };
      int main() { return shardkeep::FromBytes<Wand>(shardkeep::ToBytes(Wand{3, 4})).b; })");
  };
  write_main("w.Write(a); w.Write(b);");
  const Ran built = game.Build();
  REQUIRE_MESSAGE(built.status == 0, built.out);
  CHECK(game.Play().status == 4);
  CHECK_CONTAINS(game.Read("game/schema.lock"), "Wand 0\n  a: i32\n  b: i32\n");
  const Json commands = Json::parse(game.Read("build/compile_commands.json"));
  const auto real = std::find_if(commands.begin(), commands.end(), [](const Json& entry) {
    return entry.at("file").get<std::string>().ends_with("/game/main.cpp");
  });
  REQUIRE(real != commands.end());
  CHECK_CONTAINS(real->at("command").get<std::string>(), "moved/include");

  write_main("w.Write(b); w.Write(a);");
  const Ran swapped = game.Build();
  CHECK(swapped.status != 0);
  CHECK_CONTAINS(swapped.out, "main.cpp:3: error: Wand version 0 no longer matches");
}

TEST_CASE("a type in a shared library that nothing refers to is locked, saved and loaded") {
  const InstalledGame game(R"(
    add_library(wands SHARED wand.h)
    set_target_properties(wands PROPERTIES CXX_VISIBILITY_PRESET hidden)
    target_link_libraries(wands PRIVATE shardkeep::world)
    shardkeep_generate(wands)
    add_executable(game main.cpp)
    target_link_options(game PRIVATE LINKER:--as-needed)
    target_link_libraries(game PRIVATE shardkeep::world wands)
    shardkeep_generate(game))");
  game.Write("wand.h", R"(#include <shardkeep/world/item.h>
    struct Wand : shardkeep::Item {
      SHARDKEEP_PERSISTENT(Wand, "Wand");
      void Serialize(shardkeep::GenericWriter& w) const override { Item::Serialize(w); w.Write(uses); }
      void OnCreated() override { uses = 7; }
      void AfterLoad() const { shardkeep::Edit(*this)->SetHue(uses); }
      int uses = 0;
    };)");
  const TempDir data;
  game.Write("main.cpp", R"(#include <shardkeep/world/world.h>
    // Both files hold our static libraries, and the loader picks one copy. So ASan is to report
    // only copies that differ.
    extern "C" const char* __asan_default_options() { return "detect_odr_violation=1"; }
    int main() {
      shardkeep::World world;
      if (world.Open({.directory = ")" +
                             data / "world" + R"("}).is_new) world.CreateByName("Wand");
      const int hue = world.Find<shardkeep::Item>(shardkeep::Serial{0x40000000})->Hue();
      return world.Close().Saved() ? hue : 1;
    })");
  const Ran built = game.Build();
  REQUIRE_MESSAGE(built.status == 0, built.out);
  CHECK_CONTAINS(game.Read("game/schema.lock"), "Wand 0 : Item\n  uses: i32\n");
  CHECK(game.Play().status == 0);
  CHECK(game.Play().status == 7);
}

// Past 64 headers, a class calls its bases' code and no longer has it inlined.
TEST_CASE("a game of many headers saves each layer of each class") {
  constexpr int kHeaders = 70;
  const InstalledGame game(R"(
    file(GLOB headers *.h)
    add_executable(game main.cpp ${headers})
    target_link_libraries(game PRIVATE shardkeep::persist)
    shardkeep_generate(game))");
  game.Write("c0.h", R"(#pragma once
    #include <shardkeep/persist/persist.h>
    struct C0 : shardkeep::Entity {
      SHARDKEEP_PERSISTENT(C0, "C0");
      void Serialize(shardkeep::GenericWriter& w) const override { w.Write(v0); }
      virtual void Fill() { v0 = 1; }
      virtual int Sum() const { return v0; }
      int v0 = 0;
    };)");
  for (int i = 1; i < kHeaders; ++i) {
    const std::string own = std::to_string(i);
    const std::string base = std::to_string(i / 2);
    game.Write(
        "c" + own + ".h",
        detail::Concat("#pragma once\n#include \"c", base, ".h\"\nstruct C", own, " : C", base,
                       " {\nSHARDKEEP_PERSISTENT(C", own, ", \"C", own,
                       "\");\nvoid Serialize(shardkeep::GenericWriter& w) const override { C", base,
                       "::Serialize(w); if (w.Flag(v", own, " != 0)) w.Write(v", own,
                       "); }\nvoid Fill() override { C", base, "::Fill(); v", own, " = ", own,
                       "; }\nint Sum() const override { return C", base, "::Sum() + v", own,
                       "; }\nint v", own, " = 0;\n};\n"));
  }
  const TempDir data;
  game.Write(
      "main.cpp",
      detail::Concat(R"(#include <shardkeep/persist/database.h>
    #include <iostream>
    #include "c0.h"
    int main() {
      shardkeep::Database world;
      if (world.Open({.directory = ")",
                     data / "world", R"("}).is_new) {
        for (int i = 0; i < )",
                     kHeaders,
                     R"(; ++i) world.CreateByName("C" + std::to_string(i)).As<C0>().Edit()->Fill();
      } else {
        int sum = 0;
        world.ForEach<C0>([&](const C0& object) { sum += object.Sum(); });
        std::cout << sum;
      }
      return world.Close().Saved() ? 0 : 1;
    })"));
  const Ran built = game.Build();
  REQUIRE_MESSAGE(built.status == 0, built.out);
  int expected = kHeaders;
  for (int i = 1; i < kHeaders; ++i) {
    for (int layer = i; layer > 0; layer /= 2) expected += layer;
  }
  REQUIRE(game.Play().status == 0);
  CHECK(game.Play().out == std::to_string(expected));
}

TEST_CASE("editing one file regenerates only that file, under Ninja and Make") {
  for (const char* generator : {"Ninja", "Unix Makefiles"}) {
    const TempDir dir;
    const std::string project = dir / "my game";
    WriteFile(
        project + "/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.25)\nproject(game CXX)\ninclude(\"" SHARDKEEP_SOURCE
        "/cmake/ShardkeepGenerate.cmake\")\n"
        "add_executable(shardkeep::codegen IMPORTED)\nset_target_properties(shardkeep::codegen "
        "PROPERTIES IMPORTED_LOCATION \"" +
            ProgramPath("shardkeep-codegen") +
            "\")\nadd_library(game STATIC one.cpp)\nshardkeep_generate(game)\ntarget_sources(game "
            "PRIVATE \"two 2.h\")\n");
    WriteFile(project + "/one.cpp", "int one;\n");
    WriteFile(project + "/two 2.h", "\n");
    Output({"cmake", "-G", generator, "-S", project, "-B", project + "/build"});
    CHECK_CONTAINS(Output({"cmake", "--build", project + "/build"}), "from one.cpp");
    WriteFile(project + "/two 2.h", "// Edited.\n");
    const std::string second = Output({"cmake", "--build", project + "/build"});
    CHECK_CONTAINS(second, "Deriving Deserialize from two 2.h");
    CHECK(second.find("one") == std::string::npos);
  }
}

}  // namespace
}  // namespace shardkeep::test
