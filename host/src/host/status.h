#pragma once

#include <shardkeep/persist/snapshot.h>
#include <shardkeep/persist/transaction.h>

#include <array>
#include <optional>

#include "command/document.h"
#include "engine/action_times.h"
#include "engine/costly_objects.h"
#include "exchange/exchange_status.h"
#include "replica/replica_status.h"

namespace shardkeep::detail {

// How long ticks took. Buckets double every four steps, so a percentile is right to within 19%.
class TickHistogram {
 public:
  static constexpr std::size_t kBuckets = 81;  // From 10 microseconds to 10 seconds.
  static double UpperBound(std::size_t bucket);

  void Add(std::chrono::nanoseconds duration);

  // In seconds: the upper bound of the bucket that the fraction falls in.
  [[nodiscard]] double Percentile(double fraction) const;

  std::array<std::uint64_t, kBuckets> counts{};
  std::uint64_t ticks = 0;
  double total_seconds = 0;
  double longest_seconds = 0;
};

struct MetricReading {
  std::string name;
  std::string help;
  double value = 0;
};

struct PlayerCounts {
  std::uint64_t connections = 0;
  std::uint64_t logged_in = 0;
};

// All that `status` and /metrics report, copied out of the game thread.
struct ServerStatus {
  SnapshotStatus snapshots;
  std::optional<ReplicaStatus> replica;
  std::optional<ExchangeStatus> exchange;
  TickHistogram ticks;
  std::array<std::uint64_t, kEntityKinds> objects{};
  std::optional<PlayerCounts> players;  // Unknown if the game has its own loop.
  std::uint64_t undone = 0;
  std::uint64_t held_timers = 0;
  bool maintenance = false;
  std::string backup_error;
  std::string erasure;
  std::vector<std::string> unfinished_updates;
  TimesByAction actions;
  std::vector<CostlyObject> costly;
  std::vector<ConservedTotal> totals;
  std::vector<MetricReading> game;
  std::chrono::steady_clock::time_point last_tick;

  // Since the last durable snapshot was cut, or since the start if this run has made none.
  [[nodiscard]] std::chrono::milliseconds SaveAge() const;

  // Why the latest snapshot failed, or that the one in flight is overdue. Empty if all is well.
  [[nodiscard]] std::string SaveTrouble() const;
};

// What /healthz and /healthz/replica have to complain of; empty if all is well.
std::string Illness(const ServerStatus& status, std::chrono::milliseconds save_interval);
std::string Illness(const ReplicaStatus& replica);

// A status in each of its forms. Each figure is stated once, for all three.
struct StatusPage {
  explicit StatusPage(const ServerStatus& status);

  Cell document;        // For `admin status`.
  std::string metrics;  // For Prometheus.
};

}  // namespace shardkeep::detail
