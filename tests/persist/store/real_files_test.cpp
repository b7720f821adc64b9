// What the store needs of the operating system's own files, on every platform.
#include <shardkeep/persist/database.h>
#include <shardkeep/persist/save_reader.h>

#include <atomic>
#include <thread>

#include "base/whole_file.h"
#include "support/testing.h"

namespace shardkeep::test {

struct Tally : Entity {
  SHARDKEEP_PERSISTENT(Tally, "Tally");
  void Serialize(GenericWriter& w) const override { w.Write(count); }

  int count = 0;
};

namespace {

std::vector<std::int64_t> TalliesIn(const SaveReader& save) {
  std::vector<std::int64_t> counts;
  save.ForEach([&](const SavedObject& tally) { counts.push_back(tally["count"].Integer()); });
  return counts;
}

TEST_CASE("a world lives in a directory with a long name in several scripts") {
  const TempDir dir;
  FileSystem& files = FileSystem::Real();
  const std::string name = "Мир 世界 🐉 " + std::string(200, 'x');
  const std::string data = dir / name + "/" + name;
  CHECK_ERROR(Database().Open({.directory = data}),
              "is not a directory; make it, or mount its disk");
  files.MakeDirectory(dir / name);
  {
    Database world;
    world.Open({.directory = data});
    world.Create<Tally>()->count = 7;
    REQUIRE(world.Close().error == "");
  }
  CHECK(files.List(dir / "") == std::vector{name});
  CHECK(files.List(dir / name) == std::vector{name});
  CHECK(Database().Open({.directory = data}).objects == 1);
  CHECK(TalliesIn(SaveReader(data)) == std::vector<std::int64_t>{7});
}

TEST_CASE("a second writer is refused until the first has gone, even without the lock file") {
  const TempDir dir;
  const OpenOptions options{.directory = dir / "data"};
  {
    Database first;
    first.Open(options);
    REQUIRE(first.SaveNow().Saved());
    CHECK_ERROR(Database().Open(options), "in use");
    FileSystem::Real().Remove(dir / "data/lock");
    CHECK_ERROR(Database().Open(options), "in use");
  }
  CHECK_FALSE(Database().Open(options).is_new);
}

TEST_CASE("a file that is open can be written to and removed, and its reader goes on") {
  const TempDir dir;
  FileSystem& files = FileSystem::Real();
  WriteFile(dir / "file", "old");
  const std::unique_ptr<File> reader = files.Open(dir / "file", FileSystem::Mode::kRead);
  files.Open(dir / "file", FileSystem::Mode::kUpdate)->Write(3, detail::AsBytes("er"));
  files.Remove(dir / "file");
  std::array<std::byte, 8> bytes{};
  CHECK(detail::AsText(std::span(bytes).first(reader->Read(0, bytes))) == "older");
}

TEST_CASE("readers see whole snapshots beside a writer that replaces and prunes its files") {
  constexpr int kRounds = 100;
  const TempDir dir;
  Database world;
  world.Open({.directory = dir / "data",
              .retention = {
                  .history = std::chrono::milliseconds(1), .hourly = 0, .daily = 0, .monthly = 0}});
  const Ref<Tally> up = world.Create<Tally>();
  const Ref<Tally> down = world.Create<Tally>();
  REQUIRE(world.SaveNow().Saved());
  const SaveReader first(dir / "data");

  std::atomic<bool> is_writing = true;
  std::string readers_error;
  std::thread reader([&] {
    readers_error = ErrorOf([&] {
      while (is_writing) {
        const std::vector<std::int64_t> counts = TalliesIn(SaveReader(dir / "data"));
        if (counts.size() != 2 || counts[0] != -counts[1]) throw Error("half a change was read");
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    });
  });
  for (int round = 1; round <= kRounds; ++round) {
    up.Edit()->count = round;
    down.Edit()->count = -round;
    CHECK(world.SaveNow({.full = round % 4 == 0}).error == "");
  }
  is_writing = false;
  reader.join();

  CHECK(readers_error == "");
  WaitFor("the pruning", [&] {
    REQUIRE(world.SaveNow().Saved());
    return !ErrorOf([&] { SaveReader(dir / "data", {.at = "1"}); }).empty();
  });
  CHECK(TalliesIn(first) == std::vector<std::int64_t>{0, 0});
  CHECK(TalliesIn(SaveReader(dir / "data")) == std::vector<std::int64_t>{kRounds, -kRounds});
  CHECK(world.Close().error == "");
}

}  // namespace
}  // namespace shardkeep::test
