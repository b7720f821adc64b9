#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace shardkeep::detail {

// Wakes one thread. Ringing takes no lock and one system call, so the game thread can afford it.
// What was written before a ring is seen by the wait that it ends.
class Doorbell {
 public:
  void Ring();

  // Returns at once if it has rung since the last wait. It may also return for no reason.
  void Wait(std::chrono::seconds at_most);

 private:
  std::atomic<std::uint32_t> rung_ = 0;
};

}  // namespace shardkeep::detail
