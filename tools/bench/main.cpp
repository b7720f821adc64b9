#include <CLI/CLI.hpp>
#include <filesystem>

#include "bench.h"

namespace shardkeep::bench {
namespace {

struct Options {
  GenerateOptions world{1'000'000, 50'000, 1};
  int snapshots = 20;
  bool json = false;
  bool growth = false;
  std::string directory = ".";
  std::string runuo;
  std::string chart;
};

Results Measure(const Options& options, const std::string& work) {
  constexpr int kLoads = 11;
  Results results;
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
  return results;
}

int Run(const Options& options) {
  std::string work = options.directory + "/shardkeep-bench-XXXXXX";
  if (::mkdtemp(work.data()) == nullptr)
    throw Error("cannot make a directory in " + options.directory);
  const std::shared_ptr<void> remover(nullptr, [&](void*) {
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
  CLI::App app(
      "Compares Shardkeep with other ways of saving a world, in one run on the same objects.",
      "shardkeep-bench");
  app.set_version_flag("--version", "shardkeep-bench " SHARDKEEP_VERSION);
  app.add_option("--items", options.world.items)
      ->capture_default_str()
      ->check(CLI::Range(100, 12'000'000));
  app.add_option("--mobiles", options.world.mobiles)
      ->capture_default_str()
      ->check(CLI::Range(0, 600'000));
  app.add_option("--snapshots", options.snapshots, "Samples of each measure")
      ->capture_default_str()
      ->check(CLI::Range(1, 1000));
  app.add_option("--dir", options.directory, "Where to write, and so which disk to measure")
      ->capture_default_str();
  app.add_option("--runuo", options.runuo, "Also time the import of this Saves folder");
  app.add_option("--chart", options.chart, "Also write an SVG of tick times to this file");
  app.add_flag("--growth", options.growth,
               "Instead, compare this world with one ten times as large");
  app.add_flag("--json", options.json, "Print JSON");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return Run(options);
}

}  // namespace
}  // namespace shardkeep::bench

int main(int argc, char** argv) {
  try {
    return shardkeep::bench::Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
