#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace shardkeep::detail {

// Wakes one thread. Ringing takes no lock and at most one system call, so the game thread can
// afford it. What was written before a ring is seen by the wait that it ends.
class Doorbell {
 public:
  void Ring();

  // Returns at once if it has rung since the last wait. It may also return for no reason.
  void Wait(std::chrono::seconds at_most);

 private:
  static constexpr std::uint32_t kQuiet = 0;
  static constexpr std::uint32_t kRung = 1;
  static constexpr std::uint32_t kAwaited = 2;  // The thread sleeps, or is about to.

  std::atomic<std::uint32_t> state_ = kQuiet;
};

}  // namespace shardkeep::detail
