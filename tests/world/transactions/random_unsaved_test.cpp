// Saved and unsaved objects take turns in a few slots, while snapshots are in flight.
#include <random>

#include "world/transactions/purse.h"

namespace shardkeep::test {
namespace {

using SavedGold = std::map<ObjectId, std::int64_t>;

SavedGold SavedGoldOf(const Database& world) {
  SavedGold gold;
  world.ForEach<Purse>([&](const Purse& purse) {
    if (!purse.IsUnsaved()) gold[purse.Id()] = purse.gold;
  });
  return gold;
}

void Churn(Database& world, std::vector<Ref<Purse>>& purses, std::mt19937& random) {
  Ref<Purse>& purse = purses[random() % purses.size()];
  const auto choice = random() % 8;
  if (!purse) {
    purse = choice < 4 ? Ref<Purse>(world.Create<Purse>()) : world.CreateUnsaved<Purse>();
  } else if (choice == 0) {
    world.StartSaving(purse);
  } else if (choice == 1) {
    world.Delete(purse);
    world.CreateAt<Purse>(purse.Id().serial, 7);
    purse = world.Find<Purse>(purse.Id().serial);
  } else if (choice < 6) {
    world.Delete(purse);
  } else {
    ++purse.Edit()->gold;
  }
}

TEST_CASE("each snapshot has exactly the objects that were saved ones at its cut") {
  for (int seed = 1; seed <= Scaled(2, 100); ++seed) {
    CAPTURE(seed);
    std::mt19937 random(static_cast<unsigned>(seed));
    SimulatedDisk disk;
    Database world;
    world.Open(OnDisk(disk));
    std::vector<Ref<Purse>> purses(600);
    std::map<SnapshotNumber, SavedGold> at_cuts;
    for (int round = 0; round < 25; ++round) {
      world.RequestSnapshot({.full = random() % 4 == 0, .audit = random() % 4 == 0},
                            [&, gold = SavedGoldOf(world)](const SnapshotResult& result) {
                              REQUIRE((result.Saved() && result.missed_changes.empty()));
                              at_cuts[result.number] = gold;
                            });
      world.EndTick();
      for (int i = 0; i < 60; ++i) {
        for (int k = 0; k < 10; ++k) Churn(world, purses, random);
        const SavedGold before = i == 0 ? SavedGoldOf(world) : SavedGold();
        std::vector<Ref<Purse>> scratch = purses;
        DoAndUndo(world, [&] {
          for (int k = 0; k < 10; ++k) Churn(world, scratch, random);
        });
        if (i == 0) REQUIRE(SavedGoldOf(world) == before);
      }
      WaitFor("the snapshot", [&] {
        world.Poll();
        return !world.Status().in_flight;
      });
    }
    REQUIRE(world.Close().Saved());
    REQUIRE(at_cuts.size() == 25);
    for (const auto& [number, gold] : at_cuts) {
      Database loaded;
      loaded.Open({.directory = "data",
                   .from = std::to_string(ToNumber(number)),
                   .read_only = true,
                   .file_system = &disk});
      REQUIRE(SavedGoldOf(loaded) == gold);
    }
  }
}

}  // namespace
}  // namespace shardkeep::test
