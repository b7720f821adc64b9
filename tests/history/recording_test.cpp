// What the ledger takes, and that it agrees with the world whatever happens to the process.
#include <random>

#include "engine/ledger_notes.h"
#include "history/ledger_world.h"
#include "persist/operators/kept_world.h"
#include "store/decode_check.h"
#include "store/salvage.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using detail::Concat;
using detail::ObjectChange;

using GoldByPurse = std::map<ObjectId, std::int64_t>;

GoldByPurse GoldOf(const Database& world) {
  GoldByPurse gold;
  world.ForEach<Purse>([&](const Purse& purse) { gold[purse.Id()] = purse.gold; });
  return gold;
}

std::vector<detail::FileEntry> LedgerFilesOn(SimulatedDisk& disk) {
  std::vector<detail::FileEntry> files = detail::StoreReader(disk, "data").Contents().files;
  std::erase_if(files, [](const auto& file) { return file.kind != detail::FileKind::kLedger; });
  return files;
}

// From an empty world. Each value before must be the one that an earlier entry left.
GoldByPurse Replay(FileSystem& files, const std::string& directory = "data") {
  detail::StoreReader store(files, directory);
  const detail::Layouts layouts = store.Open(store.Select("")).Schema();
  const detail::Codec codec(layouts);
  GoldByPurse gold;
  for (const detail::LedgerEntry& entry : LedgerIn(files, directory)) {
    REQUIRE(!entry.is_partial);
    for (const ObjectChange& change : entry.changes) {
      REQUIRE(gold.contains(change.id) == (change.kind != ObjectChange::Kind::kAdded));
      for (const detail::CellChange& changed : change.cells) {
        const detail::Layout::Cell& cell = codec.LayoutAt(change.layout).cells.at(changed.cell);
        REQUIRE((cell.key == "gold" || change.kind != ObjectChange::Kind::kChanged));
        if (cell.key != "gold") continue;
        REQUIRE(gold[change.id] == codec.IntegerIn(cell, changed.before).value_or(0));
        gold[change.id] = codec.IntegerIn(cell, changed.after).value_or(0);
      }
      if (change.kind == ObjectChange::Kind::kRemoved) gold.erase(change.id);
    }
  }
  return gold;
}

// Purses whose gold is conserved, so that the ledger takes every change of it.
class Traders : public KeptWorld {
 public:
  explicit Traders(SimulatedDisk& disk, unsigned seed = 1)
      : KeptWorld("data", &disk), random(seed) {}

  // With hardly any history, so that entries are soon archived.
  void Start(const std::string& from = "") {
    Open({1ms, 0, 0, 0, 0, 0.05}, from);
    (*this)->Conserve<Purse>("gold", [](const Purse& purse) { return purse.gold; });
  }

  void Trade(int times) {
    for (int i = 0; i < times; ++i) {
      now += 1s;
      ErrorOf([&] { (*this)->Transact({.action = "trade"}, [&] { TradeOnce(); }); });
      // What the ledger passes over must not show in what it takes.
      const auto scribble = [&] {
        if (const Ref<Purse> purse = Any()) purse.Edit()->note = Noise(40, random());
      };
      if (random() % 2 == 0) scribble();
      if (random() % 2 == 0) (*this)->Transact({.action = "scribble"}, scribble);
    }
  }

  void SaveUntilArchived() {
    const SnapshotNumber newest = (*this)->SaveNow().number;
    SaveUntil("the archive", [&] {
      REQUIRE((*this)->SaveNow({.full = true}).Saved());
      return detail::StoreReader(Disk(), "data").Contents().Archived() >= newest;
    });
  }

  Database& World() { return *operator->(); }

  std::mt19937 random;

 private:
  Ref<Purse> Any() {
    const GoldByPurse all = GoldOf(World());
    if (all.empty()) return nullptr;
    return World().Find<Purse>(
        std::next(all.begin(), static_cast<int>(random() % all.size()))->first);
  }

  void TradeOnce() {
    const Ref<Purse> from = Any();
    const Ref<Purse> to = Any();
    if (from == to || random() % 8 == 0) {
      World().Mint("gold", World().Create<Purse>(100)->gold);
    } else if (random() % 8 == 0) {
      to.Edit()->gold += from->gold;
      World().Delete(from);
    } else {
      from.Edit()->gold -= 7;
      to.Edit()->gold += 7;
    }
    if (random() % 10 == 0) throw Error("never mind");
  }
};

TEST_CASE("an entry that names a field which its layout lacks is reported as damage") {
  const detail::Layout no_fields;
  CHECK_THROWS_AS(static_cast<void>(no_fields.At(0)), DamageError);
}

