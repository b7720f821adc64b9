#include "codegen/random_classes.h"

#include "codegen/installed_game.h"

namespace shardkeep::test {
namespace {

// The old release is not strict, since it has the writes of versions that it has not reached.
constexpr const char* kTwoReleases = R"(
  add_executable(old main.cpp)
  add_executable(new main.cpp)
  target_compile_definitions(old PRIVATE RELEASE=0)
  target_compile_definitions(new PRIVATE RELEASE=1)
  target_link_libraries(old PRIVATE shardkeep::persist)
  target_link_libraries(new PRIVATE shardkeep::persist)
  shardkeep_generate(old NO_LOCK)
  shardkeep_generate(new STRICT NO_LOCK))";

TEST_CASE("random classes round-trip, and upgrade from the release before") {
  const InstalledGame game(kTwoReleases);
  game.Write("style.h", RandomGameStyle());
  for (int seed = 1; seed <= Scaled(1, 12); ++seed) {
    CAPTURE(seed);
    game.Write("main.cpp", RandomGame(static_cast<unsigned>(seed), Scaled(6, 25), Flaw::kNone));
    const TempDir data;
    for (const char* release : {"old", "new"}) {
      const Ran built = game.Build(release);
      REQUIRE_MESSAGE(built.status == 0, built.out);
      const Ran played = game.Play({release, data / "world"});
      CHECK_MESSAGE(played.status == 0, release, ": ", played.out, played.err);
    }
  }
}

TEST_CASE("a random class with a flaw that loses data is refused when it is built") {
  const InstalledGame game(kTwoReleases);
  game.Write("style.h", RandomGameStyle());
  const std::array<const char*, kFlawCount> causes = {
      "never reaches this write of lost",     "lost of C0x",
      "never calls this Serialise",           "never calls this Afterload",
      "cannot see the Serialize of C0x",      "missing base call",
      "the Serialize of Unlisted never runs", "has two persistent bases",
      "what it saves cannot be loaded",       "follows a Ref while it is read"};
  for (int seed = 0; seed < Scaled(1, 4 * kFlawCount); ++seed) {
    CAPTURE(seed);
    const int flaw = seed % kFlawCount;
    game.Write("main.cpp",
               RandomGame(static_cast<unsigned>(100 + seed), 1, static_cast<Flaw>(flaw + 1)));
    const Ran built = game.Build("new");
    CHECK(built.status != 0);
    CHECK_CONTAINS(built.out, causes.at(static_cast<std::size_t>(flaw)));
  }
}

}  // namespace
}  // namespace shardkeep::test
