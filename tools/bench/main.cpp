#include <iostream>

#include "bench.h"
#include "sample_game.h"

namespace shardkeep::bench {
namespace {

struct Options {
  GenerateOptions world{1'000'000, 50'000, 1};
  int snapshots = 20;
  int ticks = 1200;
  bool explorer = false;
  bool growth = false;
  bool ledger = false;
  bool sustained = false;
  std::string only;
  std::string runuo;
};

Results Measure(const Options& options, const std::string& work) {
  Results results;
  if (options.ledger) {
    MeasureLedger(work, options.snapshots, results);
    return results;
  }
  const GenerateOptions large_size{10 * options.world.items, 10 * options.world.mobiles};
  if (options.sustained) {
    MeasureSustained(work, large_size, results);
    return results;
  }
  const std::string world = work + "/world";
  std::cerr << "generating the world\n";
  results.sizes.emplace_back("base_bytes", GenerateInto(world, options.world));
  if (options.growth) {
    const auto generate = [&](Shard& shard) { sample::GenerateWorld(shard, large_size); };
    CompareWorlds(work, {"large", "_growth", 10, generate}, results);
    return results;
  }
  if (options.explorer) {
    MeasureExplorer(work, options.snapshots, results);
    return results;
  }
  const auto wants = [&](std::string_view part) {
    if (!options.only.empty() && options.only != part) return false;
    std::cerr << part << '\n';
    return true;
  };
  // Those that measure a child process come first, while this one is still small.
  if (wants("loading")) MeasureLoading(work, results);
  if (wants("tools")) MeasureTools(work, options.runuo, results);
  if (wants("deploy")) MeasureDeploy(work, results);
  if (wants("repair")) MeasureRepair(work, results);
  if (wants("tcp")) MeasureOverTcp(work, std::min(options.snapshots, 7), results);
  if (wants("memory")) MeasureMemory(world, results);
  if (wants("changes")) MeasureChanges(work, options.ticks, results);
  if (wants("saving")) MeasureSaving(work, options.snapshots, results);
  if (wants("ticks")) MeasureTicks(work, options.snapshots, results);
  if (wants("durability")) MeasureDurability(work, options.snapshots, results);
  if (wants("transactions")) MeasureTransactions(work, options.snapshots, results);
  if (wants("containers")) MeasureContainers(work, results);
  if (wants("props")) MeasureProps(work, results);
  if (wants("retention")) MeasureRetention(work, options.world, results);
  return results;
}

int Main(int argc, char** argv) {
  Options options;
  Output output;
  detail::CommandLine app(
      "shardkeep-bench",
      "Compares Shardkeep with other ways of saving a world, in one run on the same objects.",
      "shardkeep-bench " SHARDKEEP_VERSION);
  app.Add("--items", options.world.items).ShowDefault().Between(100, 12'000'000);
  app.Add("--mobiles", options.world.mobiles).ShowDefault().Between(0, 600'000);
  app.Add("--snapshots", options.snapshots, "Samples of each measure")
      .ShowDefault()
      .Between(1, 1000);
  app.Add("--ticks", options.ticks, "For how many the mobiles walk; an hour has 72000")
      .ShowDefault()
      .Between(10, 1'000'000);
  output.AddOptionsTo(app);
  app.Add("--runuo", options.runuo, "Also time the import of this Saves folder");
  app.Add("--chart", output.chart, "Also write an SVG of tick times to this file");
  app.AddFlag("--growth", options.growth,
              "Instead, compare this world with one ten times as large");
  app.AddFlag("--ledger", options.ledger, "Instead, measure the ledger and a revert")
      .Excludes("--growth");
  app.AddFlag("--sustained", options.sustained,
              "Instead, keep changing a world ten times as large, and see whether saving keeps up")
      .Excludes("--growth")
      .Excludes("--ledger");
  app.AddFlag("--explorer", options.explorer,
              "Instead, measure savedump serve through an hour's snapshots")
      .Excludes("--growth")
      .Excludes("--ledger")
      .Excludes("--sustained");
  app.Add("--only", options.only, "Measure just this part")
      .OneOf({"loading", "tools", "deploy", "repair", "tcp", "memory", "changes", "saving", "ticks",
              "durability", "transactions", "containers", "props", "retention"})
      .Excludes("--explorer")
      .Excludes("--growth")
      .Excludes("--ledger")
      .Excludes("--sustained");
  if (const std::optional<int> status = app.Parse(argc, argv)) return *status;
  output.Print([&](const std::string& work) { return Measure(options, work); });
  return 0;
}

}  // namespace
}  // namespace shardkeep::bench

int main(int argc, char** argv) {
  return shardkeep::bench::RunMain(shardkeep::bench::Main, argc, argv);
}
