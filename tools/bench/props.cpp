// What changing one prop costs among many.
#include <filesystem>

#include "base/concat.h"
#include "bench.h"

namespace shardkeep::bench {
namespace {

// Each is a transaction that the ledger records, and the time is until all are on disk.
double TimeChanges(const std::string& directory, unsigned props) {
  constexpr int kChanges = 20'000;
  std::filesystem::remove_all(directory);
  World world;
  world.Open({.directory = directory});
  const Ref<Section> scores = world.SectionAt<Section>("scores");
  for (unsigned i = 0; i < props; ++i) scores.Edit()->Props()[detail::Concat("player ", i)] = 0;
  Require(world.SaveNow());
  std::mt19937 random(1);
  const double time = Time([&] {
    for (int change = 1; change <= kChanges; ++change) {
      world.Transact({.action = "score", .actor = scores}, [&] {
        scores.Edit()->Props()[detail::Concat("player ", random() % props)] += 1;
      });
      if (change % 20 == 0) Require(world.SaveNow());
    }
  });
  Require(world.Close());
  return time;
}

}  // namespace

void MeasureProps(const std::string& work, Results& results) {
  const std::vector<Samples> samples =
      Alternate(3, {[&] { return TimeChanges(work + "/props", 100); },
                    [&] { return TimeChanges(work + "/props", 100'000); }});
  const double among_few = results.Add("prop_among_100_x20000", samples[0]);
  results.ratios.emplace_back("prop_among_many_over_few",
                              results.Add("prop_among_100000_x20000", samples[1]) / among_few);
}

}  // namespace shardkeep::bench
