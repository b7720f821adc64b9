// The write barrier and the snapshot thread, through the public API.
#include "engine/serial_allocator.h"
#include "persist/cells.h"

namespace shardkeep::test {
namespace {

// Holds the sweep inside its Serialize, and so inside its slot's claim, while `holds` is set. It
// then lingers, so that an Edit() that comes at once has to wait.
struct Turnstile : Cell {
  SHARDKEEP_PERSISTENT(Turnstile, "Turnstile");
  void Serialize(GenericWriter& w) const override {
    Cell::Serialize(w);
    w.Flag(Hold());
  }
  bool Hold() const {
    if (!holds) return false;
    is_inside = true;
    while (holds) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    is_inside = false;
    return false;
  }

  mutable std::atomic<bool> holds = false;
  mutable std::atomic<bool> is_inside = false;
};

struct Nosy : Cell {
  SHARDKEEP_PERSISTENT(Nosy, "Nosy");
  void Serialize(GenericWriter& w) const override {
    Cell::Serialize(w);
    w.Flag(FirstLinkIsAlive());
  }
  [[nodiscard]] bool FirstLinkIsAlive() const { return !links.empty() && links[0] != nullptr; }
};

struct Seed : Cell {
  SHARDKEEP_PERSISTENT(Seed, "Seed");
  void AfterLoad() const {
    Edit(*this)->value = links.at(0)->value;
    GetDatabase().Delete(links.at(0));
    GetDatabase().Create<Cell>()->text = "sprout";
  }
};

TEST_CASE("every snapshot equals the world at its cut, whatever happens while it is in flight") {
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(1, 20)); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    SimulatedDisk disk(seed);
    Gate gate(disk);
    Database database;
    OpenOptions options = On(disk);
    options.retention.journal_multiple = 1;
    database.Open(options);
    std::vector<Ref<Cell>> cells(2 * detail::kPageSlots + 500);
    for (Ref<Cell>& cell : cells) cell = database.Create<Cell>();
    std::map<SnapshotNumber, Copy> saved;
    int failures = 0;
    for (int round = 0; round < 40; ++round) {
      const Copy at_cut = CopyOf(database);
      std::optional<SnapshotResult> result;
      if (round % 5 == 3) disk.FailCalls(1 + random() % 2, 3 + random() % 9);
      gate.closed = round % 3 != 0;
      database.RequestSnapshot({round % 7 == 6, round % 9 == 8, "", 0},
                               [&](const SnapshotResult& done) { result = done; });
      database.EndTick();
      for (int tick = 0; !result || tick < 6; ++tick) {
        for (int i = 0; i < 100; ++i) Churn(database, cells, random);
        if (tick == 3) gate.closed = false;
        database.EndTick();
      }
      disk.StopFailing();
      const SnapshotResult outcome = result.value_or(SnapshotResult());
      CHECK(outcome.missed_changes.empty());
      failures += outcome.Saved() ? 0 : 1;
      if (outcome.Saved()) saved[outcome.number] = at_cut;
    }
    CHECK(failures > 2);
    CHECK(database.Status().barrier_copies > 500);
    REQUIRE(database.Close().Saved());
    CHECK((Load(disk) == CopyOf(database)));
    for (const auto& [number, copy] : saved)
      REQUIRE((Load(disk, std::to_string(ToNumber(number))) == copy));
  }
}

TEST_CASE("the barrier's log rolls over and is reused, and an edit waits for the sweep's claim") {
  constexpr std::size_t kLogChunk = std::size_t{256} << 10U;
  std::mt19937 random(1);
  SimulatedDisk disk;
  Database database;
  database.Open(On(disk));
  const Ref<Turnstile> turnstile = database.Create<Turnstile>();  // The first that the sweep meets.
  std::vector<Ref<Cell>> cells(2 * detail::kPageSlots + 500);
  for (Ref<Cell>& cell : cells) cell = database.Create<Cell>();
  for (const bool full : {true, false, false, true}) {
    // Over ten chunks in all, and one record that is larger than a chunk.
    for (const Ref<Cell>& cell : cells) cell.Edit()->text.assign(300 + random() % 100, 'a');
    cells[random() % cells.size()].Edit()->text.assign(kLogChunk + 1, 'b');
    turnstile.Edit()->holds = true;
    const Copy at_cut = CopyOf(database);
    const std::uint64_t copies_before = database.Status().barrier_copies;
    std::optional<SnapshotResult> result;
    database.RequestSnapshot({.full = full}, [&](const SnapshotResult& done) { result = done; });
    database.EndTick();
    while (!turnstile->is_inside) std::this_thread::yield();

    std::shuffle(cells.begin(), cells.end(), random);
    for (const Ref<Cell>& cell : cells) ++cell.Edit()->value;
    CHECK(database.Status().barrier_copies - copies_before == cells.size());
    turnstile->holds = false;
    ++turnstile.Edit()->value;
    CHECK_FALSE(turnstile->is_inside);
    while (!result) {
      Churn(database, cells, random);
      database.EndTick();
    }
    REQUIRE(result->Saved());
    CHECK((Load(disk, std::to_string(ToNumber(result->number))) == at_cut));
  }
}

