#pragma once

#include <condition_variable>
#include <thread>

#include "store/maintenance.h"

namespace shardkeep::detail {

// Runs Maintenance in the background, at low priority. Its mutex is never held across I/O.
class MaintenanceThread {
 public:
  explicit MaintenanceThread(Catalog& catalog);
  MaintenanceThread(const MaintenanceThread&) = delete;
  MaintenanceThread& operator=(const MaintenanceThread&) = delete;
  ~MaintenanceThread() { Stop(); }

  // Asks for a run, after each snapshot.
  void Kick(const Retention& retention);

  // The compactions so far and the latest run's error. Damage to the tip is told only once.
  Maintenance::Outcome Report();

  // Gives up a compaction that is under way.
  void Stop();

 private:
  void Run(const std::stop_token& stop);

  Maintenance maintenance_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::optional<Retention> wanted_;
  Maintenance::Outcome outcome_;
  std::jthread thread_;
};

}  // namespace shardkeep::detail
