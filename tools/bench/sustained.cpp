// Whether saving keeps up with a large world that never stops changing.
#include "bench.h"
#include "store/store_reader.h"

namespace shardkeep::bench {
namespace {

// The game edits that share of the world each second, or as much of it as it can.
void Sustain(const std::string& directory, const std::string& name, std::size_t percent,
             Results& results) {
  constexpr std::chrono::seconds kLength{40};
  Shard shard;
  shard.Open({.directory = directory, .retention = kBriefRetention});
  GameLoop loop(shard);
  loop.edits.per_tick = loop.objects.size() * percent / 10'000;
  loop.EditRandom(100 * loop.edits.per_tick);
  Samples to_disk;
  double most_journal = 0;
  double most_store = 0;
  std::size_t ticks = 0;
  const Clock::time_point start = Clock::now();
  while (Clock::now() - start < kLength) {
    const Clock::time_point next_save = Clock::now() + std::chrono::seconds(1);
    SnapshotResult result;
    ticks += loop.TickThroughSnapshot({}, result).size();
    to_disk.push_back(Milliseconds(result.time_to_disk));
    const detail::Manifest manifest = detail::StoreReader(FileSystem::Real(), directory).Contents();
    const detail::Route route = detail::FindRoute(manifest, manifest.tip).value();
    const auto in_bases = [&](std::uint64_t bytes) {
      return static_cast<double>(bytes) / static_cast<double>(route.base.size);
    };
    std::uint64_t all = 0;
    for (const detail::FileEntry& file : manifest.files) all += file.size;
    most_journal = std::max(most_journal, in_bases(route.JournalBytes()));
    most_store = std::max(most_store, in_bases(all));
    for (; Clock::now() < next_save; ++ticks) loop.Tick();
  }
  const double seconds = MillisecondsSince(start) / 1000;
  results.Add("durable_" + name, to_disk);
  results.sizes.emplace_back("records_per_second_" + name,
                             static_cast<double>(shard.Status().objects_written) / seconds);
  results.sizes.emplace_back("edits_per_second_" + name,
                             static_cast<double>(ticks * loop.edits.per_tick) / seconds);
  results.ratios.emplace_back("journal_over_base_" + name, most_journal);
  results.ratios.emplace_back("store_over_base_" + name, most_store);
  Require(shard.SaveNow({.full = true}));
}

}  // namespace

void MeasureSustained(const std::string& work, const GenerateOptions& large_size,
                      Results& results) {
  const std::string large = work + "/large";
  results.sizes.emplace_back("base_bytes_large", GenerateInto(large, large_size));
  Sustain(large, "all_changing", 100, results);
  Sustain(large, "a_fifth_changing", 20, results);
}

}  // namespace shardkeep::bench
