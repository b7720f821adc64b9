#include <shardkeep/persist/index.h>

#include <cmath>
#include <random>

#include "engine/transactions.h"
#include "world/transactions/purse.h"

namespace shardkeep::test {
namespace {

struct Pouch : Purse {
  SHARDKEEP_PERSISTENT(Pouch, "Pouch");
};
struct Pebble : Entity {
  SHARDKEEP_PERSISTENT(Pebble, "Pebble");
  static constexpr EntityKind kKind = EntityKind::kItem;
};

using Purses = std::vector<Ref<Purse>>;

Index<Purse, std::string> ByNote(Database& world) {
  return {world, {.name = "note", .unique = true}, [](const Purse& purse) {
            return purse.note.empty() ? std::nullopt : std::optional<std::string_view>(purse.note);
          }};
}

Index<Purse, std::int64_t> ByGold(Database& world) {
  return {world, {.name = "gold"}, [](const Purse& purse) { return purse.gold; }};
}

Ref<Purse> NotedPurse(Database& world, const std::string& note) {
  const Editor<Purse> purse = world.Create<Purse>();
  purse->note = note;
  return purse;
}

TEST_CASE("an index gives ranges and ends, in order of key and then of ID") {
  Database world;
  const Ref<Purse> rich = world.Create<Purse>(90);
  const auto by_gold = ByGold(world);
  const Ref<Purse> first = world.Create<Purse>(5);
  const Ref<Purse> second = world.Create<Purse>(5);
  const Ref<Purse> empty = world.Create<Pouch>();
  CHECK(by_gold.Lowest() == Purses{empty, first, second, rich});
  CHECK(by_gold.Highest(2) == Purses{rich, second});
  CHECK(by_gold.Between(1, 90, 2) == Purses{first, second});
  CHECK(by_gold.Between(90, 1).empty());
  CHECK(by_gold.Find(5) == first);
  CHECK_FALSE(by_gold.Find(6).IsSet());
  CHECK(by_gold.Duplicates() == Purses{second});

  const Index<Purse, std::pair<bool, double>> by_root(world, {.name = "root"}, [](const Purse& p) {
    return std::pair(true, std::sqrt(static_cast<double>(p.gold)));
  });
  rich.Edit()->gold = -1;
  CHECK_ERROR(by_root.Lowest(), "cannot work out the root of Purse 0x40000000:1: it is a NaN");
  world.Delete(rich);
  CHECK(by_root.Lowest() == Purses{empty, first, second});
}

TEST_CASE("a duplicate key fails its transaction, and a swap does not") {
  Database world;
  const auto by_note = ByNote(world);
  const Ref<Purse> ann = NotedPurse(world, "ann");
  const Ref<Purse> bob = NotedPurse(world, "bob");
  CHECK_ERROR(world.Transact({.action = "rename"}, [&] { bob.Edit()->note = "ann"; }),
              "rename would give Purse 0x40000001:1 the same note as Purse 0x40000000:1");
  CHECK_ERROR(world.Transact({}, [&] { NotedPurse(world, "bob"); }), "the same note");
  CHECK(by_note.Lowest() == Purses{ann, bob});
  world.Transact({}, [&] {
    world.Transact({}, [&] { bob.Edit()->note = "ann"; });
    CHECK(by_note.Between("ann", "ann") == Purses{ann, bob});
    ann.Edit()->note = "bob";
  });
  CHECK(by_note.Lowest() == Purses{bob, ann});

  // A pointer that is kept across a query needs no further Edit().
  const auto rename_late = [&] {
    std::string& note = ann.Edit()->note;
    CHECK(by_note.Size() == 2);
    note = "ann";
  };
  CHECK_ERROR(world.Transact({}, rename_late), "the same note");
}

TEST_CASE("a save with duplicates loads whole, and its objects can still be changed") {
  SimulatedDisk disk;
  {
    Database old;
    NotedPurse(old, "ann");
    NotedPurse(old, "ann");
    old.Open(OnDisk(disk));
    REQUIRE(old.Close().Saved());
  }
  Database world;
  const auto by_note = ByNote(world);
  world.Open(OnDisk(disk));
  REQUIRE(by_note.Duplicates().size() == 1);
  CHECK_CONTAINS(detail::TransactionsOf(world).DescribeDuplicateKeys().at(0),
                 "1 objects have the same note as another");
  const Ref<Purse> twin = by_note.Duplicates().front();
  world.Transact({}, [&] {
    twin.Edit()->gold = 1;
    DoAndUndo(world, [&] {
      twin.Edit()->note = "bob";
      CHECK(by_note.Duplicates().empty());
    });
  });
  world.Transact({}, [&] { twin.Edit()->note = "bob"; });
  CHECK(by_note.Find("bob") == twin);
}

TEST_CASE("a misused index says what is wrong, and never stops the saving") {
  SimulatedDisk disk;
  auto world = std::make_unique<Database>();
  world->Open(OnDisk(disk));
  const Ref<Purse> other = world->Create<Purse>();
  const Index<Purse, std::int64_t> nosy(*world, {.name = "envy"}, [&](const Purse& purse) {
    return purse.gold > 0 ? other->gold : 0;
  });
  CHECK_ERROR(world->Transact({}, [&] { world->Create<Purse>(1); }),
              "cannot work out the envy of Purse 0x40000001:1: the key of an Index follows a Ref");
  const Ref<Purse> envious = world->Create<Purse>(1);
  CHECK(world->SaveNow().Saved());
  CHECK_ERROR(nosy.Size(), "cannot work out the envy of Purse");
  CHECK_ERROR((Index<Purse, std::int64_t>(*world, {.name = "greed"},
                                          [&](const Purse&) { return other->gold; })),
              "cannot work out the greed of Purse 0x40000000:1");
  envious.Edit()->gold = 0;
  CHECK(nosy.Size() == 2);
  CHECK_ERROR(world->Transact({}, [&] { ByGold(*world); }), "inside a transaction");
  ByGold(*world);
  CHECK_ERROR(ByGold(*world), "has an index named gold already");
  CHECK_ERROR((Index<Purse, int>().Size()), "before it has been declared");
  world = nullptr;
  CHECK_ERROR(nosy.Size(), "after its world was destroyed");
}

// Edits at random, in nested transactions that may fail, and compares the indexes with a search.
class IndexedPlay {
 public:
  explicit IndexedPlay(std::uint64_t seed) : random_(seed) {
    world_.Conserve<Purse>("nothing", [](const Purse&) { return 0; });
    world_.Open(OnDisk(disk_));
  }

