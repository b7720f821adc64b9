// Random play over every operation of a World, and then reverts of all of it, or of some.
#include "history/ledger_world.h"
#include "support/simulated_disk.h"
#include "world/transactions/random_player.h"

namespace shardkeep::test {
namespace {

// A world that is played at random by three actors, and can be restarted.
class PlayedWorld {
 public:
  enum class Recording : bool { kByDefault, kEverything };

  PlayedWorld(unsigned seed, Recording recording)
      : random(seed), disk(seed), recording_(recording) {
    Restart();
  }

  void Restart() {
    if (world != nullptr) REQUIRE(world->Close().Saved());
    world = std::make_unique<KeyedWorld>();
    world->Conserve<Coin>("coins", [](const Coin& coin) { return coin.Amount(); });
    if (recording_ == Recording::kEverything)
      world->SetLedgerFilter([](const TransactionInfo&, bool) { return true; });
    world->Open({.directory = "data", .file_system = &disk});
  }

  void Play(int transactions) {
    Player player(*world, layouts_);
    for (int i = 0; i < transactions; ++i) {
      const std::string action = detail::Concat("play ", random() % 3);
      world->Transact({.action = action}, [&] { player.Play(static_cast<unsigned>(random())); });
      if (random() % 4 == 0) world->RequestSnapshot({.full = random() % 8 == 0});
      world->EndTick(std::chrono::milliseconds(100));
    }
  }

  void PlayAsOne(std::string_view action, int plays) {
    Player player(*world, layouts_);
    world->Transact({.action = action}, [&] {
      for (int i = 0; i < plays; ++i) player.Play(static_cast<unsigned>(random()));
    });
  }

  [[nodiscard]] std::int64_t Coins() const {
    std::int64_t coins = 0;
    world->ForEach<Coin>([&](const Coin& coin) {
      REQUIRE(coin.Amount() >= 0);
      coins += coin.Amount();
    });
    REQUIRE(world->Totals().at(0).total == coins);
    return coins;
  }

  // Each child lists its parent and is listed once by it, no item lies within itself, no two are
  // worn on one layer, and the map has just what lies on it.
  void RequireWholeLinks() const {
    std::multiset<ObjectId> on_the_map;
    std::multiset<ObjectId> found_there;
    world->ForEach<WorldObject>([&](const WorldObject& object) {
      std::set<int> layers;
      for (const Ref<Item>& child : object.Children()) {
        REQUIRE(child);
        REQUIRE((child->Parent().Id() == object.Id()));
        if (As<Mobile>(&object) != nullptr) REQUIRE(layers.insert(child->WornLayer()).second);
      }
      if (const Mobile* const mobile = As<Mobile>(&object); mobile && mobile->Backpack().IsSet())
        REQUIRE(std::ranges::count(object.Children(), mobile->Backpack()) == 1);
      const Item* const item = As<Item>(&object);
      if (item == nullptr || !item->Parent().IsSet()) {
        if (object.Map() == 0) on_the_map.insert(object.Id());
        return;
      }
      REQUIRE(item->Parent());
      REQUIRE(std::ranges::count(item->Parent()->Children(), object.Id(), &Ref<Item>::Id) == 1);
      std::set<ObjectId> holders;
      for (Ref<Item> at = RefTo(*item); at; at = at->Parent().As<Item>())
        REQUIRE(holders.insert(at.Id()).second);
    });
    for (const Ref<WorldObject>& object : world->Near(0, {}, 64)) found_there.insert(object.Id());
    REQUIRE((found_there == on_the_map));
  }

  // An entry, an object, or one actor's doings since some snapshot.
  detail::LedgerFilters RandomFilters() {
    const SnapshotNumber now = world->SaveNow().number;
    const Entries entries = LedgerIn(disk);
    const detail::LedgerEntry& entry =
        entries.at(entries.size() - 1 - random() % std::min<std::size_t>(entries.size(), 25));
    if (random() % 3 == 0 || entry.changes.empty()) return {.ids = detail::Concat(entry.id)};
    if (random() % 2 == 0) return {.object = detail::Concat(entry.changes.front().id)};
    return {.action = detail::Concat("play ", random() % 3),
            .since = detail::Concat(ToNumber(now) -
                                    random() % std::min<std::uint64_t>(ToNumber(now), 8UL))};
  }

  std::mt19937 random;
  SimulatedDisk disk;
  std::unique_ptr<KeyedWorld> world;

