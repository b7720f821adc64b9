#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace shardkeep::detail {

enum class ProgressBar : bool { kNone, kOnTerminal };

// A bar on stderr, for a command that a person waits for. It is shown only on a terminal, and only
// once the work has proved slow. Its methods are safe on any thread.
class Progress {
 public:
  explicit Progress(std::uint64_t total = 0, ProgressBar bar = ProgressBar::kOnTerminal);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Hide(); }

  void Add(std::uint64_t done) {
    if (on_terminal_) Show(done_ += done, total_);
  }
  void Show(std::uint64_t done, std::uint64_t total);  // For work that keeps its own count.
  void Hide();                                         // Before something else is printed.

 private:
  std::uint64_t total_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> shown_ = 0;  // One more than the length of the bar; 0 if none.
};

}  // namespace shardkeep::detail
