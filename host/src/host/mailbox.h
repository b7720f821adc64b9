#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

namespace shardkeep::detail {

// Brings work from any thread to the game thread, whose loop is not ours.
class Mailbox {
 public:
  using Task = std::function<void()>;

  // `wake` asks that loop to call RunPosted. It may be null.
  explicit Mailbox(std::function<void()> wake) : wake_(std::move(wake)) {}

  // --- Any thread ---

  void Post(Task task) {
    {
      const std::lock_guard lock(mutex_);
      if (is_closed_) return;
      tasks_.push_back(std::move(task));
    }
    Wake();
  }

  // One wake is enough until it has been answered. More would pile up in that loop, if tasks keep
  // posting others, and each would run a task before the loop got to anything else.
  void Wake() {
    if (is_woken_.exchange(true)) return;
    const std::lock_guard lock(wake_mutex_);
    if (wake_) wake_();
  }

  // --- The game thread ---

  // Before it looks for what it may have been woken for.
  void NoteAwake() {
    is_woken_ = false;
    ticks_asleep_ = 0;
  }

  // A wake that has had no answer for a whole tick may never get one.
  void NoteTick() {
    if (++ticks_asleep_ > 1) is_woken_ = false;
  }

  // Runs those that are here now, in order. If one throws, the rest stay.
  void RunPosted() {
    std::unique_lock lock(mutex_);
    for (std::size_t left = tasks_.size(); left > 0 && !tasks_.empty(); --left) {
      Task task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();  // What it holds may post as it is destroyed.
      lock.lock();
    }
  }

  // Drops what is here and all that comes. Once it returns, `wake` is not running and never will.
  void Close() {
    std::deque<Task> dropped;
    const std::scoped_lock lock(mutex_, wake_mutex_);
    is_closed_ = true;
    dropped.swap(tasks_);
    wake_ = nullptr;
  }

 private:
  std::mutex mutex_;
  std::deque<Task> tasks_;
  bool is_closed_ = false;
  std::atomic<bool> is_woken_ = false;
  std::uint64_t ticks_asleep_ = 0;
  std::recursive_mutex wake_mutex_;
  std::function<void()> wake_;
};

}  // namespace shardkeep::detail
