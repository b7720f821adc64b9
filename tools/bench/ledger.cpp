// What the ledger costs the game thread and the disk, how fast it is searched, and what a revert
// takes.
#include <thread>

#include "base/concat.h"
#include "base/time_text.h"
#include "bench.h"
#include "history/revert.h"

namespace shardkeep::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kPlayers = 2000;
constexpr std::size_t kItemsEach = 10;
constexpr int kTransactionsInASample = 10'000;
constexpr int kSlowSamples = 3;

struct Coins : Item {
  SHARDKEEP_PERSISTENT(Coins, "Coins");
};

// Players who each have a pack with coins and a few things in it, and hand those to each other. Its
// clock runs by the transaction, or with no time between those, is the system's.
class Bazaar {
 public:
  Bazaar(std::string its_directory, std::chrono::milliseconds between_transactions)
      : directory(std::move(its_directory)), pace_(between_transactions) {
    world.Conserve<Coins>("coins", [](const Coins& coins) { return coins.Amount(); });
    world.Open({.directory = directory, .retention = {1ms, 0, 0, 0}, .wall_clock = [this] {
                  return pace_ == 0ms ? WallNow() : now;
                }});
    for (std::size_t i = 0; i < kPlayers; ++i) AddPlayer();
    Save();
  }

  void Move() {
    const Player& player = AnyPlayer();
    const Ref<Item> item = items_[random_() % items_.size()];
    world.Transact({.action = "get", .actor = player.body}, [&] {
      RequireInPlay(player);
      static_cast<void>(world.PutIn(item, player.pack, AnySpot(150)));
    });
    now += pace_;
  }

  void Pay() {
    const Player& from = AnyPlayer();
    const Player& to = AnyPlayer();
    world.Transact({.action = "pay", .actor = from.body}, [&] {
      RequireInPlay(from);
      RequireInPlay(to);
      from.coins.Edit()->SetAmount(from.coins->Amount() - 1);
      to.coins.Edit()->SetAmount(to.coins->Amount() + 1);
    });
    now += pace_;
  }

  void MoveAndSave(int moves) {
    for (int i = 1; i <= moves; ++i) {
      Move();
      if (i % kTransactionsInASample == 0) Save();
    }
  }

  SnapshotNumber Save(const SnapshotRequest& request = {}) {
    const SnapshotResult result = world.SaveNow(request);
    Require(result);
    return result.number;
  }

  // Returns the size of the ledger's files, once they hold every entry.
  double Archive() {
    const SnapshotNumber newest = Save();
    while (Files().Archived() < newest) {
      std::this_thread::sleep_for(50ms);
      Save({.full = true});
    }
    std::uint64_t size = 0;
    const detail::Manifest manifest = Files();
    for (const detail::FileEntry& file : manifest.files)
      size += file.kind == detail::FileKind::kLedger ? file.size : 0;
    return static_cast<double>(size);
  }

  ObjectId AnyActor() { return AnyPlayer().body.Id(); }

  const std::string directory;
  WallTime now = WallNow();
  World world;

 private:
  struct Player {
    Ref<Mobile> body;
    Ref<Item> pack;
    Ref<Coins> coins;
  };

