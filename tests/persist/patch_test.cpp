// Patches, and the copies of saved records that they are made from.
#include "record/patch.h"

#include "persist/cells.h"
#include "persist/store/raw_store.h"
#include "store/decode_check.h"
#include "store/salvage.h"

namespace shardkeep::test {
namespace {

std::string PatchFor(const std::string& before, const std::string& after) {
  detail::OwningEncoder out;
  detail::PatchWriter(out).Compare(detail::AsBytes(before), detail::AsBytes(after));
  return std::string(detail::AsText(out.Bytes()));
}

std::string Patched(const std::string& before, const std::string& patch) {
  detail::PatchedRecord record;
  record.Assign(detail::AsBytes(before));
  const std::string with_slack = patch + "whatever";
  record.Apply(detail::AsBytes(with_slack).first(patch.size()), before.size() % 2 * 8);
  return std::string(detail::AsText(record.Bytes()));
}

TEST_CASE("a patch gives the second of any two records") {
  std::mt19937 random(1);
  for (int round = 0; round < Scaled(3000, 300'000); ++round) {
    const unsigned letters = round % 2 == 0 ? 2 : 26;  // With two, much matches by chance.
    const auto text = [&](std::size_t most) {
      std::string made(random() % (most + 1), 'a');
      for (char& c : made) c = static_cast<char>('a' + random() % letters);
      return made;
    };
    const std::string before = text(round % 3 == 0 ? 2000 : 60);
    std::string after = before;
    for (std::size_t edits = random() % 6; edits > 0; --edits)
      after.replace(random() % (after.size() + 1), random() % 3 * (random() % 50), text(40));
    const std::string patch = PatchFor(before, after);
    REQUIRE(Patched(before, patch) == after);
    REQUIRE(patch.empty() == (before == after));
  }
}

TEST_CASE("a patch is about as large as the edits, however far apart they lie") {
  std::mt19937 random(2);
  const std::string before = Noise(1'000'000, 1);
  for (int round = 0; round < 20; ++round) {
    std::string after = before;
    for (int edit = 0; edit < 10; ++edit)
      after.replace(random() % after.size(), random() % 20, Noise(random() % 20, random()));
    CHECK(PatchFor(before, after).size() < 10 * 30);
  }
}

TEST_CASE("a patch that does not fit its record is damage") {
  const std::string patch = PatchFor("0123456789", "01234567xyz");
  CHECK_THROWS_AS(Patched("01234567", patch), DamageError);
  CHECK_THROWS_AS(Patched("0123456789", patch.substr(0, patch.size() - 1)), DamageError);
}

TEST_CASE("a world with more changing than its saved copies have room for is saved exactly") {
  SimulatedDisk disk;
  Database database;
  database.Open(On(disk));
  std::mt19937 random(3);
  std::vector<Ref<Cell>> cells(50'000);  // Of 20 MB.
  for (Ref<Cell>& cell : cells) {
    cell = database.Create<Cell>();
    cell.Edit()->text = Noise(random() % 100 == 0 ? 600 : 400, random());
  }
  REQUIRE(database.SaveNow().Saved());

  const auto change_first = [&](std::size_t count) {
    for (const Ref<Cell>& cell : std::span(cells).first(count)) ++cell.Edit()->value;
    for (int i = 0; i < 100; ++i) Churn(database, cells, random);
    return database.SaveNow().bytes;
  };
  for (int round = 0; round < 3; ++round) change_first(cells.size());
  std::reverse(cells.begin(), cells.end());  // Those that found no room now change the most.
  for (int round = 0; round < 3; ++round) change_first(10'000);
  CHECK(change_first(10'000) < 10'000 * 16);
  CHECK((Load(disk) == CopyOf(database)));
  CHECK(database.Close().missed_changes.empty());
}

TEST_CASE("after a snapshot fails, the next is no patch on it") {
  SimulatedDisk disk;
  Database database;
  database.Open(On(disk));
  const Ref<Cell> cell = database.Create<Cell>();
  cell.Edit()->text = Noise(2000, 1);
  REQUIRE(database.SaveNow().Saved());
  cell.Edit()->text[10] = '!';
  REQUIRE(database.SaveNow().bytes < 300);

  cell.Edit()->text[500] = '!';
  disk.SetCapacity(0);
  cell.Edit()->text += Noise(100'000, 2);  // More than the journal has room for.
  REQUIRE(!database.SaveNow().Saved());
  disk.SetCapacity(UINT64_MAX);
  cell.Edit()->text[1500] = '!';
  REQUIRE(database.SaveNow().Saved());
  CHECK((Load(disk) == CopyOf(database)));
  REQUIRE(database.Close().Saved());
}

TEST_CASE("salvage leaves out an object whose patches have lost their record, and counts it") {
  SimulatedDisk disk;
  Database database;
  database.Open(On(disk));
  std::vector<Ref<Cell>> cells(3);  // A block each.
  for (Ref<Cell>& cell : cells) {
    cell = database.Create<Cell>();
    cell.Edit()->text = Noise(200'000, ToNumber(cell.Id().serial));
  }
  REQUIRE(database.SaveNow().Saved());
  for (const Ref<Cell>& cell : cells) cell.Edit()->value = 7;
  REQUIRE(database.Close().Saved());

  std::string base = disk.Files().at("data/base-000001.skb");
  ++base[base.size() / 2];
  disk.SetFile("data/base-000001.skb", base);
  CHECK(detail::Salvage(disk, "data", "new").objects_lost == 1);
  Database salvaged;
  salvaged.Open({.directory = "new", .read_only = true, .file_system = &disk});
  Copy expected = CopyOf(database);
  expected.erase(cells[1].Id());
  CHECK((CopyOf(salvaged) == expected));
}

TEST_CASE("verify finds a patch that spoils its record, though every checksum holds") {
  SimulatedDisk disk;
  {
    Database database;
    database.Open(On(disk));
    database.Create<Cell>()->text = "some text";
    REQUIRE(database.Close().Saved());
  }
  detail::StoreReader before(disk, "data");
  const detail::SnapshotView view = before.Open(before.Select(""));
  const std::shared_ptr<detail::LockedDirectory> lock = detail::LockDirectory(disk, "data");
  detail::StoreStart start =
      detail::StoreStart::After(disk, before, view.Info(), view.Schema().size(), false);
  detail::Catalog catalog(*lock, "data", start.manifest, start.stored_manifest);
  detail::LayoutTable layouts;
  layouts.Adopt(view.Schema());
  detail::StoreWriter writer(catalog, layouts, std::move(start));

  const detail::Record record = *detail::RecordCursor(view).Next();
  const std::string patch = PatchFor("four", "fo");
  writer.Begin(false, {}).Add(
      {{record.id.serial, detail::kPatchGeneration}, detail::AsBytes(patch)});
  detail::SnapshotInfo info = view.Info();
  writer.Complete(info, {});
  writer.Close();

  detail::StoreReader after(disk, "data");
  const detail::Survey survey = detail::SurveyAndDecode(after);
  CHECK_CONTAINS(survey.files.at(after.Contents().files.back().Name()).damage,
                 "cannot decode Cell");
  CHECK(survey.NewestIntact(after.Contents()) == view.Info().number);
}

// Commits one change, with the snapshots and callbacks that are due meanwhile.
void CommitAChange(Database& database, const Ref<Cell>& cell) {
  bool is_durable = false;
  database.Transact({}, [&] {
    ++cell.Edit()->value;
    database.WhenDurable([&](SnapshotNumber) { is_durable = true; });
  });
  WaitFor("a commit", [&] {
    database.EndTick();
    return is_durable;
  });
}

TEST_CASE("commits go on while a full snapshot is written") {
  SimulatedDisk disk;
  std::atomic<bool> holds_bases = false;
  std::atomic<bool> is_holding = false;
  disk.before_write = [&](const std::string& path) {
    for (; holds_bases && path.ends_with(".skb"); std::this_thread::yield()) is_holding = true;
  };
  Database database;
  database.Open(On(disk));
  const Ref<Cell> cell = database.Create<Cell>();
  const Ref<Cell> sneaky = database.Create<Cell>();
  CommitAChange(database, cell);
  CommitAChange(database, cell);

  const Copy at_cut = CopyOf(database);
  std::optional<SnapshotResult> result;
  holds_bases = true;
  database.RequestSnapshot({.full = true, .name = "whole"},
                           [&](const SnapshotResult& done) { result = done; });
  database.EndTick();
  for (int i = 0; i < 20 || !is_holding; ++i) CommitAChange(database, cell);
  CHECK(!result);
  holds_bases = false;
  const auto await_result = [&] {
    WaitFor("the base", [&] {
      database.EndTick();
      return result.has_value();
    });
    REQUIRE(result.value().Saved());
    const detail::StoreReader store(disk, "data");
    CHECK(detail::FindRoute(store.Contents(), result.value().number).value().journals.empty());
  };
  await_result();
  CHECK(result.value().objects == 2);
  CHECK((Load(disk, "whole") == at_cut));

  SUBCASE("and it still saves what went round Edit()") {
    const_cast<Cell&>(*sneaky).value = 5;
    result.reset();
    database.RequestSnapshot({.full = true, .audit = true},
                             [&](const SnapshotResult& done) { result = done; });
    await_result();
    CHECK(result.value().missed_changes.size() == 1);
  }
  SUBCASE("and it still mends a store that has rotted") {
    const std::string path =
        "data/" +
        detail::FindRoute(detail::StoreReader(disk, "data").Contents(), result.value().number)
            .value()
            .base.Name();
    std::string base = disk.Files().at(path);
    ++base[base.size() / 2];
    disk.SetFile(path, base);
    result.reset();
    database.RequestSnapshot({.full = true}, [&](const SnapshotResult& done) { result = done; });
    await_result();
  }
  CHECK((Load(disk) == CopyOf(database)));
  REQUIRE(database.Close().Saved());
}

}  // namespace
}  // namespace shardkeep::test
