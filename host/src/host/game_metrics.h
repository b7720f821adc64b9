#pragma once

#include <shardkeep/host/host.h>

#include <set>

#include "host/status.h"
#include "log.h"

namespace shardkeep::detail {

// Reads a game's own metrics. The game thread's.
class GameMetrics {
 public:
  // Throws UsageError if a name is taken, or is not one that Prometheus accepts.
  GameMetrics(const std::vector<GameMetric>& metrics, const Log& log);

  // One that throws is left out, and is logged when it starts to.
  void Read();
  [[nodiscard]] const std::vector<MetricReading>& Latest() const { return latest_; }

 private:
  const std::vector<GameMetric>& metrics_;
  const Log& log_;
  std::vector<MetricReading> latest_;
  std::set<std::string> failing_;
};

}  // namespace shardkeep::detail
