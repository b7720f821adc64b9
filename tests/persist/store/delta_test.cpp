// A restore point costs what differs from its neighbour, and is still exactly its moment's world.
#include "base/time_text.h"
#include "persist/store/raw_store.h"
#include "store/base_writer.h"
#include "store/salvage.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using detail::FileEntry;
using detail::FileKind;
using Loss = SimulatedDisk::Loss;

// A world that ages, with a checksum of what it was at each snapshot.
class AgingStore {
 public:
  enum class Edit : bool { kOneByte, kAllBytes };

  AgingStore(std::uint32_t objects, std::uint64_t seed)
      : disk(seed), random(seed), objects_(objects) {
    for (std::uint32_t serial = 1; serial <= objects; ++serial)
      store->Set(serial, Noise(kRecordBytes, random()));
    store->retention.history = 1ms;
  }

  // Of the changes, one in eight is a deletion, and one in eight gives a serial a new object.
  void Change(std::uint32_t count, Edit edit = Edit::kOneByte) {
    for (std::uint32_t i = 0; i < count; ++i) {
      const auto serial = static_cast<std::uint32_t>(1 + random() % objects_);
      const auto old = store->world.find(Serial{serial});
      const bool is_edit = old != store->world.end() && edit == Edit::kOneByte;
      std::string value = is_edit ? old->second : Noise(kRecordBytes, random());
      value[random() % value.size()] ^= 1;
      const std::uint64_t sort = random() % 8;
      if (sort == 1) ++store->reuses[Serial{serial}];
      store->Set(serial, sort == 0 ? "" : value);
    }
  }

  SnapshotNumber SaveAfter(std::chrono::seconds pause, bool full = false,
                           const std::vector<detail::PointChange>& points = {}) {
    now += pause;
    const SnapshotNumber number = store->Save(now, 0, full, points);
    std::uint64_t& sum = sums_[number];
    for (const auto& [serial, value] : store->world)
      sum = SumWith(sum, {{serial, 1 + store->reuses[serial]}, detail::AsBytes(value)});
    return number;
  }

  void LiveDays(int days, std::uint32_t changes, bool full) {
    for (int day = 0; day < days; ++day) {
      Change(changes);
      SaveAfter(24h, full);
      REQUIRE(store->Maintain().error == "");
    }
  }

  // As after a kill. A RawStore does not load generations, so they are read here.
  void Restart(const std::string& from = "") {
    const Retention retention = store->retention;
    store.emplace(disk, "data", from);
    store->retention = retention;
    const detail::SnapshotView view = detail::StoreReader(disk, "data").Open(store->loaded.number);
    detail::RecordCursor cursor(view);
    while (const detail::Record* record = cursor.Next())
      store->reuses[record->id.serial] = record->id.generation - 1;
  }

  [[nodiscard]] bool IsExact(const detail::SnapshotView& view) const {
    std::uint64_t sum = 0;
    detail::RecordCursor cursor(view);
    while (const detail::Record* record = cursor.Next()) sum = SumWith(sum, *record);
    return sum == sums_.at(view.Info().number);
  }

  void CheckEveryPoint() {
    detail::StoreReader reader(disk, "data");
    for (const RestorePoint& point : reader.Contents().points) {
      CAPTURE(ToNumber(point.number));
      const detail::SnapshotView view = reader.Open(point.number);
      REQUIRE(IsExact(view));
      REQUIRE((view.Info().number == point.number && view.Info().time == point.time));
    }
    REQUIRE(IsExact(reader.Open(reader.Select(""))));
  }

  [[nodiscard]] detail::Manifest Contents() const { return store->catalog->Copy(); }
  [[nodiscard]] std::int64_t CountFiles(FileKind kind) const {
    return std::ranges::count(Contents().files, kind, &FileEntry::kind);
  }
  [[nodiscard]] double SizeInBases() const {
    const detail::Manifest manifest = Contents();
    return static_cast<double>(detail::TotalSize(manifest.files)) /
           static_cast<double>(FindRoute(manifest, manifest.tip).value().base.size);
  }

