#include "base/envelope.h"
#include "base/time_text.h"
#include "engine/running_store.h"
#include "persist/store/raw_store.h"
#include "store/base_writer.h"
#include "store/retention_plan.h"
#include "store/salvage.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using detail::StoreReader;

// Snapshots 1 to 4: a base, and a journal of three frames.
std::vector<RawWorld> FourSnapshots(SimulatedDisk& disk, bool closes) {
  std::vector<RawWorld> worlds(1);
  RawStore store(disk, "data");
  for (std::uint32_t i = 1; i <= 4; ++i) {
    store.Set(i, Noise(40, i));
    store.Save(
        Second(std::int64_t{i} * 60), 0, false,
        i == 2 ? std::vector<detail::PointChange>{{"second"}} : std::vector<detail::PointChange>());
    worlds.push_back(store.world);
  }
  if (closes) store.Close();
  return worlds;
}

void Flip(SimulatedDisk& disk, const std::string& path, std::int64_t offset) {
  std::string bytes = disk.Files().at(path);
  bytes.at(static_cast<std::size_t>(offset)) ^= 1;
  disk.SetFile(path, bytes);
}

std::int64_t EndOfFrames(SimulatedDisk& disk) {
  return static_cast<std::int64_t>(detail::StoreFile(disk, "data/journal-000002.skj").Size());
}

TEST_CASE("a torn tail is set aside and its number is not used again") {
  SimulatedDisk disk;
  const std::vector<RawWorld> worlds = FourSnapshots(disk, false);
  SpoilSectorCopies(disk, "data/journal-000002.skj");
  Flip(disk, "data/journal-000002.skj", EndOfFrames(disk) - 110);
  RawStore store(disk, "data");
  CHECK(store.world == worlds[3]);
  CHECK(ToNumber(store.Save(Second(300))) > 4);
  CHECK(disk.Files().at("data/journal-000002.skj.torn").size() > 100);
}

TEST_CASE("damage before a later snapshot is no torn tail, even in an open journal") {
  SimulatedDisk disk;
  const std::vector<RawWorld> worlds = FourSnapshots(disk, false);
  const auto frames = StoreReader(disk, "data").OpenJournal()->frames;
  SpoilSectorCopies(disk, "data/journal-000002.skj");
  Flip(disk, "data/journal-000002.skj", static_cast<std::int64_t>(frames[1].begin) + 20);
  CHECK_ERROR(RawStore(disk, "data"), "journal-000002.skj: block at byte");
  StoreReader reader(disk, "data");
  CHECK((reader.SurveyFiles().NewestIntact(reader.Contents()) == SnapshotNumber{2}));
  RawStore store(disk, "data", "2");
  CHECK(store.world == worlds[2]);
  CHECK(ToNumber(store.Save(Second(300))) > 4);
}

TEST_CASE("a bad sector is damage and never a torn tail, and salvage gets past it") {
  SimulatedDisk disk;
  const std::vector<RawWorld> worlds = FourSnapshots(disk, false);
  SpoilSectorCopies(disk, "data/journal-000002.skj");
  disk.bad_sector = {"data/journal-000002.skj", EndOfFrames(disk) - 5};
  CHECK_THROWS_AS(RawStore(disk, "data"), DamageError);
  detail::Salvage(disk, "data", "rescued");
  CHECK(ReadRawWorld(disk, "rescued") == worlds[3]);
}

TEST_CASE("a base that a kill interrupted is removed before anything is written") {
  SimulatedDisk disk;
  FourSnapshots(disk, true);
  disk.SetFile(
      "data/base-000004.skb",
      detail::FormatFileHeader({detail::FileKind::kBase, StoreReader(disk, "data").Contents().world,
                                1, SnapshotNumber{4}, detail::FileKey{9}}) +
          Noise(40, 1));
  disk.before_write = [&](const std::string&) {
    CHECK_FALSE(disk.Files().contains("data/base-000004.skb"));
  };
  RawStore(disk, "data").Save(Second(300));
}

