// How long a start takes: from a base alone, from a base and a journal, and for the baselines.
#include <filesystem>

#include "base/whole_file.h"
#include "bench.h"

namespace shardkeep::bench {
namespace {

// Saves 1% of the world at a time, until the journal is twice as large as the base. That is the
// most that a start meets by default.
void Age(const std::string& directory, std::uint64_t base_bytes) {
  InChild([&] {
    Shard shard;
    shard.Open({.directory = directory, .retention = {.journal_multiple = 1000}});
    GameLoop loop(shard);
    while (shard.Status().bytes_written < 2 * base_bytes) {
      loop.EditRandom(loop.objects.size() / 100 + 1);
      Require(shard.SaveNow());
    }
    Require(shard.Close());
    return 0;
  });
}

double TimeRawLoad(const std::string& path) {
  return InChild([&] {
    std::optional<RawWorld> world;
    const double time = Time([&] { world.emplace(path); });
    if (detail::AsText(world->Everything()) !=
        detail::ReadWholeFile(FileSystem::Real(), path, UINT64_MAX))
      throw Error("the raw loader has loaded another world");
    return time;
  });
}

}  // namespace

void MeasureLoading(const std::string& work, Results& results) {
  constexpr int kLoads = 11;
  const std::string world = work + "/world";
  const std::string aged = work + "/aged";
  const std::string cereal = work + "/cereal.bin";
  const std::string raw = work + "/raw.bin";
  std::filesystem::copy(world, aged);
  Age(aged, std::filesystem::file_size(world + "/base-000001.skb"));
  const auto objects = static_cast<std::uint64_t>(InChild([&] {
    Shard shard;
    shard.Open({.directory = world, .read_only = true});
    WriteAndSync(cereal, CerealSaver(shard).Everything());
    WriteAndSync(raw, RawWorld(shard).Everything());
    return static_cast<double>(shard.Count(EntityKind::kItem) + shard.Count(EntityKind::kMobile));
  }));
  const std::vector<Samples> loads = Alternate(
      kLoads, {[&] { return TimeLoad(world); }, [&] { return TimeLoad(aged); },
               [&] { return TimeRawLoad(raw); }, [&] { return TimeCerealLoad(cereal, objects); }});
  const double load = results.Add("load", loads[0]);
  results.ratios.emplace_back("base_over_aged_load", load / results.Add("aged_load", loads[1]));
  results.ratios.emplace_back("raw_over_load", results.Add("raw_load", loads[2]) / load);
  results.ratios.emplace_back("cereal_over_load", results.Add("cereal_load", loads[3]) / load);
}

}  // namespace shardkeep::bench