  SimulatedDisk disk;
  std::optional<RawStore> store{std::in_place, disk, "data"};
  std::mt19937_64 random;
  WallTime now = Second(0);

 private:
  static constexpr std::size_t kRecordBytes = 100;

  static std::uint64_t SumWith(std::uint64_t sum, const detail::Record& record) {
    const std::uint64_t id =
        std::uint64_t{ToNumber(record.id.serial)} << 32U | record.id.generation;
    return detail::Checksum(record.bytes, sum + id);
  }

  std::uint32_t objects_;
  std::map<SnapshotNumber, std::uint64_t> sums_;
};

// What compaction_plan.h promises of a store in which nothing is due.
void CheckTreesOfPoints(const detail::Manifest& manifest) {
  REQUIRE(FindRoute(manifest, manifest.tip).value().Chain().empty());
  std::map<detail::FileKey, std::size_t> users;
  for (const RestorePoint& point : manifest.points) {
    const detail::Route route = FindRoute(manifest, point.number).value();
    REQUIRE(route.Chain().size() <= 64);
    REQUIRE(detail::TotalSize(route.Chain()) <= route.base.size * 21 / 10);
    REQUIRE(point.time - route.base.last_time <= std::chrono::days(184));
    for (const FileEntry& file : route.Files()) ++users[file.key];
  }
  if (manifest.points.empty()) return;
  const auto [oldest, newest] = std::ranges::minmax(manifest.points, {}, &RestorePoint::time);
  if (newest.time - oldest.time < 1h) return;
  for (const auto& [key, count] : users) REQUIRE(count < manifest.points.size());
}

TEST_CASE("the default retention takes at most 10 bases through 500 days of 1% a day") {
  for (const bool full : {false, true}) {
    CAPTURE(full);
    AgingStore aging(1500, 1);
    double most = 0;
    aging.disk.before_write = [&](const std::string& path) {
      if (path.ends_with(detail::kNewManifestName) && aging.CountFiles(FileKind::kBase) > 0)
        most = std::max(most, aging.SizeInBases());
    };
    for (int day = 0; day < 500; ++day) {
      CAPTURE(day);
      const int saves = day < 499 ? 1 : 24;
      for (int save = 0; save < saves; ++save) {
        aging.Change(saves == 1 ? 15 : 1, AgingStore::Edit::kAllBytes);
        aging.SaveAfter(std::chrono::seconds(24h) / saves, full);
        REQUIRE(aging.store->Maintain().error == "");
      }
      CheckTreesOfPoints(aging.Contents());
      if (day % Scaled(100, 5) == 0) aging.CheckEveryPoint();
    }
    aging.CheckEveryPoint();
    MESSAGE(aging.SizeInBases(), " bases at the end, and at most ", most);
    CHECK(aging.Contents().points.size() == 24 + 30 + 12);
    CHECK(most <= 10);
  }
}

TEST_CASE("every point is its moment's world, under any retention, with kills and going back") {
  std::int64_t deltas = 0;
  for (int seed = 1; seed <= Scaled(12, 200); ++seed) {
    CAPTURE(seed);
    AgingStore aging(300, static_cast<std::uint64_t>(seed));
    const auto below = [&](std::uint32_t end) {
      return static_cast<std::uint32_t>(aging.random() % end);
    };
    aging.store->retention = {
        std::chrono::hours(below(3)), below(6), below(3) * 40, below(5), 0, 0.1 + below(3)};
    aging.SaveAfter(0s);
    const std::uint32_t most_changes = 4U << below(6);
    for (int step = 0; step < 150; ++step) {
      CAPTURE(step);
      const std::vector<RestorePoint> points = aging.Contents().points;
      if (below(20) == 0) aging.Restart();
      if (below(60) == 0 && !points.empty())
        aging.Restart(detail::Concat(points[aging.random() % points.size()].number));
      std::vector<detail::PointChange> changes;
      if (below(6) == 0) changes.push_back({"often", 3});
      if (below(15) == 0) changes.push_back({detail::Concat("slot", below(3)), 0, below(3) == 0});
      aging.Change(below(most_changes));
      aging.SaveAfter(below(2) == 0 ? 20min : std::chrono::minutes(24h) * below(8), below(10) == 0,
                      changes);
      if (below(4) == 0) continue;
      REQUIRE(aging.store->Maintain().error == "");
      CheckTreesOfPoints(aging.Contents());
      REQUIRE(aging.disk.Files().size() == aging.Contents().files.size() + kFilesBesideTheListed);
      if (step % 10 == 0) aging.CheckEveryPoint();
    }
    aging.CheckEveryPoint();
    deltas += aging.CountFiles(FileKind::kDelta);
  }
  CHECK(deltas > 100);
}

