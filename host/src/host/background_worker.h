#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/os/threads.h"
#include "host/mailbox.h"

namespace shardkeep::detail {

// Does slow work off the game thread, in order. A job must not touch the world, and must not throw.
// It returns a task, which then runs on the game thread. Jobs still queued at the end are dropped.
class BackgroundWorker {
 public:
  using Job = std::function<Mailbox::Task()>;

  explicit BackgroundWorker(Mailbox& mailbox)
      : mailbox_(mailbox), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

  // Once `may_be_unwanted` is set, the job lets others go first.
  void Submit(Job job, std::shared_ptr<const std::atomic<bool>> may_be_unwanted = nullptr) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back({std::move(job), std::move(may_be_unwanted)});
    wake_.notify_one();
  }

 private:
  struct Queued {
    Job job;
    std::shared_ptr<const std::atomic<bool>> may_be_unwanted;
  };

  // If all may be unwanted, the newest is the least likely to be.
  Job TakeNext() {
    auto next = std::ranges::find_if(jobs_, [](const Queued& queued) {
      return queued.may_be_unwanted == nullptr || !*queued.may_be_unwanted;
    });
    if (next == jobs_.end()) --next;
    Job job = std::move(next->job);
    jobs_.erase(next);
    return job;
  }

  void Run(const std::stop_token& stop) {
    SetUpThread("sk-worker", ThreadRole::kBackground);
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      const Job job = TakeNext();
      lock.unlock();
      mailbox_.Post(job());
      lock.lock();
    }
  }

  Mailbox& mailbox_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Queued> jobs_;
  std::jthread thread_;
};

}  // namespace shardkeep::detail
