// What a save does to the game's worst tick, for several patterns of edits.
#include "base/concat.h"
#include "bench.h"

namespace shardkeep::bench {
namespace {

struct Pattern {
  std::string_view name;
  GameLoop::Edits edits;
};
constexpr std::array<Pattern, 4> kPatterns = {{{"random_2000", {2000, false}},
                                               {"hot_2000", {2000, true}},
                                               {"random_20000", {20'000, false}},
                                               {"hot_20000", {20'000, true}}}};

}  // namespace

void MeasureTicks(const std::string& work, int times, Results& results) {
  constexpr int kQuietTicks = 10;
  Shard shard;
  shard.Open({.directory = work + "/world", .retention = kBriefRetention});
  GameLoop loop(shard);
  double worst_ratio = 1;
  for (const Pattern& pattern : kPatterns) {
    loop.edits = pattern.edits;
    for (const bool full : {false, true}) {
      Samples quiet;
      Samples worst_quiet;
      Samples worst_in_save;
      for (int i = 0; i < times; ++i) {
        const Samples window = Repeat(kQuietTicks, [&] { return loop.Tick(); });
        quiet.insert(quiet.end(), window.begin(), window.end());
        worst_quiet.push_back(std::ranges::max(window));
        SnapshotResult result;
        const Samples ticks = loop.TickThroughSnapshot({.full = full}, result);
        worst_in_save.push_back(std::ranges::max(ticks));
      }
      const std::string name = detail::Concat(pattern.name, full ? "_full" : "_changes");
      const double ratio = results.Add("quiet_tick_" + name, quiet) /
                           results.Add("worst_tick_" + name, worst_in_save);
      results.Add("control_worst_tick_" + name, worst_quiet);
      results.ratios.emplace_back("quiet_over_worst_" + name, ratio);
      worst_ratio = std::min(worst_ratio, ratio);
    }
  }
  results.ratios.emplace_back("quiet_over_worst_tick", worst_ratio);
}

}  // namespace shardkeep::bench
