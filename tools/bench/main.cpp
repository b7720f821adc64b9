#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/at_scope_exit.h"
#include "base/usage_error.h"
#include "bench.h"
#include "command_line/command_line.h"

namespace shardkeep::bench {
namespace {

struct Options {
  GenerateOptions world{1'000'000, 50'000, 1};
  int snapshots = 20;
  bool json = false;
  bool growth = false;
  bool ledger = false;
  std::string directory = ".";
  std::string runuo;
  std::string chart;
};

Results Measure(const Options& options, const std::string& work) {
  constexpr int kLoads = 11;
  Results results;
  if (options.ledger) {
    MeasureLedger(work, options.snapshots, results);
    return results;
  }
  const std::string world = work + "/world";
  const std::string archive = work + "/cereal.bin";
  std::cerr << "generating the world\n";
  results.sizes.emplace_back("base_bytes",
                             GenerateInto(world, options.world, [&](const Shard& shard) {
                               WriteAndSync(archive, CerealSaver(shard).Everything());
                             }));
  if (options.growth) {
    MeasureGrowth(work, {10 * options.world.items, 10 * options.world.mobiles}, results);
    return results;
  }
  std::cerr << "loading, and the tools\n";
  const std::uint64_t objects = std::uint64_t{options.world.items} + options.world.mobiles;
  const std::vector<Samples> loads = Alternate(
      kLoads, {[&] { return TimeLoad(world); }, [&] { return TimeCerealLoad(archive, objects); }});
  const double load = results.Add("load", loads[0]);
  results.ratios.emplace_back("cereal_over_load", results.Add("cereal_load", loads[1]) / load);
  MeasureTools(work, options.runuo, results);
  std::cerr << "memory, and saving\n";
  MeasureMemory(world, results);
  MeasureSaving(work, options.snapshots, results);
  std::cerr << "containers\n";
  MeasureContainers(results);
  return results;
}

int Run(const Options& options) {
  std::string work = options.directory + "/shardkeep-bench-XXXXXX";
  if (::mkdtemp(work.data()) == nullptr)
    throw Error("cannot make a directory in " + options.directory);
  const detail::AtScopeExit remover([&] {
    std::error_code ignored;
    std::filesystem::remove_all(work, ignored);
  });
  const Results results = Measure(options, work);
  std::cout << (options.json ? results.Json() : results.Text());
  if (!options.chart.empty() && !(std::ofstream(options.chart) << results.Chart()))
    throw Error("cannot write " + options.chart);
  return 0;
}

int Main(int argc, char** argv) {
  Options options;
  detail::CommandLine app(
      "shardkeep-bench",
      "Compares Shardkeep with other ways of saving a world, in one run on the same objects.",
      "shardkeep-bench " SHARDKEEP_VERSION);
  app.Add("--items", options.world.items).ShowDefault().Between(100, 12'000'000);
  app.Add("--mobiles", options.world.mobiles).ShowDefault().Between(0, 600'000);
  app.Add("--snapshots", options.snapshots, "Samples of each measure")
      .ShowDefault()
      .Between(1, 1000);
  app.Add("--dir", options.directory, "Where to write, and so which disk to measure").ShowDefault();
  app.Add("--runuo", options.runuo, "Also time the import of this Saves folder");
  app.Add("--chart", options.chart, "Also write an SVG of tick times to this file");
  app.AddFlag("--growth", options.growth,
              "Instead, compare this world with one ten times as large");
  app.AddFlag("--ledger", options.ledger, "Instead, measure the ledger and a revert")
      .Excludes("--growth");
  app.AddFlag("--json", options.json, "Print JSON");
  if (const std::optional<int> status = app.Parse(argc, argv)) return *status;
  return Run(options);
}

}  // namespace
}  // namespace shardkeep::bench

int main(int argc, char** argv) {
  try {
    return shardkeep::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const shardkeep::detail::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}