TEST_CASE("an idle world writes no objects, and one change writes one") {
  SimulatedDisk disk;
  Database database;
  database.Open(On(disk));
  const Ref<Cell> cell = database.Create<Cell>();
  for (int i = 0; i < 100; ++i) database.Create<Cell>();
  CHECK(database.SaveNow().objects == 101);
  database.EndTick(std::chrono::hours(1));
  CHECK(database.SaveNow().objects == 0);
  cell.Edit()->value = 1;
  CHECK(database.SaveNow().objects == 1);
}

TEST_CASE("a throw in Serialize never escapes Edit, and holds back only its own object") {
  SimulatedDisk disk;
  Gate gate(disk);
  Database database;
  database.Open(On(disk));
  const Ref<Cell> cell = database.Create<Cell>();
  const Ref<Cell> doomed = database.Create<Cell>();
  cell.Edit()->value = 3;
  REQUIRE(database.SaveNow().Saved());
  database.Delete(doomed);
  database.Create<Cell>()->value = 9;
  const Copy but_for_the_cell = CopyOf(database);
  cell.Edit()->value = -3;
  const std::string cause = "cannot save Cell 0x40000000:1: negative";
  for (const bool is_full : {false, false, true}) {
    CHECK_CONTAINS(database.SaveNow({.full = is_full}).error, cause);
    CHECK((Load(disk) == but_for_the_cell));
  }
  CHECK_CONTAINS(database.Close().error, cause);
  SnapshotResult result;
  gate.closed = true;
  cell.Edit()->value = -2;
  database.RequestSnapshot({}, [&](const SnapshotResult& done) { result = done; });
  database.EndTick();
  cell.Edit()->value = 5;  // The barrier makes the copy, which throws.
  gate.closed = false;
  CHECK(database.SaveNow().Saved());  // Asked for meanwhile, and served by the next cut.
  CHECK(result.unsavable == std::vector{cause});
  CHECK((Load(disk) == CopyOf(database)));
}

TEST_CASE("an audit names a change that went round the barrier, and saves it") {
  SimulatedDisk disk;
  Database database;
  database.Open(On(disk));
  const Ref<Cell> cell = database.Create<Cell>();
  REQUIRE(database.SaveNow().Saved());
  const_cast<Cell&>(*cell).text = "sneaky";
  CHECK(database.SaveNow({.audit = true}).missed_changes ==
        std::vector<std::string>{"Cell 0x40000000:1: text changed without Edit()"});
  CHECK((Load(disk) == CopyOf(database)));
}

TEST_CASE("once an audit has found the store damaged, the next snapshot is a full one") {
  SimulatedDisk disk;
  Database database;
  database.Open(On(disk));
  database.Create<Cell>();
  REQUIRE(database.SaveNow().Saved());
  disk.SetFile("data/base-000001.skb", "rot");
  CHECK_CONTAINS(database.SaveNow({.audit = true}).error, "base-000001.skb");
  CHECK(database.Close().Saved());
  CHECK((Load(disk) == CopyOf(database)));
}

TEST_CASE("a new timeline gives out no ID of the one that it leaves") {
  SimulatedDisk disk;
  std::set<ObjectId> ever;
  for (const char* from : {"", "1", "1"}) {
    OpenOptions options = On(disk);
    options.from = from;
    Database database;
    database.Open(options);
    REQUIRE(database.SaveNow().Saved());
    CHECK(ever.insert(database.Create<Cell>()->Id()).second);
    REQUIRE(database.Close().Saved());
  }
}

TEST_CASE("following a Ref inside Serialize fails and names the type") {
  Database database;
  const auto nosy = database.Create<Nosy>();
  nosy->links.push_back(nosy);
  CHECK_ERROR(ToBytes(*nosy), "Nosy::Serialize follows a Ref");
  CHECK_ERROR(database.EndTick(), "an Editor is alive");
}

TEST_CASE("a load on many threads tells a subclass of each object in order, and no Ref works yet") {
  struct Indexer : Database {
    void OnAttached(const Entity& entity) override {
      seen.push_back(entity.Id());
      seen_at = Now();
      if (seen.size() == 1) refusal = ErrorOf([&] { static_cast<void>(RefTo(entity).Get()); });
    }
    std::vector<ObjectId> seen;
    WorldTime seen_at;
    std::string refusal;
  };
  SimulatedDisk disk;
  Indexer made;
  for (int i = 0; i < 4000; ++i) made.Create<Cell>()->text = std::string(1000, 'x');
  made.Open(On(disk));
  made.EndTick(std::chrono::seconds(5));
  REQUIRE(made.Close().Saved());
  Indexer loaded;
  loaded.Open(On(disk));
  CHECK((loaded.seen == made.seen));
  CHECK((loaded.seen_at == WorldTime(std::chrono::seconds(5))));
  CHECK(made.refusal == "");
  CHECK_CONTAINS(loaded.refusal, "OnAttached follows a Ref during a load");
  CHECK(loaded.Find(made.seen.back()) != nullptr);
}