TEST_CASE("kills, failing disks and power cuts never leave the ledger and the world at odds") {
  using Loss = SimulatedDisk::Loss;
  std::size_t ledger_files = 0;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(8, 300)); ++seed) {
    CAPTURE(seed);
    SimulatedDisk disk(seed);
    Traders traders(disk, seed);
    for (int life = 0; life < 6; ++life) {
      CAPTURE(life);
      traders.Start();
      REQUIRE(traders->SaveNow().Saved());
      REQUIRE((Replay(disk) == GoldOf(traders.World())));
      const std::uint64_t first_failure = 1 + traders.random() % 300;
      disk.FailCalls(first_failure, life % 2 == 0 ? UINT64_MAX : first_failure + 5);
      for (int tick = 0; tick < 25; ++tick) {
        traders.Trade(3);
        traders->RequestSnapshot({.full = traders.random() % 6 == 0});
        traders->EndTick();
        traders.Trade(2);                                          // Beside the sweep.
        if (tick % 3 == 0) static_cast<void>(traders->SaveNow());  // It may fail.
      }
      traders.Kill();
      disk.StopFailing();
      disk.CutPower(static_cast<Loss>(traders.random() % 5));
    }
    ledger_files += LedgerFilesOn(disk).size();
  }
  CHECK(ledger_files > 5);
}

TEST_CASE("the ledger follows a timeline, and never gives an ID out twice") {
  SimulatedDisk disk;
  Traders traders(disk);
  traders.Start();
  traders.Trade(20);
  REQUIRE(traders->SaveNow({.name = "fork"}).Saved());
  const detail::EntryId at_fork = LedgerIn(disk).back().id;
  traders.Trade(20);
  traders.SaveUntilArchived();
  const Entries left_behind = LedgerIn(disk);
  const std::string old_tip = Concat("before-restore-", traders->Close().number);

  traders.Start("fork");
  traders.Trade(20);
  traders.SaveUntilArchived();
  CHECK((Replay(disk) == GoldOf(traders.World())));
  for (const detail::LedgerEntry& entry : LedgerIn(disk))
    CHECK((entry.id <= at_fork || entry.id > left_behind.back().id));
  CHECK(LedgerIn(disk, "data", {}, old_tip).size() == left_behind.size());

  REQUIRE(traders->Close().Saved());
  traders.Start(old_tip);
  traders.Trade(5);
  REQUIRE(traders->SaveNow().Saved());
  CHECK((Replay(disk) == GoldOf(traders.World())));
}

TEST_CASE("where entries are lost, those of a timeline that was left do not take their place") {
  SimulatedDisk disk;
  Traders traders(disk);
  traders.Start();
  traders.Trade(20);
  REQUIRE(traders->SaveNow({.name = "fork"}).Saved());
  const detail::EntryId at_fork = LedgerIn(disk).back().id;
  for (const std::string from : {"fork", ""}) {
    traders.Trade(20);
    traders.SaveUntilArchived();
    REQUIRE(traders->Close().Saved());
    traders.Start(from);
  }
  traders.Kill();
  disk.Remove("data/" + LedgerFilesOn(disk).back().Name());
  detail::StoreReader store(disk, "data");
  const detail::LedgerView ledger(store, store.Open(store.Select("")).Info());
  CHECK(ledger.Extent().value().last == at_fork);
  CHECK(ledger.Gaps().size() == 1);
}

TEST_CASE("a transaction too large for an entry is saved, and its entry says that it is partial") {
  constexpr std::size_t kNoteSize = std::size_t{100} << 20U;
  if (Scaled(0, 1) == 0) {
    MESSAGE("SKIPPED: it takes gigabytes, so it runs only under --full");
    return;
  }
  const TempDir dir;
  KeptWorld world(dir / "data");
  world.Open();
  world->Transact({}, [&] {
    for (int i = 0; i < 6; ++i) world->Create<Purse>()->note.assign(kNoteSize, 'x');
  });
  REQUIRE(world->SaveNow().Saved());
  CHECK(LedgerIn(world.Disk(), world.directory).at(0).is_partial);
}

TEST_CASE("the ledger outlives history, and is pruned by its own age and budget") {
  SimulatedDisk disk;
  Traders traders(disk);
  traders.Start();
  for (int day = 0; day < 20; ++day) {
    traders.now += 24h;
    traders.Trade(30);
    traders.SaveUntilArchived();
  }
  CHECK((Replay(disk) == GoldOf(traders.World())));
  const auto age_of_oldest = [&] { return traders.now - LedgerIn(disk).at(0).time; };

  traders->SetLedgerRetention({.keep = std::chrono::days(10)});
  traders.SaveUntil("pruning", [&] { return age_of_oldest() < std::chrono::days(13); });
  CHECK(age_of_oldest() >= std::chrono::days(9));  // Those of ten days ago are just too old.

  REQUIRE(traders->Close().Saved());
  traders.now += std::chrono::days(365);  // Downtime ages it by two days at most.
  traders.Start();
  traders.Trade(1);
  traders.SaveUntilArchived();
  CHECK(age_of_oldest() >= std::chrono::days(365 + 6));

  traders->SetLedgerRetention({.disk_budget = 3000});
  traders.SaveUntilTold("ledger.disk_budget is dropping entries");
  std::uint64_t size = 0;
  for (const detail::FileEntry& file : LedgerFilesOn(disk)) size += file.size;
  CHECK(size > 0);
  CHECK(size <= 3000);
}