TEST_CASE("a long series of points begins a new tree before its routes grow too long") {
  AgingStore aging(300, 1);
  aging.store->retention = {1ms, 0, 0, 0};
  for (int save = 0; save < 140; ++save) {
    aging.Change(1);
    aging.SaveAfter(1s, true, {{"often", 1000}});
    REQUIRE(aging.store->Maintain().error == "");
  }
  CheckTreesOfPoints(aging.Contents());
  CHECK(aging.CountFiles(FileKind::kBase) == 4);  // Three roots, and the newest snapshot's.
}

TEST_CASE("a delta has patches, and so is smaller than the records that differ") {
  AgingStore aging(1000, 1);
  aging.SaveAfter(0s, true, {{"first"}});
  for (auto [serial, value] : RawWorld(aging.store->world)) {
    value[50] ^= 1;
    aging.store->Set(ToNumber(serial), value);
  }
  aging.SaveAfter(1s, true, {{"second"}});
  aging.SaveAfter(1s, true);
  REQUIRE(aging.store->Maintain().error == "");
  CHECK(aging.disk.Files().at("data/delta-000002.skd").size() < 8 * 1000);
  CHECK(!aging.disk.Files().contains("data/base-000002.skb"));
  aging.CheckEveryPoint();
  CHECK_ERROR(detail::StoreReader(aging.disk, "data/delta-000002.skd"), "is a delta");
}

TEST_CASE("damage to any one file is found, misleads no reader, and leaves some points whole") {
  AgingStore aging(300, 1);
  aging.store->retention = {1ms, 0, 8, 3};
  aging.LiveDays(80, 3, true);
  aging.store->Close();
  const detail::Manifest manifest = aging.Contents();
  REQUIRE(aging.CountFiles(FileKind::kDelta) >= 8);
  for (const FileEntry& file : manifest.files) {
    const std::string path = "data/" + file.Name();
    CAPTURE(path);
    const std::string intact = aging.disk.Files().at(path);
    std::string rotten = intact;
    rotten[aging.random() % rotten.size()] ^= 1;
    aging.disk.SetFile(path, rotten);
    detail::StoreReader reader(aging.disk, "data");
    CHECK_CONTAINS(reader.SurveyFiles().files.at(file.Name()).damage, path);
    int older_points_left = 0;
    for (const RestorePoint& point : manifest.points) {
      detail::FileSet needed;
      needed.AddNeededBy(manifest, point.number);
      const std::string error =
          ErrorOf([&] { REQUIRE(aging.IsExact(reader.OpenVerified(point.number))); });
      CHECK(error.starts_with(path) == needed.Contains(file));
      if (error.empty() && point.number != manifest.tip) ++older_points_left;
    }
    CHECK(older_points_left > 0);
    aging.disk.SetFile(path, intact);
  }
}

// Snapshots 1 to 4 are named, and have a base, a journal, a base and a journal. Only the history
// of snapshot 5 has kept them from getting deltas.
void MakeDeltasDue(AgingStore& aging) {
  aging.store->retention = {1ms, 0, 0, 0};
  for (int save = 1; save <= 4; ++save) {
    aging.Change(5);
    aging.SaveAfter(1s, save % 2 == 1, {{detail::Concat("save", save)}});
  }
  aging.SaveAfter(1s, true);
}

