// How much disk the default retention takes, by a clock that runs through 500 days in seconds.
#include <thread>

#include "bench.h"
#include "store/store_reader.h"

namespace shardkeep::bench {
namespace {

detail::Manifest StoredManifest(const std::string& directory) {
  return detail::StoreReader(FileSystem::Real(), directory).Contents();
}

double SizeInBases(const detail::Manifest& manifest) {
  return static_cast<double>(detail::TotalSize(manifest.files)) /
         static_cast<double>(detail::FindRoute(manifest, manifest.tip).value().base.size);
}

void ChangeRandomObjects(const std::vector<Ref<WorldObject>>& objects, std::size_t count,
                         std::mt19937_64& random) {
  for (; count > 0; --count) {
    const Editor<WorldObject> object = objects[random() % objects.size()].Edit();
    object->SetHue(static_cast<std::int32_t>(1 + random() % 2999));
  }
}

}  // namespace

void MeasureRetention(const std::string& work, const GenerateOptions& size, Results& results) {
  constexpr int kDays = 500;
  const std::string directory = work + "/retention";
  GenerateInto(directory, size);
  WallTime now = WallNow();
  Shard shard;
  // History counts running time, so a millisecond stands for the default's 15 minutes.
  shard.Open({.directory = directory,
              .retention = {.history = std::chrono::milliseconds(1)},
              .wall_clock = [&] { return now; }});
  const GameLoop loop(shard);
  std::mt19937_64 random(1);
  double most = 0;
  // The last day has a save in each hour, for its hourly points.
  for (int day = 1; day <= kDays; ++day) {
    const std::size_t saves = day < kDays ? 1 : 24;
    for (std::size_t save = 0; save < saves; ++save) {
      ChangeRandomObjects(loop.objects, loop.objects.size() / 100 / saves, random);
      now += std::chrono::hours(24 / saves);
      const SnapshotResult result = shard.SaveNow();
      Require(result);
      for (bool is_marked = false; !is_marked;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        const detail::Manifest manifest = StoredManifest(directory);
        most = std::max(most, SizeInBases(manifest));
        is_marked = !manifest.points.empty() && manifest.points.back().number == result.number;
      }
    }
  }
  Require(shard.Close());

  const detail::Manifest manifest = StoredManifest(directory);
  Samples loads;
  for (const RestorePoint& point : manifest.points) {
    Shard past;
    loads.push_back(Time([&] {
      past.Open({.directory = directory,
                 .from = std::to_string(ToNumber(point.number)),
                 .read_only = true});
    }));
  }
  results.Add("load_of_a_restore_point", loads);
  results.sizes.emplace_back("restore_points_500_days",
                             static_cast<double>(manifest.points.size()));
  results.ratios.emplace_back("store_over_base_500_days", most);
  results.ratios.emplace_back("store_over_base_on_day_500", SizeInBases(manifest));
}

}  // namespace shardkeep::bench
