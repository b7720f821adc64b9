// When a server counts as unwell. All spans are by a steady clock, which nobody can set.
#include <cmath>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"
#include "host/status.h"

namespace shardkeep::detail {
namespace {

std::chrono::milliseconds Since(std::chrono::steady_clock::time_point then) {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - then);
}

std::chrono::milliseconds TimeInFlight(const SnapshotStatus& saves) {
  return saves.in_flight ? Since(saves.in_flight_since) : std::chrono::milliseconds(0);
}

}  // namespace

double TickHistogram::UpperBound(std::size_t bucket) {
  return 1e-5 * std::exp2(static_cast<double>(bucket) / 4);
}

void TickHistogram::Add(std::chrono::nanoseconds duration) {
  const double seconds = std::chrono::duration<double>(duration).count();
  const auto bucket =
      static_cast<std::size_t>(std::ceil(4 * std::log2(std::max(seconds / UpperBound(0), 1.0))));
  if (bucket < kBuckets) ++counts.at(bucket);
  ++ticks;
  total_seconds += seconds;
  longest_seconds = std::max(longest_seconds, seconds);
}

double TickHistogram::Percentile(double fraction) const {
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    seen += counts.at(bucket);
    if (static_cast<double>(seen) >= fraction * static_cast<double>(ticks))
      return std::min(UpperBound(bucket), longest_seconds);
  }
  return longest_seconds;
}

std::chrono::milliseconds ServerStatus::SaveAge() const { return Since(snapshots.durable_since); }

std::string ServerStatus::SaveTrouble() const {
  constexpr std::chrono::seconds kOverdue{5};
  const auto in_flight = std::chrono::floor<std::chrono::seconds>(TimeInFlight(snapshots));
  if (in_flight < kOverdue) return snapshots.last_error;
  return Concat("a snapshot has been under way for ", FormatDuration(in_flight),
                "; the disk may be hung");
}

std::string Illness(const ServerStatus& status, std::chrono::milliseconds save_interval) {
  constexpr std::chrono::seconds kPatience{30};
  if (status.ticks.ticks == 0) return "starting";
  if (Since(status.last_tick) > kPatience) return "the game thread has stopped ticking";
  if (status.snapshots.last_error.empty() && TimeInFlight(status.snapshots) <= kPatience &&
      status.SaveAge() <= 2 * save_interval + kPatience)
    return "";
  return Concat("the last good save is ", FormatDuration(status.SaveAge()), " old. ",
                Printable(status.SaveTrouble()));
}

std::string Illness(const ReplicaStatus& replica) {
  constexpr std::chrono::minutes kPatience{1};
  const std::string cause = Printable(replica.error.substr(0, replica.error.find('\n')));
  if (replica.state == ReplicaStatus::State::kRefused) return "replication has stopped: " + cause;
  if (replica.failing_for > kPatience)
    return Concat("replication has been failing for ", FormatDuration(replica.failing_for), ": ",
                  cause);
  if (replica.lag > replica.usual_lag + kPatience)
    return Concat("the replica is ", FormatDuration(replica.lag), " behind");
  return "";
}

}  // namespace shardkeep::detail
