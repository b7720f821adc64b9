#pragma once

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

  void Submit(Job job) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    wake_.notify_one();
  }

 private:
  void Run(const std::stop_token& stop) {
    SetUpThread("sk-worker", ThreadRole::kBackground);
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, stop, [&] { return !jobs_.empty(); }) && !stop.stop_requested()) {
      const Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      mailbox_.Post(job());
      lock.lock();
    }
  }

  Mailbox& mailbox_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<Job> jobs_;
  std::jthread thread_;
};

}  // namespace shardkeep::detail
