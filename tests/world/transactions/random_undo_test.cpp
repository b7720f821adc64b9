// Random transactions, each undone at every step in turn.
#include <atomic>
#include <thread>

#include "base/at_scope_exit.h"
#include "support/simulated_disk.h"
#include "world/transactions/random_player.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;
using detail::Concat;

// Blows the fuse at the first step, then at the second, and so on until the transaction commits.
// Returns how often it was undone.
int UndoAtEveryStep(KeyedWorld& world, detail::LayoutTable& layouts, Player& player, unsigned seed,
                    std::vector<Ref<Entity>>& never_were) {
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

TEST_CASE(
    "a transaction that throws at any step leaves the world, its indexes and its saves as before") {
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(1, 30)); ++seed) {
    CAPTURE(seed);
    SimulatedDisk disk(seed);
    std::atomic<bool> disk_is_held = false;
    disk.before_call = [&](const std::string&) {
      while (disk_is_held) std::this_thread::yield();
    };
    detail::LayoutTable layouts;
    KeyedWorld world;
    const detail::AtScopeExit let_the_threads_end([&] { disk_is_held = false; });
    world.Conserve<Coin>("coins", [](const Coin& coin) { return coin.Amount(); });
    world.Open({.directory = "data", .file_system = &disk});
    Player player(world, layouts);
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
      world.EndTick(100ms);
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
      loaded.Open(
          {.directory = "data", .from = Concat(number), .read_only = true, .file_system = &disk});
      REQUIRE((RecordsOf(loaded, layouts) == records));
    }
  }
}

}  // namespace
}  // namespace shardkeep::test