TEST_CASE("a Ref to a deleted object stays null when its serial is reused, also after a restart") {
  SimulatedDisk disk;
  std::set<ObjectId> ever;
  for (int run = 0; run < 3; ++run) {
    Database database;
    if (database.Open(On(disk)).is_new) database.Create<Cell>();
    const Ref<Cell> keeper = database.Find<Cell>(Serial{0x40000000});
    for (int i = 0; i < 1000; ++i) {
      const Ref<Cell> cell = database.Create<Cell>();
      REQUIRE(ever.insert(cell.Id()).second);
      REQUIRE(ToNumber(cell.Id().serial) < 0x40000000 + 300);
      REQUIRE(std::count(keeper->links.begin(), keeper->links.end(), nullptr) ==
              std::ssize(keeper->links));
      if (i % 10 == 0) keeper.Edit()->links.push_back(cell);
      database.Delete(cell);
    }
    CHECK_FALSE(keeper.As<Nosy>());
    REQUIRE(database.Close().Saved());
  }
}

TEST_CASE("serials run out only when every one is in use") {
  detail::SerialAllocator serials(Serial{1}, Serial{2});
  serials.MarkUsed(Serial{2});
  CHECK(serials.Offer() == Serial{1});
  CHECK_FALSE(serials.Offer());
  serials.Free(Serial{2});
  CHECK(serials.Offer() == Serial{2});

  detail::SerialAllocator with_gap(Serial{1}, Serial{1'000'000});
  with_gap.MarkUsed(Serial{900'000});
  for (int i = 0; i < 2000; ++i) with_gap.Free(with_gap.Offer().value_or(Serial{}));
  CHECK(with_gap.Offer() < Serial{300});
}

TEST_CASE("AfterLoad sees every object, and may create and delete") {
  SimulatedDisk disk;
  {
    Database database;
    database.Open(On(disk));
    const Ref<Seed> seed = database.Create<Seed>();
    seed.Edit()->links.push_back(database.Create<Seed>());  // Its own hook would throw.
    seed->links[0].Edit()->value = 42;
    REQUIRE(database.Close().Saved());
  }
  const Copy loaded = Load(disk);
  REQUIRE(loaded.size() == 2);
  CHECK(std::get<1>(loaded.begin()->second) == 42);
  CHECK(std::get<2>(loaded.rbegin()->second) == "sprout");
}

TEST_CASE("an object can be replaced by another class under the same ID") {
  Database database;
  const Ref<Cell> cell = database.CreateByName("Cell").As<Cell>();
  cell.Edit()->text = "kept";
  database.Replace<Nosy>(cell);
  CHECK(cell->TypeName() == "Nosy");
  CHECK(cell->text == "kept");
  CHECK_ERROR(database.CreateByName("Cel"), "did you mean Cell?");
}

TEST_CASE("no change of one byte, cut or removal of a closed store loads as another world") {
  SimulatedDisk original;
  Database database;
  database.Open(On(original));
  for (int i = 0; i < 3; ++i) {
    database.Create<Cell>()->value = i;
    REQUIRE(database.SaveNow().Saved());
  }
  REQUIRE(database.Close().Saved());
  const auto refused = [&](const std::string& path, const std::optional<std::string>& bytes) {
    SimulatedDisk disk;
    for (const auto& [name, intact] : original.Files()) {
      if (name != path || bytes) disk.SetFile(name, name == path ? bytes.value_or("") : intact);
    }
    const auto before = disk.Files();
    const std::string error = ErrorOf([&] { Database().Open(On(disk)); });
    return error.find(path) != std::string::npos && disk.Files() == before;
  };
  for (const auto& file : original.Files()) {
    const std::string& path = file.first;
    CAPTURE(path);
    if (path == "data/lock" || path == "data/reserve") continue;  // Nothing reads these.
    REQUIRE(refused(path, std::nullopt));
    // A journal's last sector ends in filler, which is beyond the size that the manifest gives.
    const std::size_t size =
        path.ends_with(".skj") ? file.second.find_last_not_of("-~") + 1 : file.second.size();
    for (std::size_t at = 0; at < size; ++at) {
      CAPTURE(at);
      std::string changed = file.second;
      changed[at] = static_cast<char>(changed[at] ^ (1 << at % 8));
      REQUIRE(refused(path, changed));
      REQUIRE(refused(path, file.second.substr(0, at)));
    }
  }
}

}  // namespace
}  // namespace shardkeep::test