TEST_CASE("a kill or a power cut at any call while deltas are made costs no point") {
  bool has_finished = false;
  for (std::uint64_t call = 1; !has_finished; ++call) {
    for (const Loss loss : {Loss::kAll, Loss::kSome, Loss::kNamesSurvive,
                            Loss::kRemovalsAndRenamesSurvive, Loss::kNone}) {
      CAPTURE(call);
      AgingStore aging(40, call);
      MakeDeltasDue(aging);
      aging.disk.FailCalls(call, UINT64_MAX);
      aging.store->Maintain();
      has_finished = aging.disk.Calls() < call;
      aging.store.reset();
      aging.disk.StopFailing();
      aging.disk.CutPower(loss);
      aging.CheckEveryPoint();

      aging.store.emplace(aging.disk, "data").retention = {1ms, 0, 0, 0};
      aging.SaveAfter(1s, true);
      REQUIRE(aging.store->Maintain().error == "");
      REQUIRE(aging.Contents().points.size() == 4);
      REQUIRE(aging.CountFiles(FileKind::kDelta) == 3);
      REQUIRE(aging.disk.Files().size() == 5 + kFilesBesideTheListed);
    }
  }
}

TEST_CASE("no point gives up its own files for a parent that has rotted on the disk") {
  AgingStore aging(40, 1);
  MakeDeltasDue(aging);
  aging.disk.Rot("data/base-000001.skb", 500);
  CHECK_CONTAINS(aging.store->Maintain().error, "base-000001.skb");
  for (int run = 0; run < 3; ++run) aging.store->Maintain();
  CHECK(aging.store->Maintain().error == "");
  detail::StoreReader reader(aging.disk, "data");
  CHECK(aging.IsExact(reader.Open(reader.Select("save3"))));
  CHECK(aging.IsExact(reader.Open(reader.Select("save4"))));
}

TEST_CASE("a delta that rots as it is written is not listed") {
  AgingStore aging(40, 1);
  MakeDeltasDue(aging);
  const std::string delta = "data/delta-000002.skd";
  bool is_written = false;
  aging.disk.before_call = [&](const std::string& path) {
    // The directory is synced between the delta's own sync and its reading back.
    if (path != "data" || !aging.disk.Files().contains(delta) || std::exchange(is_written, true))
      return;
    aging.disk.Rot(delta, 120);
  };
  CHECK_CONTAINS(aging.store->Maintain().error, "a new delta does not read back");
  CHECK(aging.store->Maintain().error == "");
  CHECK(!aging.disk.Files().contains(delta));
  aging.CheckEveryPoint();
}

TEST_CASE("a point with a delta can be backed up, salvaged, gone back to, and given a base") {
  AgingStore aging(300, 1);
  MakeDeltasDue(aging);
  REQUIRE(aging.store->Maintain().error == "");
  const SnapshotNumber fourth{4};
  REQUIRE(FindRoute(aging.Contents(), fourth).value().Chain().size() == 3);
  SUBCASE("a backup") {
    detail::StoreReader reader(aging.disk, "data");
    const detail::SnapshotView view = reader.Open(fourth);
    detail::LedgerView ledger(reader, view.Info());
    WriteStore(aging.disk, "copy", view, ledger, {});
    CHECK(aging.IsExact(detail::StoreReader(aging.disk, "copy").Open(fourth)));
  }
  SUBCASE("salvage") {
    aging.disk.Remove("data/manifest");
    aging.disk.Remove("data/base-000005.skb");
    CHECK((detail::Salvage(aging.disk, "data", "rescued").rescued.number == fourth));
    CHECK(aging.IsExact(detail::StoreReader(aging.disk, "rescued").Open(fourth)));
  }
  SUBCASE("going back") {
    aging.Restart("save3");
    CHECK(aging.store->world == ReadRawWorld(aging.disk, "data", "3"));
    aging.SaveAfter(1s);
    aging.CheckEveryPoint();
  }
  SUBCASE("a base") {
    CHECK(detail::Maintenance(*aging.store->catalog).MakeBase(fourth, 1, {}).error == "");
    CHECK(FindRoute(aging.Contents(), fourth).value().journals.empty());
    aging.CheckEveryPoint();
  }
}

