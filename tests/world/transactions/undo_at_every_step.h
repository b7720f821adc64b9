// Random transactions, each undone at every step in turn, while snapshots are in flight.
#pragma once

#include <atomic>
#include <thread>

#include "support/simulated_disk.h"
#include "world/transactions/random_player.h"

namespace shardkeep::test {

// Blows the fuse at the first step, then at the second, and so on until the transaction commits.
// Returns how often it was undone.
inline int UndoAtEveryStep(KeyedWorld& world, detail::LayoutTable& layouts, Player& player,
                           unsigned seed, std::vector<Ref<Entity>>& never_were) {
  const Picture before(world, layouts);
  for (int step = 1;; ++step) {
    CAPTURE(step);
    Fuse::left = step;
    player.created.clear();
    player.commits_seen = player.commits_expected = 0;
    try {
      player.Play(seed);
      Fuse::left = -1;
      REQUIRE(player.commits_seen == player.commits_expected);
      return step - 1;
    } catch (const Blown&) {
      REQUIRE((Picture(world, layouts) == before));
      REQUIRE(player.commits_seen == 0);
      REQUIRE(Gadget::hooks_run == player.hooks_at_the_throw);
      never_were.insert(never_were.end(), player.created.begin(), player.created.end());
    }
  }
}

struct UndoTrial {
  explicit UndoTrial(unsigned its_seed) : seed(its_seed) {
    disk.before_call = [this](const std::string&) {
      while (disk_is_held) std::this_thread::yield();
    };
    world.Conserve<Coin>("coins", [](const Coin& coin) { return coin.Amount(); });
    world.Open({.directory = "data", .file_system = &disk});
  }
  UndoTrial(const UndoTrial&) = delete;
  UndoTrial& operator=(const UndoTrial&) = delete;
  ~UndoTrial() { disk_is_held = false; }  // So that the world's threads can end.

  void Run() {
    std::vector<Ref<Entity>> never_were;
    std::map<SnapshotNumber, Records> saved;
    int undos = 0;
    for (unsigned round = 0; round < 50; ++round) {
      CAPTURE(round);
      // A full snapshot, and the one after it, each make a file before they look at any object.
      std::optional<SnapshotResult> result;
      world.RequestSnapshot({.full = round % 2 == 0},
                            [&](const SnapshotResult& done) { result = done; });
      const Records at_cut = RecordsOf(world, layouts);
      disk_is_held = true;
      world.EndTick(std::chrono::milliseconds(100));
      for (unsigned turn = 0; turn < 3; ++turn) {
        if (turn == 2) disk_is_held = false;
        undos +=
            UndoAtEveryStep(world, layouts, player, (seed * 1000 + round) * 3 + turn, never_were);
      }
      while (!result) world.Poll();
      REQUIRE(result->Saved());
      saved[result->number] = at_cut;
      std::int64_t coins = 0;
      world.ForEach<Coin>([&](const Coin& coin) { coins += coin.Amount(); });
      REQUIRE(world.Totals().at(0).total == coins);
    }
    CHECK(undos > 1000);
    CHECK(player.inner_undos > 50);
    CHECK(world.Status().barrier_copies > 100);
    CHECK(never_were.size() > 300);
    CHECK(std::count(never_were.begin(), never_were.end(), nullptr) == std::ssize(never_were));
    CHECK(world.SaveNow({.audit = true}).missed_changes.empty());
    saved[world.Close().number] = RecordsOf(world, layouts);
    for (const auto& [number, records] : saved) {
      World loaded;
      loaded.Open({.directory = "data",
                   .from = detail::Concat(number),
                   .read_only = true,
                   .file_system = &disk});
      REQUIRE((RecordsOf(loaded, layouts) == records));
    }
  }

  unsigned seed;
  SimulatedDisk disk{seed};
  std::atomic<bool> disk_is_held = false;
  detail::LayoutTable layouts;
  KeyedWorld world;
  Player player{world, layouts};
};

}  // namespace shardkeep::test