TEST_CASE("a snapshot is chosen by number, name or time, and going back can be undone") {
  SimulatedDisk disk;
  const std::vector<RawWorld> worlds = FourSnapshots(disk, true);
  StoreReader reader(disk, "data");
  CHECK(ToNumber(reader.Select("second")) == 2);
  CHECK(ToNumber(reader.Select("90 s ago", Second(280))) == 3);
  CHECK(ToNumber(reader.Select(detail::FormatTime(Second(61)))) == 1);
  CHECK(ToNumber(reader.Select("2027-01-15 09:02 +01:00")) == 2);
  CHECK_ERROR(reader.Select("secnod"), "did you mean second?");
  CHECK_ERROR(reader.Select("2027-02-30 10:00"), "is not a time");
  CHECK_ERROR(reader.Select("2020-01-01"), "the oldest is from 2027-01-15T08:01:00");
  RawStore(disk, "data", "second").Save(Second(9000));
  CHECK(ReadRawWorld(disk, "data") == worlds[2]);
  CHECK(RawStore(disk, "data", "before-restore-4").world == worlds[4]);
}

TEST_CASE("a list of snapshots costs nothing for the quicksaves that it leaves out") {
  const auto calls_to_list = [](std::uint64_t quicksaves_between) {
    SimulatedDisk disk;
    RawStore store(disk, "data");
    store.pace = detail::StoreWriter::Pace::kQuicksaves;
    std::vector<SnapshotNumber> expected;
    for (int round = 0; round < 4; ++round) {
      store.is_quicksave = false;
      expected.push_back(store.Save(Second(0)));
      store.is_quicksave = true;
      for (std::uint64_t i = 0; i < quicksaves_between; ++i) store.Save(Second(0));
    }
    expected.push_back(
        SnapshotNumber{ToNumber(expected.back()) + quicksaves_between});  // It ends the file.
    store.Close();
    const auto list = [&] {
      std::vector<SnapshotNumber> numbers;
      for (const detail::SnapshotInfo& info : StoreReader(disk, "data").ListSnapshots())
        numbers.push_back(info.number);
      return numbers;
    };
    disk.StopFailing();
    CHECK(list() == expected);
    const std::uint64_t calls = disk.Calls();

    // A quicksave that is a restore point is listed all the same.
    store.catalog->Publish([](detail::Manifest& manifest) {
      manifest.points.push_back({RestorePoint::Kind::kHourly, "", SnapshotNumber{2}, Second(0)});
    });
    expected.insert(expected.begin() + 1, SnapshotNumber{2});
    CHECK(list() == expected);
    return calls;
  };
  CHECK(calls_to_list(800) <= calls_to_list(2) + 4);  // Either may end in room.
}

TEST_CASE("only an absent or empty directory starts a new world") {
  SimulatedDisk disk;
  disk.SetFile("data/lost+found", "");
  disk.SetFile("data/admin.sock", "");
  CHECK(detail::ClassifyDirectory(disk, "data") == detail::DirectoryState::kNoWorld);
  disk.SetFile("other/notes.txt", "");
  CHECK_ERROR(RawStore(disk, "other"), "holds no Shardkeep world, and is not empty");
  FourSnapshots(disk, true);
  disk.Remove("data/manifest");
  CHECK_ERROR(RawStore(disk, "data"), "savedump salvage data");
}

TEST_CASE("a stale manifest is refused, and salvage keeps the newer play") {
  SimulatedDisk disk;
  FourSnapshots(disk, true);
  const std::string stale = disk.Files().at("data/manifest");
  {
    RawStore store(disk, "data");
    store.Set(9, "newer");
    store.Save(Second(500));
  }
  disk.SetFile("data/manifest", stale);
  CHECK_ERROR(RawStore(disk, "data"), "is newer than the manifest");
  detail::Salvage(disk, "data", "rescued");
  CHECK(ReadRawWorld(disk, "rescued").at(Serial{9}) == "newer");
}

