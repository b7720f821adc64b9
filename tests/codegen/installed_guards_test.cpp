// The guards that are partly in headers must hold whatever the game's own build type is.
#include "codegen/installed_game.h"

namespace shardkeep::test {
namespace {

constexpr std::string_view kCarelessGame = R"(#include <shardkeep/world/world.h>
#include <iostream>
using namespace shardkeep;
int main(int, char** argv) {
  World world, other;
  const Ref<Item> bag = world.Create<Container>();
  for (int i = 0; i < 600; ++i) (void)world.PutIn(world.Create<Item>(), bag);
  const std::vector<Ref<Item>> items = bag->Children();
  const auto& kept = bag->Children();
  for (int i = 0; i < 20; ++i) world.Delete(kept.front());
  std::cout << "in order " << (kept[1] == items[21] && kept.back() == items.back()) << '\n';
  for (const Ref<Item>& item : bag->Children()) world.Delete(item);
  std::cout << "left " << kept.size() << '\n';
  const Ref<Mobile> hero = world.Create<Mobile>();
  try { world.Transact({}, [&] { hero.Edit()->SetTarget(other.Create<Mobile>()); }); } catch (const Error& e) { std::cout << e.what(); }
  world.Open({.directory = argv[1]});
  if (!argv[1]) world.Close();
})";

TEST_CASE("a careless game is guarded by the installed package, in Release and in Debug") {
  const InstalledGame game(R"(
    foreach(type RELEASE DEBUG)
      add_executable(${type} main.cpp)
      separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS_${type}}")
      target_compile_options(${type} PRIVATE ${flags})
      target_link_libraries(${type} PRIVATE shardkeep::world)
      shardkeep_generate(${type} NO_LOCK)
    endforeach()
    add_library(serial OBJECT EXCLUDE_FROM_ALL serial.cpp)
    target_link_libraries(serial PRIVATE shardkeep::world))");
  game.Write("main.cpp", std::string(kCarelessGame));
  game.Write(
      "serial.cpp",
      "#include <shardkeep/world/world.h>\n"
      "void Write(shardkeep::GenericWriter& w, shardkeep::Serial chest) { w.Write(chest); }");
  for (const char* type : {"RELEASE", "DEBUG"}) {
    CAPTURE(type);
    const Ran built = game.Build(type);
    REQUIRE_MESSAGE(built.status == 0, built.out);
    CHECK_CONTAINS(built.out, "nodiscard");
    const TempDir dir;
    const Ran played = game.Play({type, dir / "data"});
    CHECK_CONTAINS(played.out, "in order 1\nleft 0\n");
    CHECK_CONTAINS(played.out, "of another world");
  }
  CHECK_CONTAINS(game.Build("serial").out, "a saved Serial comes to mean another object");
}

}  // namespace
}  // namespace shardkeep::test