TEST_CASE("a delta does not hide that the world ran on between two points") {
  AgingStore aging(300, 1);
  aging.store->retention = {1ms, 0, 0, 0};
  aging.SaveAfter(0s, true, {{"first"}});
  aging.SaveAfter(20min);
  aging.SaveAfter(20min, false, {{"second"}});
  aging.SaveAfter(1s, true);
  REQUIRE(aging.store->Maintain().error == "");
  REQUIRE(aging.CountFiles(FileKind::kDelta) == 1);
  SUBCASE("while it is there") {}
  SUBCASE("nor does a base that is made from it") {
    REQUIRE(detail::Maintenance(*aging.store->catalog).MakeBase(SnapshotNumber{3}, 1, {}).error ==
            "");
    REQUIRE(aging.CountFiles(FileKind::kDelta) == 0);
  }
  detail::StoreReader reader(aging.disk, "data");
  CHECK(reader.ListSnapshots().size() == 3);
  CHECK_ERROR(reader.RefuseWideGap(reader.Select(detail::FormatTime(Second(1800)))),
              "--from 1, or --from 3");
}

TEST_CASE("a snapshot of an older format keeps its base, and with it that format") {
  AgingStore aging(300, 1);
  aging.store->retention = {1ms, 0, 0, 0};
  aging.SaveAfter(0s, true, {{"first"}});
  const SnapshotNumber second = aging.SaveAfter(1s, false, {{"second"}});
  {
    detail::Catalog& catalog = *aging.store->catalog;
    detail::NewFile base(catalog, FileKind::kBase, 1, second, detail::NewFileKey(false),
                         detail::Format::k2);
    WriteBase(catalog, base, detail::StoreReader(aging.disk, "data").Open(second),
              detail::Counts::kMustMatch, 1, [] { return false; });
    base.Publish([](detail::Manifest&) {});
  }
  aging.SaveAfter(1s, true, {{"third"}});
  aging.SaveAfter(1s, true);
  REQUIRE(aging.store->Maintain().error == "");
  CHECK((detail::StoreReader(aging.disk, "data").Open(second).Info().format == detail::Format::k2));
  CHECK(aging.disk.Files().contains("data/delta-000003.skd"));
  aging.CheckEveryPoint();
}

TEST_CASE("a budget drops the oldest points one by one, and not the whole of their tree") {
  AgingStore aging(1000, 1);
  aging.store->retention = {1ms, 0, 100, 0};
  aging.SaveAfter(0s);
  const std::uint64_t budget = aging.Contents().files.front().size * 26 / 10;
  aging.store->retention.disk_budget = budget;
  for (int day = 1; day <= 40; ++day) {
    CAPTURE(day);
    aging.Change(50, AgingStore::Edit::kAllBytes);
    aging.SaveAfter(24h, true);
    REQUIRE(aging.store->Maintain().error == "");
    REQUIRE(detail::TotalSize(aging.Contents().files) <= budget);
    if (day > 20) REQUIRE(aging.Contents().points.size() >= 10);
  }
  CHECK(aging.Contents().points.size() < 30);
  aging.CheckEveryPoint();
}

TEST_CASE("on a full disk no point gives way while later ones stand on it") {
  AgingStore aging(300, 1);
  aging.store->retention = {1ms, 0, 30, 0};
  aging.LiveDays(12, 3, true);
  detail::Manifest manifest = aging.Contents();
  const detail::Manifest before = manifest;
  const detail::Dropped dropped =
      Prune(manifest, {aging.store->retention, manifest.tip, 1, {1, 1'000'000}});
  REQUIRE(!dropped.for_room.empty());
  for (const RestorePoint& point : dropped.for_room) CHECK(!FindRoute(manifest, point.number));
  CHECK(manifest.points.size() + dropped.for_room.size() == before.points.size());
  CHECK(manifest.points.size() > 3);
}

