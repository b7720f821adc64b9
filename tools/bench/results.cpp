#include <fmt/format.h>

#include <cmath>

#include "bench.h"

namespace shardkeep::bench {
namespace {

std::string Target(const std::string& ratio) {
  const std::map<std::string, std::string> targets = {
      {"freeze_over_cut", ">= 1000"},
      {"freeze_over_stall_1pct", ">= 100"},
      {"freeze_over_stall_full", ">= 40"},
      {"fork_over_stall_1pct", ">= 30"},
      {"sqlite_over_durable_1pct", ">= 10"},
      {"rocksdb_over_durable_1pct", ">= 15"},
      {"transfers_over_rocksdb", ">= 2"},
      {"moving_tick_in_transaction_over_plain", "<= 2"},
      {"quiet_over_worst_random_20000_full", ">= 0.67"},
      {"rate_over_redis_1x1", ">= 1"},
      {"rate_over_redis_64x1", ">= 1.5"},
      {"rate_over_redis_64x40", ">= 3"},
      {"p99_over_redis_64x40", "<= 1"},
      {"cpu_over_redis_64x40", "<= 1"},
      {"floor_over_commit", ">= 0.67"},
      {"rocksdb_over_commit", "> 1"},
      {"floor_over_full", ">= 1"},
      {"quiet_over_worst_tick", ">= 0.6"},
      {"raw_over_serialize", ">= 0.8"},
      {"raw_over_load", ">= 0.8"},
      {"base_over_aged_load", ">= 0.85"},
      {"journal_over_base_all_changing", "<= 4"},
      {"journal_over_base_a_fifth_changing", "<= 4"},
      {"store_over_base_500_days", "<= 10"},
      {"cereal_over_serialize", ">= 4"},
      {"cereal_over_load", ">= 2.5"},
      {"many_over_few_move_cpu", "<= 2"},
      {"prop_among_many_over_few", "<= 2"},
      {"lua_over_cpp_rate_64", ">= 0.5"},
      {"lua_over_cpp_rate_2560", ">= 0.5"},
      {"decay_in_bag_over_ground", "<= 2"},
      {"shuffled_decay_in_bag_over_ground", "<= 2"},
      {"worst_commit_over_full_save", "<= 0.1"},
      {"worst_load_over_base", "<= 3"},
      {"deploy_wait_over_restart", "<= 0.25"},
      {"upgrade_wait_over_restart", "<= 0.25"},
      {"rollback_wait_over_restart", "<= 0.25"},
      {"edit_over_read", "<= 1.2"},
      {"transaction_over_serialize", "<= 6"},
      {"recorded_over_plain_move", "<= 1.25"},
      {"recorded_over_plain_pay", "<= 1.25"},
      {"scan_over_actors_hour", "> 50"},
      {"show_over_load", "< 0.1"},
      {"stats_over_load", "< 2"},
      {"find_over_load", "< 2"},
      {"verify_over_load", "< 2"},
      {"import_over_load", "< 10"}};
  if (ratio.ends_with("_new_over_load") || ratio.ends_with("_aged_over_load")) return "< 0.2";
  if (ratio.ends_with("_growth"))
    return ratio.starts_with("savedump") || ratio == "cut_growth" ? "<= 1" : "<= 1.5";
  return targets.contains(ratio) ? targets.at(ratio) : "none";
}

std::string JsonObject(const std::vector<std::pair<std::string, double>>& values) {
  std::string json;
  for (const auto& [name, value] : values)
    json += fmt::format("{}\"{}\":{}", json.empty() ? "" : ",", name, value);
  return "{" + json + "}";
}

}  // namespace

std::vector<Samples> Alternate(int times, const std::vector<std::function<double()>>& measures) {
  std::vector<Samples> samples(measures.size());
  for (int i = 0; i < times; ++i) {
    for (std::size_t m = 0; m < measures.size(); ++m) samples[m].push_back(measures[m]());
  }
  return samples;
}

double Median(Samples samples) {
  std::sort(samples.begin(), samples.end());
  return (samples[samples.size() / 2] + samples[(samples.size() - 1) / 2]) / 2;
}

double Results::Add(const std::string& name, const Samples& milliseconds) {
  timings.push_back(
      {name, Median(milliseconds), *std::max_element(milliseconds.begin(), milliseconds.end())});
  return timings.back().median;
}

std::string Results::Text() const {
  std::string text = fmt::format("{:<38}{:>12}{:>12}\n", "time, ms", "median", "maximum");
  for (const Timing& timing : timings)
    text += fmt::format("{:<38}{:>12.3f}{:>12.3f}\n", timing.name, timing.median, timing.most);
  text += "\n";
  for (const auto& [name, size] : sizes)
    text += fmt::format("{:<38}{:>12.{}f}\n", name, size, size == std::floor(size) ? 0 : 1);
  text += fmt::format("\n{:<38}{:>12}{:>12}\n", "ratio", "measured", "target");
  for (const auto& [name, ratio] : ratios)
    text += fmt::format("{:<38}{:>12.2f}{:>12}\n", name, ratio, Target(name));
  return text;
}

std::string Results::Json() const {
  std::vector<std::pair<std::string, double>> medians;
  std::vector<std::pair<std::string, double>> maxima;
  for (const Timing& timing : timings) {
    medians.emplace_back(timing.name, timing.median);
    maxima.emplace_back(timing.name, timing.most);
  }
  return fmt::format(R"({{"ratios":{},"median_ms":{},"max_ms":{},"sizes":{}}})"
                     "\n",
                     JsonObject(ratios), JsonObject(medians), JsonObject(maxima),
                     JsonObject(sizes));
}

// One panel for each method, all on one linear scale.
std::string Results::Chart() const {
  constexpr std::size_t kTicksShown = 14;
  constexpr double kHeight = 150;
  double tallest = 0;
  for (const auto& [name, ticks] : tick_traces)
    tallest = std::max(tallest, *std::max_element(ticks.begin(), ticks.end()));
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} 235" font-family="sans-serif" font-size="13">)"
      R"(<rect width="{0}" height="235" fill="#fff"/><text x="15" y="20">Time of each tick during one save</text>)"
      "\n",
      tick_traces.size() * 200);
  std::size_t left = 15;
  for (const auto& [name, ticks] : tick_traces) {
    for (std::size_t i = 0; i < std::min(ticks.size(), kTicksShown); ++i) {
      const double height = std::max(1.0, kHeight * ticks[i] / tallest);
      svg += fmt::format(R"(<rect x="{}" y="{:.1f}" width="10" height="{:.1f}" fill="#3b76c4"/>)",
                         left + i * 12, 185 - height, height);
    }
    svg += fmt::format(
        R"(<path d="M{0} 186h170" stroke="#999"/><text x="{0}" y="205" font-weight="bold">{1}</text><text x="{0}" y="223">worst tick {2:.2f} ms</text>)"
        "\n",
        left, name, *std::max_element(ticks.begin(), ticks.end()));
    left += 200;
  }
  return svg + "</svg>\n";
}

}  // namespace shardkeep::bench
