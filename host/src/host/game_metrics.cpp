#include "host/game_metrics.h"

#include <algorithm>

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::detail {

GameMetrics::GameMetrics(const std::vector<GameMetric>& metrics, const Log& log)
    : metrics_(metrics), log_(log) {
  for (const GameMetric& metric : metrics) {
    const auto refuse = [&](std::string_view cause) {
      throw UsageError(
          Concat("the game adds the metric \"", Printable(metric.name), "\", ", cause));
    };
    const std::string name = Lowercase(metric.name);
    if (name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos ||
        name.find_first_of("0123456789") == 0)
      refuse("which must be letters, digits and '_', and not start with a digit");
    if (name.starts_with("shardkeep_"))
      refuse("but names that start with shardkeep_ are the engine's");
    if (std::ranges::count(metrics, metric.name, &GameMetric::name) > 1)
      refuse("which it has added twice");
    if (!metric.read) refuse("with no function");
  }
}

void GameMetrics::Read() {
  latest_.clear();
  for (const GameMetric& metric : metrics_) {
    try {
      const double value = metric.read();
      latest_.push_back({metric.name, metric.help, value});
      failing_.erase(metric.name);
    } catch (...) {
      if (failing_.insert(metric.name).second)
        log_.Failure(
            Concat("the metric ", metric.name, " cannot be read: ", CurrentExceptionText()));
    }
  }
}

}  // namespace shardkeep::detail