 private:
  Recording recording_;
  detail::LayoutTable layouts_;
};

TEST_CASE("reverting everything since a moment gives the world of that moment, up to new IDs") {
  std::size_t revived = 0;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(6, 200)); ++seed) {
    CAPTURE(seed);
    PlayedWorld played(seed, PlayedWorld::Recording::kEverything);
    for (int round = 0; round < 3; ++round) {
      CAPTURE(round);
      played.Play(25);
      const std::string moment = detail::Concat(played.world->SaveNow().number);
      const Portrait then(*played.world);
      const std::int64_t coins_then = played.Coins();
      played.Play(15);
      if (round > 0)
        Revert(*played.world, played.disk, played.RandomFilters(), WhenBlocked::kCascade);
      if (round == 2) played.Restart();
      played.Play(15);
      const Portrait before_revert(*played.world);
      REQUIRE(before_revert.DifferencesFrom(then) != "");

      detail::RevertPlan plan = Plan(*played.world, played.disk, {.since = moment});
      revived += plan.revivals.size();
      INFO(plan.report);
      REQUIRE(plan.blocked == 0);
      const int hooks_before = Gadget::hooks_run;
      REQUIRE(Apply(*played.world, plan));
      REQUIRE(Portrait(*played.world).DifferencesFrom(then) == "");
      REQUIRE(played.Coins() == coins_then);
      REQUIRE(Gadget::hooks_run - hooks_before <= std::ssize(plan.revivals));  // Only AfterLoad.
      played.RequireWholeLinks();

      REQUIRE(played.world->SaveNow().Saved());
      Revert(*played.world, played.disk, {.ids = detail::Concat(LedgerIn(played.disk).back().id)});
      REQUIRE(Portrait(*played.world).DifferencesFrom(before_revert) == "");
      played.RequireWholeLinks();
    }
  }
  CHECK(revived > 50);
}

TEST_CASE("reverting transactions one at a time, the newest first, is never blocked") {
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(4, 100)); ++seed) {
    CAPTURE(seed);
    PlayedWorld played(seed, PlayedWorld::Recording::kEverything);
    played.Play(25);
    const std::string moment = detail::Concat(played.world->SaveNow().number);
    const Portrait then(*played.world);
    played.Play(25);
    REQUIRE(played.world->SaveNow().Saved());
    const Entries entries = LedgerIn(played.disk, "data", {.since = moment});
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) {
      const std::string report =
          Revert(*played.world, played.disk, {.ids = detail::Concat(entry->id)});
      REQUIRE_MESSAGE(report.find("blocked") == std::string::npos, report);
    }
    REQUIRE(Portrait(*played.world).DifferencesFrom(then) == "");
    played.RequireWholeLinks();
  }
}

TEST_CASE("any partial revert keeps links whole and totals conserved, while play goes on") {
  std::size_t reverted = 0;
  std::size_t blocked = 0;
  std::size_t out_of_date = 0;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(6, 200)); ++seed) {
    CAPTURE(seed);
    PlayedWorld played(seed, static_cast<PlayedWorld::Recording>(seed % 2));
    played.Play(30);
    for (int round = 0; round < 25; ++round) {
      CAPTURE(round);
      played.Play(3);
      const detail::LedgerFilters filters = played.RandomFilters();
      detail::RevertPlan plan = Plan(*played.world, played.disk, filters,
                                     round % 2 == 0 ? WhenBlocked::kCascade : WhenBlocked::kLeave);
      INFO(plan.report);
      std::int64_t made_by_them = 0;
      for (const detail::LedgerEntry& entry : LedgerIn(played.disk)) {
        if (std::ranges::count(plan.reverts, entry.id) == 0) continue;
        for (const detail::QuantityFlow& flow : entry.flows)
          made_by_them += flow.minted - flow.burned;
      }
      if (round % 3 == 0) played.Play(2);  // Between the plan and its carrying out.
      const Portrait before(*played.world);
      const std::int64_t coins_before = played.Coins();
      if (Apply(*played.world, plan)) {
        REQUIRE(played.Coins() == coins_before - made_by_them);
        reverted += plan.reverts.size();
        blocked += plan.blocked;
      } else {
        REQUIRE(round % 3 == 0);
        REQUIRE(Portrait(*played.world).DifferencesFrom(before) == "");
        ++out_of_date;
      }
      played.RequireWholeLinks();
    }
    CHECK(played.world->SaveNow({.audit = true}).missed_changes.empty());
    const Portrait at_the_end(*played.world);
    played.Restart();
    REQUIRE(Portrait(*played.world).DifferencesFrom(at_the_end) == "");
  }
  CHECK(reverted > 100);
  CHECK(blocked > 30);
  CHECK(out_of_date > 0);
}

TEST_CASE("taking back what still stands of an entry keeps links whole and totals conserved") {
  std::size_t in_part = 0;
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(6, 200)); ++seed) {
    CAPTURE(seed);
    PlayedWorld played(seed, PlayedWorld::Recording::kEverything);
    played.Play(30);
    for (int round = 0; round < 20; ++round) {
      CAPTURE(round);
      played.PlayAsOne("large", 12);
      REQUIRE(played.world->SaveNow().Saved());
      const detail::LedgerEntry large = LedgerIn(played.disk).back();
      played.Play(3);
      const std::int64_t coins_before = played.Coins();
      detail::RevertPlan plan = Plan(*played.world, played.disk, {.ids = detail::Concat(large.id)},
                                     WhenBlocked::kTakeBackPartly);
      INFO(plan.report);
      REQUIRE(Apply(*played.world, plan));
      played.RequireWholeLinks();
      const detail::QuantityFlow flow =
          large.flows.empty() ? detail::QuantityFlow() : large.flows[0];
      REQUIRE(played.Coins() >= coins_before - flow.minted);
      REQUIRE(played.Coins() <= coins_before + flow.burned);
      if (plan.report.find("(but for ") != std::string::npos) ++in_part;
    }
  }
  CHECK(in_part > 20);
}

}  // namespace
}  // namespace shardkeep::test