  void AddPlayer() {
    const Player& player = players_.emplace_back(
        Player{world.Create<Mobile>(), world.Create<Container>(), world.Create<Coins>()});
    world.MoveTo(player.body, 0, AnySpot(4000));
    player.pack.Edit()->SetLayer(kBackpackLayer);
    player.coins.Edit()->SetAmount(100'000);
    static_cast<void>(world.Equip(player.pack, player.body));
    static_cast<void>(world.PutIn(player.coins, player.pack));
    for (std::size_t i = 0; i < kItemsEach; ++i)
      static_cast<void>(world.PutIn(items_.emplace_back(world.Create<Item>()), player.pack));
  }

  // The least that any command checks.
  static void RequireInPlay(const Player& player) {
    if (player.body->Map() != 0) throw Error("a player has left the map");
  }

  const Player& AnyPlayer() { return players_[random_() % players_.size()]; }
  Point3D AnySpot(unsigned extent) {
    return {static_cast<int>(random_() % extent), static_cast<int>(random_() % extent), 0};
  }
  [[nodiscard]] detail::Manifest Files() const {
    return detail::StoreReader(FileSystem::Real(), directory).Contents();
  }

  std::chrono::milliseconds pace_;
  std::mt19937_64 random_{1};
  std::vector<Player> players_;
  std::vector<Ref<Item>> items_;
};

// Only the game thread is timed. Each sample is saved before the next begins.
void MeasureRecording(const std::string& work, int times, Results& results) {
  Bazaar bazaar(work + "/recording", 0ms);
  bazaar.world.SetRetention({.journal_multiple = 1000});  // So that no compaction runs beside it.
  const auto timed = [&](void (Bazaar::*transaction)(), bool is_recorded) {
    return [&bazaar, transaction, is_recorded] {
      bazaar.world.SetLedgerFilter([=](const TransactionInfo&, bool) { return is_recorded; });
      const double time = Time([&] {
        for (int i = 0; i < kTransactionsInASample; ++i) (bazaar.*transaction)();
      });
      bazaar.Save();
      return time;
    };
  };
  for (const auto& [name, transaction] :
       {std::pair("move", &Bazaar::Move), {"pay", &Bazaar::Pay}}) {
    const std::vector<Samples> samples =
        Alternate(5 * times, {timed(transaction, false), timed(transaction, true)});
    const double plain = results.Add(detail::Concat("plain_", name, "_x10000"), samples[0]);
    const double recorded = results.Add(detail::Concat("recorded_", name, "_x10000"), samples[1]);
    results.ratios.emplace_back(detail::Concat("recorded_over_plain_", name), recorded / plain);
  }
}

// From the directory's name to the last entry, as one run of savedump would, but with no output.
double TimeQuery(const std::string& directory, const detail::LedgerFilters& filters) {
  return Time([&] {
    detail::StoreReader store(FileSystem::Real(), directory);
    const detail::LedgerQuery query(filters, store);
    detail::LedgerView ledger(store, store.Open(store.Select("")).Info(), query.Start());
    query.ForEach(ledger, [](const detail::LedgerEntry&) {});
    if (ledger.LacksOlder() || !ledger.Gaps().empty()) throw Error("the ledger lacks entries");
  });
}

void MeasureQueries(const std::string& work, Results& results) {
  constexpr int kEntries = 10'000'000;

  Bazaar bazaar(work + "/queries", std::chrono::milliseconds(std::chrono::weeks(1)) / kEntries);
  bazaar.MoveAndSave(kEntries);
  results.sizes.emplace_back("ledger_bytes_per_move", bazaar.Archive() / kEntries);
  Require(bazaar.world.Close());
  const auto timed = [&](bool has_actor, const std::optional<std::string>& since) {
    return [&, has_actor, since] {
      const std::string actor = detail::Concat(bazaar.AnyActor());
      return TimeQuery(bazaar.directory,
                       {.actor = has_actor ? std::optional(actor) : std::nullopt, .since = since});
    };
  };
  const std::vector<Samples> samples =
      Alternate(kSlowSamples, {timed(false, std::nullopt), timed(true, std::nullopt),
                               timed(true, detail::FormatTime(bazaar.now - 1h))});
  const double scan = results.Add("ledger_scan", samples[0]);
  results.ratios.emplace_back("scan_over_actor", scan / results.Add("actor", samples[1]));
  results.ratios.emplace_back("scan_over_actors_hour",
                              scan / results.Add("actors_hour", samples[2]));
}

void MeasureRevert(const std::string& work, Results& results) {
  constexpr int kMoves = 100'000;

  Bazaar bazaar(work + "/revert", 1ms);
  Samples planning;
  Samples carrying_out;
  for (int i = 0; i < kSlowSamples; ++i) {
    bazaar.now += 1s;
    const detail::RevertRequest request{{.since = detail::FormatTime(bazaar.now)}};
    bazaar.MoveAndSave(kMoves);
    detail::StoreReader store(FileSystem::Real(), bazaar.directory);
    detail::RevertPlan plan;
    planning.push_back(
        Time([&] { plan = PlanRevert(bazaar.world, store, store.Select(""), request); }));
    carrying_out.push_back(Time([&] {
      bazaar.world.Transact({.action = "revert"}, [&] { CarryOut(bazaar.world, plan).value(); });
    }));
    if (plan.blocked > 0 || plan.reverts.empty()) throw Error("the moves were not all reverted");
  }
  const double off_thread = results.Add("revert_plan_x100000", planning);
  results.ratios.emplace_back("revert_plan_over_stall",
                              off_thread / results.Add("revert_stall_x100000", carrying_out));
}

}  // namespace

void MeasureLedger(const std::string& work, int times, Results& results) {
  MeasureRecording(work, times, results);
  MeasureRevert(work, results);
  MeasureQueries(work, results);
}

}  // namespace shardkeep::bench
