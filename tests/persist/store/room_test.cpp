// The filler that an open journal has ahead of its frames, while there are commits.
#include <atomic>
#include <thread>

#include "persist/store/raw_store.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

constexpr const char* kJournal = "data/journal-000002.skj";

// Snapshots 1 to 4, whose records are all filler too.
struct StoreWithRoom {
  StoreWithRoom() {
    store->pace = detail::StoreWriter::Pace::kQuicksaves;
    while (worlds.size() <= 4) Commit();
  }

  void Commit() {
    store->Set(static_cast<std::uint32_t>(worlds.size()),
               Noise(200, worlds.size()) + std::string(20, detail::kJournalFiller));
    store->Save(Second(std::ssize(worlds)));
    worlds.push_back(store->world);
  }

  std::vector<detail::Frame> Frames() {
    return detail::StoreReader(disk, "data").OpenJournal().value().frames;
  }

  // Writes into the very file that the store has open.
  void Overwrite(std::uint64_t offset, const std::string& bytes) {
    disk.Open(kJournal, FileSystem::Mode::kUpdate)->Write(offset, detail::AsBytes(bytes));
  }

  SimulatedDisk disk;
  std::optional<RawStore> store{std::in_place, disk, "data"};
  std::vector<RawWorld> worlds = std::vector<RawWorld>(1);
};

TEST_CASE_FIXTURE(StoreWithRoom,
                  "a commit does not grow its journal, and Close leaves no spare sector") {
  const std::size_t size = disk.Files().at(kJournal).size();
  Commit();
  CHECK(disk.Files().at(kJournal).size() == size);
  const std::uint64_t end = Frames().back().end;
  store->Close();
  CHECK(detail::EndOfSector(end) < size);
  CHECK(disk.Files().at(kJournal).size() == detail::EndOfSector(end));
}

TEST_CASE_FIXTURE(StoreWithRoom, "after a kill, room is not taken for a torn snapshot") {
  store.emplace(disk, "data");
  CHECK(store->world == worlds[4]);
  CHECK(ToNumber(store->Save(Second(9))) == 6);
  CHECK(!disk.Files().contains(detail::Concat(kJournal, ".torn")));
}

TEST_CASE_FIXTURE(StoreWithRoom, "a frame in the room that lacks its middle is torn, if the last") {
  const std::vector<detail::Frame> frames = Frames();
  const std::string unwritten(64, detail::kJournalFiller);
  SpoilSectorCopies(disk, kJournal);
  SUBCASE("the last") {
    Overwrite(frames[2].begin + 100, unwritten);
    store.emplace(disk, "data");
    CHECK(store->world == worlds[3]);
  }
  SUBCASE("an earlier one") {
    Overwrite(frames[1].begin + 100, unwritten);
    CHECK_ERROR(store.emplace(disk, "data"), "fails its checksum");
  }
}

TEST_CASE_FIXTURE(StoreWithRoom, "an older copy of the same size in a journal's place is noticed") {
  const std::string older = disk.Files().at(kJournal);
  Commit();
  Overwrite(0, older);
  CHECK_ERROR(Commit(), "written over it");
}

TEST_CASE_FIXTURE(StoreWithRoom, "a disk with no space for room still takes commits") {
  store->retention.journal_multiple = 100;  // So that the journal outlasts its room.
  disk.SetCapacity(disk.BytesUsed() + 3000);
  const std::size_t size = disk.Files().at(kJournal).size();
  while (disk.Files().at(kJournal).back() != detail::kGapFiller) Commit();
  CHECK(disk.Files().at(kJournal).size() <= size);
  Commit();
  CHECK(ReadRawWorld(disk, "data") == worlds.back());
}

// A sync that fails writes nothing, so here the power goes before a call and not in it.
TEST_CASE("a power cut while room is made and first used leaves at most a torn frame") {
  bool has_finished = false;
  for (int calls = 0; !has_finished; ++calls) {
    for (std::uint64_t seed = 1; seed <= 100; ++seed) {
      SimulatedDisk disk(seed);
      std::optional<RawStore> store(std::in_place, disk, "data");
      store->pace = detail::StoreWriter::Pace::kQuicksaves;
      store->Save(Second(1));
      store->Save(Second(2));
      store->Set(1, Noise(300, seed));
      disk.before_call = [left = calls](const std::string& path) mutable {
        if (left-- <= 0) throw IoError(path, EIO);
      };
      has_finished = ErrorOf([&] { store->Save(Second(3)); }).empty();
      store.reset();
      disk.before_call = nullptr;
      disk.CutPower(SimulatedDisk::Loss::kSome);
      REQUIRE(ReadRawWorld(disk, "data").size() >= (has_finished ? 1 : 0));
    }
  }
}

TEST_CASE("a reader beside a writer that is filling its room sees no damage, and never goes back") {
  const TempDir dir;
  RawStore store(FileSystem::Real(), dir / "data");
  store.pace = detail::StoreWriter::Pace::kQuicksaves;
  store.Save(Second(0));
  std::atomic<std::uint64_t> reported = 0;
  const std::jthread writer([&](const std::stop_token& stop) {
    for (std::uint32_t i = 1; !stop.stop_requested(); ++i) {
      store.Set(1, Noise(std::size_t{i} % 50 * 200 + 1, i));
      reported = ToNumber(store.Save(Second(i)));
    }
  });
  for (std::uint64_t before = 0; before < 500; before = reported) {
    detail::StoreReader reader(FileSystem::Real(), dir / "data");
    REQUIRE(ToNumber(reader.Select("")) >= before);
  }
}

}  // namespace
}  // namespace shardkeep::test
