#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

namespace shardkeep::detail {

// Wakes one thread. Ringing takes no lock and one system call, so the game thread can afford it.
// What was written before a ring is seen by the wait that it ends.
class Doorbell {
 public:
  void Ring() {
    rung_.exchange(1, std::memory_order_release);
    ::syscall(SYS_futex, &rung_, FUTEX_WAKE_PRIVATE, 1);
  }

  // Returns at once if it has rung since the last wait. It may also return for no reason.
  void Wait(std::chrono::seconds at_most) {
    const timespec patience{at_most.count(), 0};
    ::syscall(SYS_futex, &rung_, FUTEX_WAIT_PRIVATE, 0, &patience);
    rung_.exchange(0, std::memory_order_acquire);
  }

 private:
  std::atomic<std::uint32_t> rung_ = 0;
};

}  // namespace shardkeep::detail
