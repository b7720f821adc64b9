#include "engine/maintenance_thread.h"

#include <utility>

#include "base/os/threads.h"

namespace shardkeep::detail {

MaintenanceThread::MaintenanceThread(Catalog& catalog)
    : maintenance_(catalog), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void MaintenanceThread::Kick(const Retention& retention) {
  const std::lock_guard lock(mutex_);
  wanted_ = retention;
  wake_.notify_one();
}

Maintenance::Outcome MaintenanceThread::Report() {
  const std::lock_guard lock(mutex_);
  return {outcome_.compactions, outcome_.error, std::exchange(outcome_.tip_is_damaged, false)};
}

void MaintenanceThread::Stop() {
  thread_.request_stop();
  if (thread_.joinable()) thread_.join();
}

void MaintenanceThread::Run(const std::stop_token& stop) {
  // A compaction that fails for want of space would otherwise fill the disk again every second.
  constexpr std::chrono::milliseconds kFirstPause{250};
  constexpr std::chrono::milliseconds kLongestPause{60'000};
  SetUpThread("sk-compact", ThreadRole::kBackground);

  std::chrono::milliseconds pause = kFirstPause;
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [&] { return wanted_.has_value(); }) && !stop.stop_requested()) {
    const Retention retention = std::exchange(wanted_, std::nullopt).value_or(Retention());
    lock.unlock();
    const Maintenance::Outcome outcome = maintenance_.Run(retention, stop);
    lock.lock();
    outcome_ = {outcome_.compactions + outcome.compactions, outcome.error,
                outcome_.tip_is_damaged || outcome.tip_is_damaged};
    if (outcome.compactions > 0 && !wanted_) wanted_ = retention;  // Another may be due.
    if (!outcome.error.empty()) wake_.wait_for(lock, stop, pause, [] { return false; });
    pause = outcome.error.empty() ? kFirstPause : std::min(pause * 2, kLongestPause);
  }
}

}  // namespace shardkeep::detail
