// What people do to the files of a running world, on the real file system.
#include <filesystem>

#include "base/envelope.h"
#include "persist/operators/kept_world.h"
#include "store/base_writer.h"
#include "store/block_format.h"
#include "store/decode_check.h"
#include "store/salvage.h"

namespace shardkeep::test {
namespace {

namespace fs = std::filesystem;

// Snapshots 1 to 3: a base, and an open journal.
void Begin(KeptWorld& world) {
  world.Open();
  for (int i = 0; i < 3; ++i) REQUIRE(world.PlayAndSave().error == "");
  WaitUntilOtherThreadsSleep();
}

void MakeAnotherWorld(const std::string& directory) {
  KeptWorld other(directory);
  Begin(other);
  REQUIRE(other->Close().error == "");
}

void BackUp(FileSystem& files, const std::string& directory, const std::string& destination) {
  detail::StoreReader reader(files, directory);
  detail::WriteBackup(files, destination, reader, reader.Open(reader.Select("")));
}

TEST_CASE("no snapshot stands on a journal that is long enough, but lacks its last frame") {
  for (const bool is_older_copy : {false, true}) {
    CAPTURE(is_older_copy);
    const TempDir dir;
    const std::string journal = dir / "data/journal-000002.skj";
    std::string older;
    {
      KeptWorld first(dir / "data");
      Begin(first);
      older = ReadFile(journal);
      REQUIRE(first.PlayAndSave().error == "");
      REQUIRE(first->Close().error == "");
    }
    KeptWorld world(dir / "data");
    world.Open();
    REQUIRE(world.PlayAndSave().error == "");
    WaitUntilOtherThreadsSleep();
    if (is_older_copy) {
      older.resize(older.size() - detail::kSectorBytes + 100);  // Within its sector copies.
    } else {
      older.replace(200, std::string::npos, older.size(), '\0');
    }
    WriteFile(journal, older);
    CHECK_CONTAINS(world.PlayAndSave().error, journal + ": it has been cut short");
    CHECK(world.PlayAndSave().error == "");
    CHECK((world.Stored() == world.InMemory()));
  }
}

TEST_CASE("a snapshot that would stand on a deleted or cut file fails, and the next has it all") {
  for (const std::string name : {"base-000001.skb", "journal-000002.skj"}) {
    for (const bool is_cut : {false, true}) {
      CAPTURE(name);
      const TempDir dir;
      KeptWorld world(dir / "data");
      Begin(world);
      const std::string path = dir / ("data/" + name);
      if (is_cut) {
        fs::resize_file(path, detail::StoreFile(FileSystem::Real(), path).Size() - 1);
      } else {
        fs::remove(path);
      }
      CHECK_CONTAINS(world.PlayAndSave().error, path);
      CHECK(ToNumber(world->Status().durable) == 3);
      CHECK(world.PlayAndSave().error == "");
      CHECK_CONTAINS(world.notices, "has been saved afresh from memory");
      CHECK((world.Stored() == world.InMemory()));
    }
  }
}

TEST_CASE("a world whose files have all been deleted is whole after Close") {
  const TempDir dir;
  KeptWorld world(dir / "data");
  Begin(world);
  for (const fs::directory_entry& entry : fs::directory_iterator(world.directory))
    fs::remove(entry);
  CHECK(world->Close().error == "");
  CHECK((world.Stored() == world.InMemory()));
}

TEST_CASE("a world whose directory is gone is rescued, and no new world starts in its place") {
  const TempDir dir;
  KeptWorld world(dir / "data");
  Begin(world);
  fs::remove_all(world.directory);
  world.Play();
  const SnapshotResult closed = world->Close();
  CHECK_CONTAINS(closed.error, "has been removed, moved or replaced");
  REQUIRE(closed.rescued_to == dir / "data.rescue-1");
  CHECK((PursesIn(closed.rescued_to) == world.InMemory()));
  CHECK_FALSE(fs::exists(world.directory));
  CHECK_ERROR(world.Open(), "one was rescued from there to " + closed.rescued_to);
}

TEST_CASE("a backup that takes the place of a running world's directory is not touched") {
  const TempDir dir;
  KeptWorld world(dir / "data");
  Begin(world);
  BackUp(FileSystem::Real(), world.directory, dir / "backup");
  SUBCASE("it is moved there") {
    fs::rename(world.directory, dir / "old");
    fs::rename(dir / "backup", world.directory);
  }
  SUBCASE("its files are copied there") {
    fs::copy(dir / "backup", world.directory,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
  const std::string before = Fingerprint(world.directory);
  CHECK_FALSE(world.PlayAndSave({.full = true}).Saved());
  const SnapshotResult closed = world->Close();
  REQUIRE(closed.rescued_to == dir / "data.rescue-1");
  CHECK((PursesIn(closed.rescued_to) == world.InMemory()));
  world.Kill();
  CHECK(Fingerprint(world.directory) == before);
}

TEST_CASE("another world's files are left alone and reported, even under names that are needed") {
  const TempDir dir;
  MakeAnotherWorld(dir / "other");
  std::string stranger = ReadFile(dir / "other/base-000001.skb");
  SUBCASE("of this format") {}
  SUBCASE("of a later format") {
    constexpr std::size_t kChecked = detail::kFileHeaderBytes - sizeof(std::uint64_t);
    ++stranger[8];
    const std::uint64_t checksum = detail::Checksum(detail::AsBytes(stranger).first(kChecked));
    std::memcpy(&stranger[kChecked], &checksum, sizeof checksum);
  }
  KeptWorld world(dir / "data");
  Begin(world);
  const std::vector<std::string> paths = {dir / "data/base-000001.skb",
                                          dir / "data/base-000004.skb"};
  for (const std::string& path : paths) WriteFile(path, stranger);
  CHECK_CONTAINS(world.PlayAndSave({.full = true}).error, paths[1] + " is in the way");
  world->SetRetention({std::chrono::milliseconds(1), 0, 0, 0});
  for (const std::string& path : paths) world.SaveUntilTold(path + " is not this store's");
  CHECK(world->Close().error == "");
  CHECK((world.Stored() == world.InMemory()));
  world.Open();
  CHECK(world->Close().error == "");
  for (const std::string& path : paths) CHECK((ReadFile(path) == stranger));
}

TEST_CASE("deleting the lock file lets no second writer in, of this release or of 1.0") {
  const TempDir dir;
  const std::string lock = dir / "data/lock";
  // All that release 1.0 does to exclude others.
  const auto lock_as_of_old = [&] { return FileSystem::Real().TryLock(lock); };
  KeptWorld world(dir / "data");
  Begin(world);
  CHECK(lock_as_of_old() == nullptr);
  fs::remove(lock);
  CHECK_ERROR(KeptWorld(dir / "data").Open(), "is in use by another process");

  SUBCASE("the next snapshot takes it again") {
    CHECK(world.PlayAndSave().error == "");
    CHECK(lock_as_of_old() == nullptr);
  }
  SUBCASE("an old server that gets there first has the directory to itself") {
    const std::unique_ptr<FileLock> old_server = lock_as_of_old();
    REQUIRE(old_server != nullptr);
    const std::string before = Fingerprint(world.directory);
    CHECK_CONTAINS(world->Close().error, "another process has taken");
    CHECK((PursesIn(dir / "data.rescue-1") == world.InMemory()));
    CHECK(Fingerprint(world.directory) == before);
    CHECK_ERROR(world.Open(), "is in use by another process");
  }
}

TEST_CASE("a crash that leaves the open journal unwritable does not stop the saving") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  Begin(world);
  world.Kill();
  disk.read_only = "data/journal-000002.skj";
  CHECK_CONTAINS(world.Open().notes.back(), "journal-000002.skj cannot be written");
  CHECK(world.PlayAndSave().error == "");
  CHECK((world.Stored() == world.InMemory()));
}

TEST_CASE("what changes between the load and the first snapshot is noticed too") {
  const TempDir dir;
  KeptWorld world(dir / "data");
  Begin(world);
  world.Open();
  SUBCASE("the journal that was left open is deleted") {
    fs::remove(dir / "data/journal-000002.skj");
    CHECK(world->Close().error == "");
    CHECK((world.Stored() == world.InMemory()));
  }
  SUBCASE("another world is copied in") {
    MakeAnotherWorld(dir / "other");
    fs::copy(dir / "other", world.directory,
             fs::copy_options::recursive | fs::copy_options::overwrite_existing);
    const std::string before = Fingerprint(world.directory);
    CHECK((PursesIn(world->Close().rescued_to) == world.InMemory()));
    CHECK(Fingerprint(world.directory) == before);
  }
}

TEST_CASE("a world in the working directory is rescued when that is deleted") {
  const TempDir dir;
  const fs::path home = fs::current_path();
  fs::create_directory(dir / "data");
  fs::current_path(dir / "data");
  KeptWorld world(".");
  Begin(world);
  fs::remove_all(dir / "data");
  const SnapshotResult closed = world->Close();
  fs::current_path(home);
  CHECK((PursesIn(closed.rescued_to) == world.InMemory()));
}

TEST_CASE("an unreadable base is replaced, and an unreadable manifest leads to a rescue") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  Begin(world);
  SUBCASE("the base") {
    disk.Change([&] { disk.unreadable = "data/base-000001.skb"; });
    CHECK(world->Close().error == "");
    CHECK((world.Stored() == world.InMemory()));
  }
  SUBCASE("the manifest, on a disk that is too full for the rescue") {
    disk.Change([&] {
      disk.unreadable = "data/manifest";
      disk.full_directory = "./data.rescue-";
    });
    const std::string rescue = world->Close().rescued_to;
    CHECK(rescue.starts_with((fs::temp_directory_path() / "shardkeep-last-resort-").string()));
    CHECK((PursesIn(rescue, &disk) == world.InMemory()));
    CHECK(disk.Probe("./data.rescue-1") == FileSystem::Entry::kAbsent);
  }
}

TEST_CASE("a backup's base that is moved into its own world's directory outlasts a restart") {
  const TempDir dir;
  KeptWorld world(dir / "data");
  Begin(world);
  BackUp(FileSystem::Real(), world.directory, dir / "backup");
  for (int i = 0; i < 3; ++i) world.PlayAndSave();
  fs::rename(dir / "backup/base-000003.skb", dir / "data/base-000003.skb");
  REQUIRE(world->Close().Saved());
  world.Open();
  world.notices.clear();
  world.SaveUntilTold("base-000003.skb is not this store's");
  CHECK(fs::exists(dir / "data/base-000003.skb"));
}

TEST_CASE("Close waits for a snapshot that a callback has started") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  Begin(world);
  world->RequestSnapshot({}, [&](const SnapshotResult&) {
    world.Play();
    world->RequestSnapshot();
    world->EndTick();
  });
  CHECK(world->Close().error == "");
  CHECK((world.Stored() == world.InMemory()));
}

TEST_CASE("a backup that fails or is killed at any call never serves as a new world") {
  int refusals = 0;
  bool has_failed = true;
  for (std::uint64_t call = 1; has_failed; ++call) {
    for (const std::uint64_t last_call : {call, UINT64_MAX}) {
      CAPTURE(call);
      SimulatedDisk disk;
      RawStore store(disk, "data");
      store.Set(1, "one");
      store.Save(Second(1));
      detail::StoreReader reader(disk, "data");
      const detail::SnapshotView view = reader.Open(reader.Select(""));
      detail::LedgerView ledger(reader, view.Info());
      disk.FailCalls(call, last_call);
      has_failed = !ErrorOf([&] { detail::WriteStore(disk, "copy", view, ledger, {}); }).empty();
      disk.StopFailing();
      if (disk.Probe("copy") == FileSystem::Entry::kAbsent) continue;
      if (detail::ClassifyDirectory(disk, "copy") == detail::DirectoryState::kWorld) {
        CHECK((ReadRawWorld(disk, "copy") == store.world));
      } else if (disk.List("copy").size() > 1) {  // With just a lock, it is an empty directory.
        CHECK_ERROR(KeptWorld("copy", &disk).Open(), "that did not finish");
        ++refusals;
      }
    }
  }
  CHECK(refusals > 10);
}

TEST_CASE("a rescue keeps the ledger, whatever has become of the directory") {
  const TempDir dir;
  KeptWorld world(dir / "data");
  world.Open({std::chrono::milliseconds(1), 0, 0, 0});
  const auto make = [&] { world->Transact({.action = "make"}, [&] { world->Create<Purse>(); }); };
  std::size_t made = 0;
  WaitFor("a ledger file", [&] {
    make();
    world.now += std::chrono::seconds(1);
    REQUIRE(world->SaveNow({.full = ++made % 2 == 0}).Saved());
    return std::ranges::any_of(world.Disk().List(world.directory),
                               [](const std::string& name) { return name.starts_with("ledger-"); });
  });
  for (int i = 0; i < 2; ++i, ++made) {
    WaitUntilOtherThreadsSleep();
    make();
    REQUIRE(world->SaveNow().Saved());
  }
  WaitUntilOtherThreadsSleep();
  REQUIRE(world->SaveNow().Saved());
  SUBCASE("moved") { fs::rename(dir / "data", dir / "moved"); }
  SUBCASE("removed") {
    fs::rename(dir / "data", dir / "moved");  // So that no file is made while the others go.
    fs::remove_all(dir / "moved");
  }
  make();
  const std::string rescue = world->Close().rescued_to;
  detail::StoreReader store(world.Disk(), rescue);
  detail::LedgerView ledger(store, store.Open(store.Select("")).Info());
  std::size_t entries = 0;
  ledger.ForEach({}, [&](const detail::LedgerEntry& /*entry*/) { ++entries; });
  CHECK(entries == made + 1);
  CHECK(ledger.Gaps().empty());
}

TEST_CASE("a start finds a rescue in the last resort, of which nobody is told that it is safe") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  world.Open();
  REQUIRE(world.PlayAndSave().Saved());
  disk.Change([&] {
    disk.unreadable = "data/manifest";
    disk.full_directory = "./data.rescue-";
  });
  const SnapshotResult result = world->Close();
  CHECK_CONTAINS(result.error, "That is a temporary directory");
  world.Kill();
  for (const std::string& name : disk.List("data")) disk.Remove("data/" + name);
  CHECK_ERROR(world.Open(), "one was rescued from there to " + result.rescued_to);
}

TEST_CASE("with no manifest, salvage takes the world that ran there, and not a stray base") {
  const TempDir dir;
  KeptWorld stranger(dir / "other");
  stranger.Open();
  REQUIRE(stranger.PlayAndSave().Saved());
  KeptWorld world(dir / "data");
  world.Open();
  for (const bool full : {true, true, false}) REQUIRE(world.PlayAndSave({.full = full}).Saved());
  const Purses purses = world.InMemory();
  world.Kill();
  fs::remove(dir / "data/manifest");
  fs::copy(dir / "other/base-000001.skb", dir / "data", fs::copy_options::overwrite_existing);
  const detail::SalvageReport report = detail::Salvage(world.Disk(), dir / "data", dir / "new");
  CHECK_CONTAINS(detail::Join(report.damage, "\n"), "base-000001.skb: it is of another world");
  CHECK((PursesIn(dir / "new") == purses));
  fs::remove(dir / "data/journal-000003.skj");
  CHECK_ERROR(detail::Salvage(world.Disk(), dir / "data", dir / "newer"), "several worlds");
}

}  // namespace
}  // namespace shardkeep::test