TEST_CASE(
    "a full disk costs the ledger entries only if it lasts, and a removed save would free it") {
  SimulatedDisk disk;
  RawStore store(disk, "data");
  store.keeps_ledger = true;
  store.retention = {1ms, 0, 0, 0, 0, 1000};
  for (int second = 1; second <= 3; ++second) {
    store.Set(1, Noise(100'000, static_cast<std::uint64_t>(second)));
    store.Save(Second(second), 0, true);
  }
  disk.SetCapacity(disk.BytesUsed() + 1000);
  CHECK_CONTAINS(store.Maintain().error, "ledger-000001.skl");
  SUBCASE("it passes") {
    disk.SetCapacity(UINT64_MAX);
    CHECK(store.Maintain().error == "");
    CHECK((ReplayRawLedger(disk, "data") == store.world));
  }
  SUBCASE("it lasts") {
    for (int i = 0; i < 4; ++i) store.Maintain();
    CHECK_CONTAINS(detail::Join(store.catalog.value().TakeNotices(), "\n"),
                   "to free the disk, the ledger loses the entries of snapshots 1 to 2");
  }
  CHECK(!disk.Files().contains("data/base-000001.skb"));
}

TEST_CASE("a backup and a salvage carry the ledger, and say which entries damage has cost") {
  SimulatedDisk disk;
  Traders traders(disk);
  for (int run = 0; run < 3; ++run) {
    traders.Start();
    traders.Trade(30);
    traders.SaveUntilArchived();
    traders.Trade(5);
    REQUIRE(traders->SaveNow().Saved());
    if (run < 2) REQUIRE(traders->Close().Saved());
  }
  const GoldByPurse gold = GoldOf(traders.World());
  traders.Kill();
  detail::StoreReader store(disk, "data");
  const auto back_up = [&](const std::string& to) {
    return detail::WriteBackup(disk, to, store, store.Open(store.Select(""))).Describe();
  };
  CHECK(back_up("backup").ends_with("verified"));
  CHECK((Replay(disk, "backup") == gold));

  const std::vector<detail::FileEntry> files = LedgerFilesOn(disk);
  REQUIRE(files.size() == 3);
  SUBCASE("without a manifest") {
    disk.Remove("data/manifest");
    CHECK(detail::Salvage(disk, "data", "new").ledger_gaps.empty());
    CHECK((Replay(disk, "new") == gold));
  }
  SUBCASE("with a rotten chunk") {
    const std::string path = "data/" + files[1].Name();
    std::string bytes = disk.Files().at(path);
    ++bytes.at(files[1].size - 1);
    disk.SetFile(path, bytes);
    CHECK(store.SurveyFiles().files.at(files[1].Name()).damage != "");
    CHECK_CONTAINS(back_up("second"), "but the ledger lacks the entries from ");
    CHECK(detail::Salvage(disk, "data", "new").ledger_gaps.size() == 1);
    traders.Start();  // The world does not stand on it.
    CHECK((GoldOf(traders.World()) == gold));
  }
}

TEST_CASE("a query for one object reads a small part of the ledger") {
  SimulatedDisk disk;
  Traders traders(disk);
  traders.Start();
  std::vector<ObjectId> made;
  for (std::uint64_t i = 0; i < 3000; ++i) {
    traders->Transact({.action = "make"}, [&] {
      const Editor<Purse> purse = traders->Create<Purse>();
      purse->note = Noise(300, i);
      made.push_back(purse->Id());
    });
  }
  traders.SaveUntilArchived();
  traders.Kill();
  const auto bytes_read = [&](const detail::LedgerFilters& filters, std::size_t expected) {
    detail::StoreReader store(disk, "data");
    detail::LedgerView ledger(store, store.Open(store.Select("")).Info());
    std::size_t found = 0;
    detail::LedgerQuery(filters, store).ForEach(ledger, [&](const auto&) { ++found; });
    CHECK(found == expected);
    return ledger.BytesRead();
  };
  CHECK(bytes_read({.object = Concat(made[1500])}, 1) * 8 < bytes_read({}, made.size()));
}

TEST_CASE("on a healthy disk the ledger drops nothing, however far it falls behind") {
  SimulatedDisk disk;
  KeptWorld world("data", &disk);
  world.Open();
  const Ref<Purse> purse = world->Create<Purse>();
  purse.Edit()->note = std::string(std::size_t{4} << 20U, 'x');
  REQUIRE(world->SaveNow().Saved());
  world->SetLedgerFilter([](const TransactionInfo&, bool) { return true; });
  constexpr std::size_t kPayments = 70;  // Each notes the whole purse, so they pass 256 MiB.
  for (std::size_t i = 0; i < kPayments; ++i)
    world->Transact({.action = "pay"}, [&] { ++purse.Edit()->gold; });
  CHECK(detail::IsLedgerBehind(*world.operator->()));
  REQUIRE(world->SaveNow().Saved());
  CHECK_FALSE(detail::IsLedgerBehind(*world.operator->()));
  CHECK(LedgerIn(disk).size() == kPayments);
}

}  // namespace
}  // namespace shardkeep::test