TEST_CASE("compaction bounds the journal, and old restore points thin out") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.retention = {30min, 3, 2, 0, 0, 4};
  for (std::uint32_t i = 1; i <= 40; ++i) store.Set(i, Noise(500, i));
  std::map<SnapshotNumber, RawWorld> worlds;
  for (std::uint32_t step = 0; step < 3 * 24 * 6; ++step) {
    store.Set(1 + step % 40, Noise(2000, step));
    const detail::PointChange point{step == 7 ? "slot" : "often", step == 7 ? 0U : 2U};
    worlds[store.Save(Second(std::int64_t{step} * 600), 0, false,
                      step % 50 == 7 ? std::vector{point} : std::vector<detail::PointChange>())] =
        store.world;
    REQUIRE(store.Maintain().error == "");
    const detail::Manifest manifest = store.catalog->Copy();
    const detail::Route route = FindRoute(manifest, manifest.tip).value_or(detail::Route());
    REQUIRE(route.JournalBytes() < 4 * route.base.size);
  }
  const detail::Manifest manifest = store.catalog->Copy();
  std::map<RestorePoint::Kind, int> kinds;
  for (const RestorePoint& point : manifest.points) {
    ++kinds[point.kind];
    CHECK(ReadRawWorld(disk, "data", detail::Concat(point.number)) == worlds.at(point.number));
  }
  using Kind = RestorePoint::Kind;
  CHECK(kinds == std::map<Kind, int>{
                     {Kind::kSlot, 1}, {Kind::kSeries, 2}, {Kind::kHourly, 3}, {Kind::kDaily, 2}});
  CHECK(ReadRawWorld(disk, "data", "429") == worlds.at(SnapshotNumber{429}));
  CHECK_ERROR(ReadRawWorld(disk, "data", "150"), "has no snapshot 150");
  CHECK(disk.Files().size() == manifest.files.size() + kFilesBesideTheListed);

  store.retention.disk_budget = 1;
  const std::uint64_t before = disk.BytesUsed();
  store.Maintain();
  CHECK(disk.BytesUsed() < before);
  // Any other point that is left takes no room, and goes with the files of the newest snapshot.
  const detail::Manifest left = store.catalog->Copy();
  detail::FileSet needed;
  needed.AddNeededBy(left, left.tip);
  needed.AddNeededBy(left, SnapshotNumber{8});
  for (const detail::FileEntry& file : left.files) CHECK(needed.Contains(file));
  store.Save(left.TipTime(), 0, true);
  store.Maintain();
  CHECK(store.catalog->Copy().points.size() == 1);
  CHECK(ReadRawWorld(disk, "data", "slot") == worlds.at(SnapshotNumber{8}));
  CHECK(ReadRawWorld(disk, "data") == store.world);
}

TEST_CASE("the default retention takes under 70 bases after 500 days, even if everything changes") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  constexpr std::uint32_t kHours = 500 * 24;
  const auto most_hours_between_saves = static_cast<std::uint32_t>(Scaled(5 * 24, 1));
  for (std::uint32_t hour = 0; hour < kHours;) {
    store.Set(1, Noise(30'000, hour));
    store.Save(Second(std::int64_t{hour} * 3600));
    REQUIRE(store.Maintain().error == "");
    const std::uint32_t hours_left = kHours - hour;
    hour += std::clamp(hours_left / 32, 1U, most_hours_between_saves);
  }
  const detail::Manifest manifest = store.catalog->Copy();
  const std::uint64_t bases =
      disk.BytesUsed() / FindRoute(manifest, manifest.tip).value().base.size;
  MESSAGE(bases, " bases for ", manifest.points.size(), " restore points");
  CHECK(manifest.points.size() == 24 + 30 + 12);
  CHECK(bases < 70);
}

TEST_CASE("nothing is pruned while the newest base fails verification") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.retention = {1ms, 0, 0, 0, 0, 4};
  store.Set(1, Noise(100, 1));
  store.Save(Second(1));
  store.Save(Second(2), 0, true);
  Flip(disk, "data/base-000002.skb", 150);
  CHECK(store.Maintain().tip_is_damaged);
  CHECK(disk.Files().contains("data/base-000001.skb"));
  store.Save(Second(3), 0, true);
  CHECK(store.Maintain().error == "");
  CHECK(disk.Files().size() == 1 + kFilesBesideTheListed);
}

