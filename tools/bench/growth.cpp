// How costs grow from one world to another ten times its size. Each ratio is of the cost per
// object, so 1 means in proportion; but the cut's is of the whole cut.
#include <iostream>

#include "bench.h"

namespace shardkeep::bench {
namespace {

constexpr double kFactor = 10;
constexpr int kSamplesOfEach = 11;

template <class Subject, class Measure>
void Compare(const std::string& name, double expected, Subject& small, Subject& large,
             const Measure& measure, Results& results) {
  const std::vector<Samples> times =
      Alternate(kSamplesOfEach, {[&] { return measure(small); }, [&] { return measure(large); }});
  const double at_first = results.Add(name, times[0]);
  results.ratios.emplace_back(name + "_growth",
                              results.Add(name + "_large", times[1]) / at_first / expected);
}

SnapshotResult TakeSnapshot(GameLoop& loop, const SnapshotRequest& request) {
  SnapshotResult result;
  loop.TickThroughSnapshot(request, result);
  return result;
}

void CompareSnapshots(const std::string& small_world, const std::string& large_world,
                      Results& results) {
  Shard small_shard;
  Shard large_shard;
  small_shard.Open({.directory = small_world, .retention = kBriefRetention});
  large_shard.Open({.directory = large_world, .retention = kBriefRetention});
  GameLoop small(small_shard);
  GameLoop large(large_shard);
  Freezer freezer;
  const auto compare = [&](const std::string& name, double expected, const auto& measure) {
    Compare(name, expected, small, large, measure, results);
  };
  compare("freeze", kFactor,
          [&](GameLoop& loop) { return Time([&] { freezer.Everything(loop.shard); }); });
  compare("cut", 1, [&](GameLoop& loop) {
    // A cut is mostly the waking of a core, which takes longer once that has been idle a while.
    Require(loop.shard.SaveNow());
    loop.EditRandom(loop.objects.size() / 100);
    for (int tick = 0; tick < 10; ++tick) loop.Tick();
    return Milliseconds(TakeSnapshot(loop, {}).cut_time);
  });
  compare("durable_1pct", kFactor, [&](GameLoop& loop) {
    Require(loop.shard.SaveNow());
    loop.EditRandom(loop.objects.size() / 100);
    return Milliseconds(TakeSnapshot(loop, {}).time_to_disk);
  });
  compare("durable_full", kFactor, [&](GameLoop& loop) {
    return Milliseconds(TakeSnapshot(loop, {.full = true}).time_to_disk);
  });
}

}  // namespace

void MeasureGrowth(const std::string& work, const GenerateOptions& large_size, Results& results) {
  const std::string small = work + "/world";
  const std::string large = work + "/large";
  results.sizes.emplace_back("base_bytes_large", GenerateInto(large, large_size));
  std::cerr << "loading, and the tools\n";
  Compare("load", kFactor, small, large, TimeLoad, results);
  results.ratios.emplace_back("memory_growth", LoadedMib(large) / LoadedMib(small) / kFactor);
  const auto small_queries = SavedumpQueries(small);
  const auto large_queries = SavedumpQueries(large);
  for (std::size_t i = 0; i < small_queries.size(); ++i) {
    Compare("savedump_" + small_queries[i][1], kFactor, small_queries[i], large_queries[i],
            TimeProgram, results);
  }
  std::cerr << "saving\n";
  CompareSnapshots(small, large, results);
}

}  // namespace shardkeep::bench
