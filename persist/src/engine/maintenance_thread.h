#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "store/maintenance.h"
#include "store/scrubber.h"

namespace shardkeep::detail {

// What the background work on a store has done and found.
struct Upkeep {
  std::uint64_t compactions = 0;
  std::string error{};  // Of the latest run.
  std::vector<std::string> damage{};
  std::uint64_t bytes_scrubbed = 0;
  bool tip_is_damaged = false;
  bool is_running = false;  // Its thread is, and so may change the store at any time.
};

// Runs Maintenance and a Scrubber in the background, at low priority. Its mutex is never held
// across I/O.
class MaintenanceThread {
 public:
  // The totals go on from `earlier`.
  MaintenanceThread(Catalog& catalog, const Upkeep& earlier);
  MaintenanceThread(const MaintenanceThread&) = delete;
  MaintenanceThread& operator=(const MaintenanceThread&) = delete;
  ~MaintenanceThread() { Stop(); }

  // Asks for a run, after each snapshot. An urgent one cuts short the pause after a failure.
  void Kick(const Policy& policy, bool is_urgent,
            std::optional<Maintenance::FailedWrite> failed = std::nullopt);

  // Asks for a base of that snapshot. `on_done` is called on this thread, once it has an outcome.
  using ComingBase = std::shared_future<Maintenance::Outcome>;
  ComingBase RequestBase(SnapshotNumber target, unsigned workers, std::function<void()> on_done);

  // Waits until all that was asked for has been done, or has failed.
  void AwaitRun();

  // Damage to the tip is told only once.
  Upkeep Report();

  // These give up a compaction that is under way. Only the first waits for that.
  void Stop();
  void RequestStop();
  [[nodiscard]] bool IsStopping() const { return thread_.get_stop_token().stop_requested(); }
  [[nodiscard]] bool HasEnded() const { return has_ended_; }

 private:
  struct BaseRequest {
    SnapshotNumber target{};
    unsigned workers = 1;
    std::function<void()> on_done;
    std::promise<Maintenance::Outcome> promise{};
  };

  void Run(const std::stop_token& stop);
  void MakeBase(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  void Maintain(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  void Scrub(std::unique_lock<std::mutex>& lock);

  // These four are the thread's own.
  Maintenance maintenance_;
  Scrubber scrubber_;
  Scrubber::Instant scrub_due_;
  std::chrono::milliseconds pause_{};

  std::mutex mutex_;
  std::condition_variable wake_;
  std::optional<Policy> wanted_;
  std::deque<BaseRequest> wanted_bases_;
  std::optional<Maintenance::FailedWrite> failed_;
  bool is_urgent_ = false;
  bool is_settled_ = true;
  Upkeep upkeep_;
  std::atomic<bool> has_ended_ = false;
  std::jthread thread_;
};

}  // namespace shardkeep::detail