  void Play(int steps, int depth) {
    for (int step = 0; step < steps; ++step) Step(depth);
  }

  void Compare() const {
    Purses all;
    world_.ForEach<Purse>([&](const Purse& purse) { all.push_back(RefTo(purse)); });
    Purses noted = all;
    std::erase_if(noted, [](Ref<Purse> purse) { return purse->note.empty(); });
    std::ranges::stable_sort(all, {}, [](Ref<Purse> purse) { return purse->gold; });
    std::ranges::stable_sort(noted, {}, [](Ref<Purse> purse) { return purse->note; });
    REQUIRE(by_gold_.Lowest() == all);
    REQUIRE(by_note_.Lowest() == noted);
  }

  int refusals = 0;

 private:
  std::int64_t Below(std::uint64_t end) { return static_cast<std::int64_t>(random_() % end); }

  void Step(int depth) {
    const Ref<Entity> any =
        world_.Find(Serial{0x40000000U + static_cast<std::uint32_t>(Below(12))});
    const Ref<Purse> purse = any.As<Purse>();
    const std::int64_t choice = Below(14);
    if (choice == 0) world_.Create<Purse>(Below(5));
    if (choice == 1 && Below(4) == 0) world_.Delete(any);
    if (choice == 2 && any) world_.Replace<Pouch>(any);
    if (choice == 3 && any && Below(4) == 0) world_.Replace<Pebble>(any);
    if (choice == 4 || choice == 5) Compare();
    if (choice == 6 && depth == 0 && live_editors_ == 0) REQUIRE(world_.SaveNow().Saved());
    if ((choice == 7 || choice == 8) && depth < 3) Nest(depth);
    if (!purse) return;
    if (choice == 9 || choice == 10) purse.Edit()->gold = Below(5);
    if (choice == 11 && depth > 0) purse.Edit()->note = std::to_string(Below(8));
    if (choice == 12 && live_editors_ == 0) {
      const Editor<Purse> held = purse.Edit();
      ++live_editors_;
      Play(3, depth);
      --live_editors_;
      held->gold = Below(5);
    }
  }

  void Nest(int depth) {
    const std::string failure = ErrorOf([&] {
      world_.Transact({}, [&] {
        Play(6, depth + 1);
        if (Below(3) == 0) throw Error("never mind");
      });
    });
    const bool is_refused = failure.find("the same note") != std::string::npos;
    REQUIRE((failure.empty() || failure == "never mind" || is_refused));
    refusals += is_refused ? 1 : 0;
    if (depth == 0 && Below(2) == 0) REQUIRE(by_note_.Duplicates().empty());
  }

  std::mt19937_64 random_;
  SimulatedDisk disk_;
  Database world_;
  Index<Purse, std::string> by_note_ = ByNote(world_);
  Index<Purse, std::int64_t> by_gold_ = ByGold(world_);
  int live_editors_ = 0;
};

TEST_CASE("indexes agree with a search after random edits, deletions and undos") {
  int refusals = 0;
  for (int seed = 1; seed <= Scaled(40, 2000); ++seed) {
    CAPTURE(seed);
    IndexedPlay play(static_cast<std::uint64_t>(seed));
    play.Play(200, 0);
    play.Compare();
    refusals += play.refusals;
  }
  CHECK(refusals > 0);
}

}  // namespace
}  // namespace shardkeep::test