TEST_CASE("a compaction that fails does not make the budget drop a tree of points") {
  AgingStore aging(1000, 1);
  aging.store->retention = {1ms, 0, 100, 0};
  aging.SaveAfter(0s);
  // It has no room for a second root, so all the points are in one tree.
  aging.store->retention.disk_budget = aging.Contents().files.front().size * 29 / 10;
  aging.LiveDays(20, 20, true);
  REQUIRE(aging.CountFiles(FileKind::kBase) == 2);
  const std::string next_root =
      FileEntry{.first = aging.Contents().points.at(1).number, .last_time = {}}.Name();
  aging.store->retention.disk_budget = detail::TotalSize(aging.Contents().files) - 1;
  std::string cause;
  SUBCASE("for a while") {
    aging.disk.before_write = [](const std::string& path) {
      if (path.ends_with(".skb")) throw IoError(path + ": no answer", ETIMEDOUT);
    };
    cause = "no answer";
  }
  SUBCASE("for good, at one point") {
    RawStore other(aging.disk, "other");
    other.Save(Second(0));
    aging.disk.SetFile("data/" + next_root, aging.disk.Files().at("other/base-000001.skb"));
    cause = "in the way";
  }
  std::string errors;
  for (int run = 0; run < 4; ++run) errors += aging.store->Maintain().error;
  CHECK_CONTAINS(errors, cause);
  CHECK(aging.Contents().points.size() >= 17);
  aging.disk.before_write = nullptr;
  CHECK(aging.store->Maintain().error == "");
  CHECK(detail::TotalSize(aging.Contents().files) <= aging.store->retention.disk_budget);
  CHECK(aging.Contents().points.size() >= 17);
  aging.CheckEveryPoint();
}

TEST_CASE("a budget drops no point whose files all stay") {
  AgingStore aging(300, 1);
  aging.store->retention = {1ms, 0, 0, 1};
  aging.LiveDays(1, 3, true);
  aging.SaveAfter(1s, true, {{"kept"}});
  aging.SaveAfter(1s, true);
  REQUIRE(aging.store->Maintain().error == "");
  REQUIRE(aging.CountFiles(FileKind::kDelta) == 1);
  detail::Manifest manifest = aging.Contents();
  aging.store->retention.disk_budget = 1;
  CHECK(Prune(manifest, {aging.store->retention, manifest.tip}).over_budget.empty());
  CHECK(manifest.points.size() == 2);
}

TEST_CASE("what only a removed save held leaves the disk, although later saves stood on it") {
  for (const std::uint32_t keep : {0U, 5U}) {
    for (int removed = 1; removed <= 2; ++removed) {
      if (keep != 0 && removed == 1) continue;  // That is how a series turns over.
      CAPTURE(keep);
      CAPTURE(removed);
      AgingStore aging(300, 1);
      aging.store->retention = {1ms, 0, 0, 0};
      const std::string secret = Noise(100, 77);
      const auto is_on_disk = [&] {
        return std::ranges::any_of(aging.disk.Files(), [&](const auto& file) {
          return file.second.find(secret.substr(30, 40)) != std::string::npos;
        });
      };
      for (int save = 1; save <= 4; ++save) {
        aging.store->Set(1000, save == removed ? secret : "");
        aging.SaveAfter(1s, true, {{keep == 0 ? detail::Concat("save", save) : "often", keep}});
      }
      aging.SaveAfter(1s, true);
      REQUIRE(aging.store->Maintain().error == "");
      REQUIRE(is_on_disk());
      aging.SaveAfter(1s, true, {{detail::Concat(removed), 0, true}});
      REQUIRE(aging.store->Maintain().error == "");
      CHECK(!is_on_disk());
      CHECK(aging.CountFiles(FileKind::kDelta) == 2);
      aging.CheckEveryPoint();
    }
  }
}

TEST_CASE("the base of a dropped point goes once it is 27 days older than the newest snapshot") {
  AgingStore aging(300, 1);
  aging.store->retention = {1ms, 0, 0, 0};
  aging.SaveAfter(1s, true, {{"often", 2}});
  aging.SaveAfter(1s, true, {{"often", 2}});
  aging.SaveAfter(1s, true);
  REQUIRE(aging.store->Maintain().error == "");
  aging.SaveAfter(1s, true, {{"often", 2}});
  aging.LiveDays(26, 1, true);
  CHECK(aging.disk.Files().contains("data/base-000001.skb"));
  aging.LiveDays(1, 1, true);
  CHECK(!aging.disk.Files().contains("data/base-000001.skb"));
  aging.CheckEveryPoint();
}

}  // namespace
}  // namespace shardkeep::test
