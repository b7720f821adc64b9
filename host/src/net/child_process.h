#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace shardkeep::detail {

struct Launch {
  std::vector<std::string> words;  // The program, and its arguments.
  std::string directory;
};

// A program that is started with one end of a Channel. What it writes to its standard error is
// passed on to ours, and the last of that is kept. None of its methods waits.
class ChildProcess {
 public:
  // It owns `channel_end`. The program gets the priority of the calling thread.
  ChildProcess(Launch launch, int channel_end);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();  // Kills it, unless it has ended, and waits for that.

  void KillAfter(std::chrono::milliseconds grace);

  // How it has ended, as in "exited with 2", and its last lines. Nothing while it runs.
  [[nodiscard]] std::optional<std::string> Ending() const;

 private:
  void Run(const Launch& launch, int channel_end);
  void Watch(int process, int its_errors);
  void End(std::string ending);

  std::atomic<std::chrono::steady_clock::time_point> kill_at_ =
      std::chrono::steady_clock::time_point::max();
  mutable std::mutex mutex_;
  std::optional<std::string> ending_;
  std::jthread thread_;
};

// For such a program: its end of the Channel. Nothing if it is no such program, or has asked
// before.
std::optional<int> TakeEndFromParent();

}  // namespace shardkeep::detail
