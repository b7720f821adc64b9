// How costs differ between the reference world and another. Each ratio is of the cost per object,
// so 1 means in proportion; but the cut's is of the whole cut.
#include <iostream>

#include "bench.h"

namespace shardkeep::bench {
namespace {

SnapshotResult TakeSnapshot(GameLoop& loop, const SnapshotRequest& request) {
  SnapshotResult result;
  loop.TickThroughSnapshot(request, result);
  return result;
}

class TwoWorlds {
 public:
  TwoWorlds(const std::string& work, const OtherWorld& other, Results& results)
      : paths_{work + "/world", work + "/" + other.name}, other_(other), results_(results) {}

  void Run() {
    results_.sizes.emplace_back("base_bytes_" + other_.name,
                                GenerateInto(paths_[1], other_.generate));
    std::cerr << "loading, and the tools\n";
    Compare("load", other_.factor, paths_, TimeLoad);
    results_.ratios.emplace_back("memory" + other_.end_of_keys,
                                 LoadedMib(paths_[1]) / LoadedMib(paths_[0]) / other_.factor);
    const std::array queries = {SavedumpQueries(paths_[0]), SavedumpQueries(paths_[1])};
    for (std::size_t i = 0; i < queries[0].size(); ++i) {
      const std::array both = {queries[0][i], queries[1][i]};
      Compare("savedump_" + both[0][1], other_.factor, both, TimeProgram);
    }
    std::cerr << "saving\n";
    CompareInPlay();
  }

 private:
  template <class Subjects, class Measure>
  void Compare(const std::string& name, double expected, Subjects& both, const Measure& measure) {
    constexpr int kSamplesOfEach = 11;
    const std::vector<Samples> times = Alternate(
        kSamplesOfEach, {[&] { return measure(both[0]); }, [&] { return measure(both[1]); }});
    const double in_reference = results_.Add(name, times[0]);
    const double in_other = results_.Add(name + "_" + other_.name, times[1]);
    results_.ratios.emplace_back(name + other_.end_of_keys, in_other / in_reference / expected);
  }

  void CompareInPlay() {
    std::array<Shard, 2> shards;
    shards[0].Open({.directory = paths_[0], .retention = kBriefRetention});
    shards[1].Open({.directory = paths_[1], .retention = kBriefRetention});
    std::array loops = {GameLoop(shards[0]), GameLoop(shards[1])};
    Freezer freezer;
    Compare("freeze", other_.factor, loops,
            [&](GameLoop& loop) { return Time([&] { freezer.Everything(loop.shard); }); });
    Compare("cut", 1, loops, [&](GameLoop& loop) {
      // A cut is mostly the waking of a core, which takes longer once that has been idle a while.
      Require(loop.shard.SaveNow());
      loop.EditRandom(loop.objects.size() / 100);
      for (int tick = 0; tick < 10; ++tick) loop.Tick();
      return Milliseconds(TakeSnapshot(loop, {}).cut_time);
    });
    Compare("durable_1pct", other_.factor, loops, [&](GameLoop& loop) {
      Require(loop.shard.SaveNow());
      loop.EditRandom(loop.objects.size() / 100);
      return Milliseconds(TakeSnapshot(loop, {}).time_to_disk);
    });
    Compare("durable_full", other_.factor, loops, [&](GameLoop& loop) {
      return Milliseconds(TakeSnapshot(loop, {.full = true}).time_to_disk);
    });
    Compare("transactions", 1, loops, [&](GameLoop& loop) {
      Require(loop.shard.SaveNow());
      return Time([&] {
        for (int i = 0; i < 10'000; ++i)
          loop.shard.Transact({.action = "trade"}, [&] { loop.EditRandom(2); });
      });
    });
  }

  std::array<std::string, 2> paths_;
  const OtherWorld& other_;
  Results& results_;
};

}  // namespace

void CompareWorlds(const std::string& work, const OtherWorld& other, Results& results) {
  TwoWorlds(work, other, results).Run();
}

}  // namespace shardkeep::bench