TEST_CASE("salvage lists exactly what is lost") {
  SimulatedDisk disk;
  RawWorld last;
  {
    RawStore store(disk, "data");
    for (std::uint32_t i = 1; i <= 300; ++i) store.Set(i, Noise(1400, i));
    store.Save(Second(1));
    for (std::uint32_t i = 2; i <= 4; ++i) {
      store.Set(i == 2 ? 150 : i, "changed");
      store.Save(Second(i));
    }
    last = store.world;
    store.Close();
  }
  SUBCASE("a hole in the base") {
    Flip(disk, "data/base-000001.skb", 200'000);
    const detail::SalvageReport report = detail::Salvage(disk, "data", "rescued");
    REQUIRE(report.holes.size() == 1);
    const auto lost = std::erase_if(last, [&](const auto& entry) {
      return entry.first >= report.holes[0].first && entry.first <= report.holes[0].last &&
             entry.first != Serial{150};
    });
    CHECK(lost == 93);
    CHECK(report.objects_lost == lost);
    CHECK(ReadRawWorld(disk, "rescued") == last);
  }
  SUBCASE("damage in the journal, and no manifest") {
    Flip(disk, "data/journal-000002.skj", EndOfFrames(disk) - 180);
    disk.Remove("data/manifest");
    const detail::SalvageReport report = detail::Salvage(disk, "data", "rescued");
    CHECK(ToNumber(report.rescued.number) == 2);
    CHECK(report.snapshots_lost == std::vector{SnapshotNumber{3}, SnapshotNumber{4}});
    CHECK(report.changes_lost == std::vector{Serial{3}, Serial{4}});
    CHECK_ERROR(detail::Salvage(disk, "data", "rescued"), "holds a world already");
  }
}

TEST_CASE("a file over 4 GiB is written and read at its true offsets") {
  const TempDir dir;
  const detail::FileHeader header{
      detail::FileKind::kJournal, {1, 2}, 1, SnapshotNumber{1}, detail::FileKey{3}};
  const std::uint64_t offset = (std::uint64_t{5} << 30U) + 1;
  const auto file = FileSystem::Real().Open(dir / "sparse", FileSystem::Mode::kCreate);
  file->Write(0, detail::AsBytes(FormatFileHeader(header)));
  detail::LayoutTable layouts;
  detail::FrameWriter frame(*file, header, offset, SnapshotNumber{1}, layouts, 0);
  frame.Add({{Serial{7}, 1}, detail::AsBytes("far away")});
  detail::SnapshotInfo info;
  frame.Finish(info);
  const detail::StoreFile stored(FileSystem::Real(), dir / "sparse");
  detail::BlockBuffer buffer;
  std::vector<detail::Record> records;
  stored.ReadRecords(stored.BlockAt(offset).value_or(detail::BlockPlace()), buffer, records);
  CHECK(detail::AsText(records.at(0).bytes) == "far away");
  CHECK(detail::Checksum({}) == 0x2d06800538d394c2U);
}

TEST_CASE("snapshots after a requested base need no journal from before it") {
  SimulatedDisk disk;
  detail::LayoutTable layouts;
  detail::RunningStore store(detail::LockDirectory(disk, "data"), layouts,
                             detail::StoreStart::NewWorld(), Second(0));
  const auto save = [&] {
    store.Writer().Begin(store.Writer().NeedsFull(), Retention());
    detail::SnapshotInfo info;
    info.time = Second(0);
    info.generation = 1;
    store.Writer().Complete(info, {});
  };
  save();
  save();
  REQUIRE(store.RequestBase(1, [] {}).get().error == "");
  save();
  disk.Remove("data/journal-000002.skj");
  detail::StoreReader reader(disk, "data");
  CHECK(ToNumber(reader.Open(reader.Select("")).Info().number) == 3);
}

}  // namespace
}  // namespace shardkeep::test
