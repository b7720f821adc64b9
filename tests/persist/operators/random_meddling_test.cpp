#include <filesystem>

#include "persist/operators/kept_world.h"

namespace shardkeep::test {
namespace {

// One run of a world, among a careless operator, another world, and an old copy of itself.
class MeddledRun {
 public:
  MeddledRun(const std::string& other_world, std::uint64_t seed)
      : random_(seed), other_world_(other_world) {
    world_.Open({.history = std::chrono::milliseconds(20), .hourly = 2, .journal_multiple = 0.2});
    for (int i = 0; i < 3; ++i) world_.PlayAndSave();
    WaitUntilOtherThreadsSleep();
    std::filesystem::copy(world_.directory, old_copy_);
  }

  void Step() {
    switch (random_() % 12) {
      case 0:
        return Delete();
      case 1:
        return Truncate();
      case 2:
        return Rename();
      case 3:
        return Replace();
      case 4:
        world_.now += std::chrono::days(static_cast<int>(random_() % 7300) - 3650);
        return;
      case 5:
        if (random_() % 8 == 0) LoseDirectory();
        return;
      case 6:
      case 7:
        // What comes next happens while this one is being written.
        world_.Play();
        world_->RequestSnapshot(SomeRequest());
        return world_->EndTick();
      default:
        if (world_.PlayAndSave(SomeRequest()).Saved())
          REQUIRE((world_.Stored() == world_.InMemory()));
    }
  }

  SnapshotResult CloseAndCheck() {
    world_.Play();
    SnapshotResult closed = world_->Close();
    const Purses purses = world_.InMemory();
    world_.Kill();
    for (const auto& [path, bytes] : strangers_)
      CHECK_MESSAGE((ReadFile(path) == bytes), path, " has been changed");
    if (!usurper_.empty()) CHECK(Fingerprint(world_.directory) == usurper_);
    if (closed.Saved() || !closed.rescued_to.empty()) {
      KeptWorld reopened(closed.Saved() ? world_.directory : closed.rescued_to);
      reopened.Open();
      CHECK((reopened.InMemory() == purses));
    }
    return closed;
  }

 private:
  using Path = std::filesystem::path;

  SnapshotRequest SomeRequest() {
    return {.full = random_() % 6 == 0, .name = random_() % 6 == 0 ? "kept" : ""};
  }

  // Empty if the directory has none.
  Path SomeFileOf(const Path& directory) {
    std::vector<Path> files;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(directory, absent))
      files.push_back(entry.path());
    std::ranges::sort(files);
    return files.empty() ? Path() : files[random_() % files.size()];
  }

  // The operator leaves alone what has come from elsewhere, so that any change to it is the
  // store's.
  Path SomeVictim() {
    const Path path = is_lost_ ? Path() : SomeFileOf(world_.directory);
    return strangers_.contains(path) ? Path() : path;
  }

  // These three may come too late for a file, and then do nothing.
  void Delete() { std::filesystem::remove(SomeVictim(), ignored_); }

  void Truncate() {
    const Path path = SomeVictim();
    const std::uintmax_t size = std::filesystem::file_size(path, ignored_);
    if (!ignored_ && size > 0) std::filesystem::resize_file(path, random_() % size, ignored_);
  }

  void Rename() {
    const Path path = SomeVictim();
    const Path new_path = random_() % 2 == 0 ? SomeVictim() : Path(path) += ".bak";
    if (!path.empty() && !new_path.empty()) std::filesystem::rename(path, new_path, ignored_);
  }

  // As `cp` or `mv` does. No system call can check a file and change it in one step, so this waits
  // until the store is not between the two.
  void Replace() {
    WaitUntilOtherThreadsSleep();
    const bool is_foreign = random_() % 3 != 0;
    const Path source = SomeFileOf(is_foreign ? other_world_ : old_copy_);
    const Path target = Path(world_.directory) / source.filename();
    if (is_lost_ || strangers_.contains(target)) return;
    if (random_() % 2 == 0) std::filesystem::remove(target, ignored_);
    const std::string bytes = ReadFile(source);
    WriteFile(target, bytes);
    const std::string name = source.filename();
    if (is_foreign && (detail::ParseFileName(name) || name == detail::kManifestName))
      strangers_[target] = bytes;
  }

  void LoseDirectory() {
    if (is_lost_) return;
    is_lost_ = true;
    strangers_.clear();
    std::filesystem::rename(world_.directory, dir_ / "old");
    if (random_() % 2 == 0) std::filesystem::remove_all(dir_ / "old", ignored_);
    if (random_() % 3 == 0) return;
    std::filesystem::copy(random_() % 2 == 0 ? other_world_ : old_copy_, world_.directory);
    usurper_ = Fingerprint(world_.directory);
  }

  TempDir dir_;
  std::mt19937_64 random_;
  std::string other_world_;
  std::string old_copy_ = dir_ / "copy";
  KeptWorld world_{dir_ / "data"};
  std::map<Path, std::string> strangers_;  // Another world's files, with their bytes.
  bool is_lost_ = false;
  std::string usurper_;  // The fingerprint of a store that has taken the directory's place.
  std::error_code ignored_;
};

TEST_CASE("whatever is done to files and the clock, a reported save is whole and harms no other") {
  const TempDir dir;
  KeptWorld other(dir / "other");
  other.Open({.history = std::chrono::hours(1)});
  for (int i = 0; i < 24; ++i) other.PlayAndSave({.full = i % 3 == 0});
  REQUIRE(other->Close().error == "");

  const int runs = Scaled(40, 3000);
  int saved = 0;
  int rescued = 0;
  for (int seed = 0; seed < runs; ++seed) {
    CAPTURE(seed);
    MeddledRun run(other.directory, static_cast<std::uint64_t>(seed));
    for (int step = 0; step < 5 + seed % 30; ++step) run.Step();
    const SnapshotResult closed = run.CloseAndCheck();
    if (closed.Saved()) ++saved;
    if (!closed.rescued_to.empty()) ++rescued;
    CHECK_MESSAGE((closed.Saved() || !closed.rescued_to.empty()), closed.error);
  }
  MESSAGE(saved, " saved and ", rescued, " rescued, of ", runs);
  CHECK(saved > runs / 2);
  CHECK(rescued > 0);
}

}  // namespace
}  // namespace shardkeep::test
