#pragma once

#include <atomic>
#include <chrono>

#include "context.h"

namespace shardkeep::savedump {

// A bar on stderr, shown only on a terminal and only once the work has proved slow.
class Progress {
 public:
  Progress(const Context& context, std::uint64_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void Add(std::uint64_t done);  // Safe on any thread.

 private:
  std::uint64_t total_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> shown_ = 0;
};

}  // namespace shardkeep::savedump
