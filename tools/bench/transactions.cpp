// What a transaction costs on the game thread, and how long a commit takes beside other work.
#include <thread>

#include "bench.h"
#include "items.h"

namespace shardkeep::bench {
namespace {

// Few enough to stay in the cache. Otherwise a miss would hide the transaction's own work, in the
// serialization that it is compared with.
constexpr std::size_t kHotItems = 500;
constexpr int kRounds = 100;

[[gnu::noinline]] void EditTwo(const Ref<Item>& first, const Ref<Item>& second) {
  first.Edit()->SetGraphic(first->Graphic() ^ 1);
  second.Edit()->SetGraphic(second->Graphic() ^ 1);
}

template <class Work>
double TimePairs(const std::vector<Ref<Item>>& items, const Work& work) {
  return Time([&] {
    for (int round = 0; round < kRounds; ++round) {
      for (std::size_t i = 1; i < items.size(); ++i) work(items[i - 1], items[i]);
    }
  });
}

void MeasureCost(Shard& shard, const std::vector<Ref<Item>>& items, int times, Results& results) {
  Freezer freezer;
  const auto serialize = [&](const Ref<Item>& item, const Ref<Item>&) { freezer.One(*item); };
  const auto transact = [&](const Ref<Item>& first, const Ref<Item>& second) {
    shard.Transact({.action = "trade"}, [&] { EditTwo(first, second); });
  };
  const std::vector<Samples> samples =
      Alternate(times, {[&] { return TimePairs(items, serialize); },
                        [&] { return TimePairs(items, EditTwo); },
                        [&] { return TimePairs(items, transact); }});
  const double one = results.Add("serialize_one_x50000", samples[0]);
  const double plain = results.Add("edit_two_x50000", samples[1]);
  const double in_transaction = results.Add("transact_two_x50000", samples[2]);
  results.ratios.emplace_back("transaction_over_serialize", (in_transaction - plain) / one);
}

// As a system does it, with undo and without.
void MeasureMovingTick(Shard& shard, int times, Results& results) {
  constexpr std::size_t kWalkers = 20'000;
  std::vector<Ref<Mobile>> walkers;
  shard.ForEach<Mobile>([&](const Mobile& mobile) {
    if (walkers.size() < kWalkers) walkers.push_back(RefTo(mobile));
  });
  std::mt19937_64 random(1);
  const auto walk = [&] {
    for (const Ref<Mobile>& walker : walkers) {
      Point3D place = walker->Location();
      const std::uint64_t way = random();
      (way % 2 == 0 ? place.x : place.y) += (way & 2U) != 0 ? 1 : -1;
      shard.MoveTo(walker, walker->Map(), place);
    }
  };
  const auto timed = [&](const std::function<void()>& work) {
    return [&shard, work] {
      work();  // So the tick before was one of the same kind.
      shard.EndTick();
      return Time([&] {
        work();
        shard.EndTick();
      });
    };
  };
  const std::vector<Samples> samples =
      Alternate(times, {timed(walk), timed([&] { shard.Transact({.action = "walk"}, walk); })});
  const double plain = results.Add("moving_tick", samples[0]);
  results.ratios.emplace_back("moving_tick_in_transaction_over_plain",
                              results.Add("moving_tick_in_transaction", samples[1]) / plain);
}

// One commit after another, until `is_done`.
Samples TimeCommits(Shard& shard, const std::vector<Ref<Item>>& items,
                    const std::function<bool(std::size_t)>& is_done) {
  Samples times;
  while (!is_done(times.size())) {
    times.push_back(Time([&] {
      bool is_durable = false;
      shard.Transact({.action = "trade"}, [&] {
        EditTwo(items[0], items[1]);
        shard.WhenDurable([&](SnapshotNumber) { is_durable = true; });
      });
      for (shard.Poll(); !is_durable; shard.Poll())
        std::this_thread::sleep_for(std::chrono::microseconds(20));
    }));
  }
  return times;
}

void MeasureCommits(Shard& shard, const std::vector<Ref<Item>>& items, Results& results) {
  const double full_save =
      results.Add("full_save_alone",
                  Repeat(3, [&] { return Time([&] { Require(shard.SaveNow({.full = true})); }); }));
  results.Add("commit_undisturbed",
              TimeCommits(shard, items, [](std::size_t count) { return count == 2000; }));
  for (const bool audit : {true, false}) {
    bool is_over = false;
    shard.RequestSnapshot({.full = !audit, .audit = audit},
                          [&](const SnapshotResult&) { is_over = true; });
    const Samples commits = TimeCommits(shard, items, [&](std::size_t) { return is_over; });
    results.Add(audit ? "commit_during_audit" : "commit_during_full_save", commits);
    if (!audit)
      results.ratios.emplace_back("worst_commit_over_full_save",
                                  std::ranges::max(commits) / full_save);
  }
  const std::uint64_t compactions = shard.Status().compactions;
  shard.SetRetention({.history = std::chrono::seconds(1), .journal_multiple = 0.01});
  results.Add("commit_until_compacted", TimeCommits(shard, items, [&](std::size_t) {
                return shard.Status().compactions > compactions;
              }));
}

}  // namespace

void MeasureTransactions(const std::string& work, int times, Results& results) {
  Shard shard;
  shard.Open({.directory = work + "/world", .retention = kBriefRetention});
  const GameLoop loop(shard);
  shard.Conserve<sample::Gold>("gold", [](const Item& gold) { return gold.Amount(); });
  std::vector<Ref<Item>> items;
  for (const Ref<WorldObject>& object : loop.objects) {
    if (object.As<Item>()) items.push_back(object.As<Item>());
    if (items.size() > kHotItems) break;
  }
  MeasureCost(shard, items, times, results);
  MeasureMovingTick(shard, times, results);
  MeasureCommits(shard, items, results);
}

}  // namespace shardkeep::bench
