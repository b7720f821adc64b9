#include "engine/maintenance_thread.h"

#include <algorithm>
#include <utility>

#include "base/os/threads.h"

namespace shardkeep::detail {

MaintenanceThread::MaintenanceThread(Catalog& catalog, const Upkeep& earlier)
    : maintenance_(catalog),
      scrubber_(catalog),
      scrub_due_(std::chrono::steady_clock::now() + std::chrono::seconds(2)),
      upkeep_{.compactions = earlier.compactions, .bytes_scrubbed = earlier.bytes_scrubbed},
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void MaintenanceThread::Kick(const Policy& policy, bool is_urgent,
                             std::optional<Maintenance::FailedWrite> failed) {
  const std::lock_guard lock(mutex_);
  wanted_ = policy;
  if (failed) failed_ = failed;
  is_urgent_ = is_urgent_ || is_urgent;
  is_settled_ = false;
  wake_.notify_all();
}

MaintenanceThread::ComingBase MaintenanceThread::RequestBase(SnapshotNumber target,
                                                             unsigned workers,
                                                             std::function<void()> on_done) {
  const std::lock_guard lock(mutex_);
  wanted_bases_.push_back({target, workers, std::move(on_done)});
  wake_.notify_all();
  return wanted_bases_.back().promise.get_future();
}

void MaintenanceThread::AwaitRun() {
  std::unique_lock lock(mutex_);
  wake_.wait(lock, [&] { return is_settled_; });
}

Upkeep MaintenanceThread::Report() {
  const std::lock_guard lock(mutex_);
  Upkeep report = upkeep_;
  upkeep_.tip_is_damaged = false;
  return report;
}

void MaintenanceThread::RequestStop() {
  const std::lock_guard lock(mutex_);
  thread_.request_stop();
  wake_.notify_all();
}

void MaintenanceThread::Stop() {
  RequestStop();
  if (thread_.joinable()) thread_.join();
}

void MaintenanceThread::Run(const std::stop_token& stop) {
  SetUpThread("sk-compact", ThreadRole::kBackground);
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (!wanted_bases_.empty()) MakeBase(lock, stop);
    if (wanted_) Maintain(lock, stop);
    if (std::chrono::steady_clock::now() >= scrub_due_ && !stop.stop_requested()) Scrub(lock);
    wake_.wait_until(lock, scrub_due_,
                     [&] { return wanted_ || !wanted_bases_.empty() || stop.stop_requested(); });
  }
  for (BaseRequest& request : wanted_bases_)
    request.promise.set_value({.error = "the store was closed"});
  has_ended_ = true;
}

void MaintenanceThread::MakeBase(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  BaseRequest request = std::move(wanted_bases_.front());
  wanted_bases_.pop_front();
  lock.unlock();
  request.promise.set_value(maintenance_.MakeBase(request.target, request.workers, stop));
  if (request.on_done) request.on_done();
  lock.lock();
}

void MaintenanceThread::Maintain(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  // A compaction that fails for want of space would otherwise fill the disk again every second.
  constexpr std::chrono::milliseconds kFirstPause{250};
  constexpr std::chrono::milliseconds kLongestPause{60'000};
  const Policy policy = std::exchange(wanted_, std::nullopt).value_or(Policy());
  const std::optional<Maintenance::FailedWrite> failed = std::exchange(failed_, std::nullopt);
  is_urgent_ = false;
  lock.unlock();
  const Maintenance::Outcome outcome = maintenance_.Run(policy, stop, failed);
  lock.lock();
  upkeep_.compactions += outcome.compactions;
  upkeep_.error = outcome.error;
  upkeep_.tip_is_damaged = upkeep_.tip_is_damaged || outcome.tip_is_damaged;
  if (outcome.compactions > 0 && !wanted_) wanted_ = policy;
  is_settled_ = !wanted_ || !outcome.error.empty();
  if (outcome.has_more_to_erase && !wanted_) wanted_ = policy;  // Nobody waits for that.
  wake_.notify_all();
  if (outcome.error.empty()) {
    pause_ = {};
    return;
  }
  pause_ = std::clamp(pause_ * 2, kFirstPause, kLongestPause);
  wake_.wait_for(lock, pause_,
                 [&] { return is_urgent_ || !wanted_bases_.empty() || stop.stop_requested(); });
}

void MaintenanceThread::Scrub(std::unique_lock<std::mutex>& lock) {
  const auto now = std::chrono::steady_clock::now();
  lock.unlock();
  try {
    const Scrubber::Outcome outcome = scrubber_.Step(now);
    scrub_due_ = outcome.next_step;
    lock.lock();
    upkeep_.damage = outcome.damage;
    upkeep_.bytes_scrubbed += outcome.bytes_read;
    upkeep_.tip_is_damaged = upkeep_.tip_is_damaged || outcome.tip_is_damaged;
  } catch (const std::exception& error) {
    scrub_due_ = now + std::chrono::minutes(1);
    if (!lock.owns_lock()) lock.lock();
    upkeep_.error = error.what();
  }
}

}  // namespace shardkeep::detail
