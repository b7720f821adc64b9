#pragma once

#include "engine/maintenance_thread.h"
#include "ledger/held_ledger.h"
#include "store/history_window.h"
#include "store/locked_directory.h"
#include "store/store_writer.h"

namespace shardkeep::detail {

// A locked directory with all that works on it. For one thread at a time.
class RunningStore {
 public:
  RunningStore(std::shared_ptr<LockedDirectory> directory, LayoutTable& layouts, StoreStart start,
               WallTime now);

  [[nodiscard]] const std::string& Path() const { return directory_->Path(); }
  LockedDirectory& Directory() { return *directory_; }
  Catalog& Contents() { return catalog_; }
  StoreWriter& Writer() { return writer_; }

  // What has just been tried.
  struct Attempt {
    Retention retention;
    bool retention_is_stated = false;
    bool is_written = false;
    bool is_small_quicksave = false;
    bool holds_upkeep = false;  // Then background work is told to stop, and none is begun.
    unsigned cores = 1;
    bool removes_points = false;
    std::optional<Maintenance::FailedWrite> failed{};
  };

  // Sets off the background work that follows each attempt at a snapshot.
  Upkeep FollowUp(const Attempt& attempt);

  // As of the last FollowUp, but for up to a second's small quicksaves.
  [[nodiscard]] const Backlog& LatestBacklog() const { return backlog_; }

  // After FollowUp, of a snapshot that is written: has it merged into a base, beside later ones.
  MaintenanceThread::ComingBase RequestBase(unsigned cores, std::function<void()> on_done);

  // Once the directory is lost.
  HeldLedger TakeLedger();

  // Both stop the background work until the next snapshot, and seal the journal. The first throws
  // unless a start would find the last snapshot. The second returns that snapshot.
  void Finish();
  const SnapshotInfo& Seal();

 private:
  void StopUpkeep();
  void RefuseDamagedTip();
  void RememberRetention(const Retention& retention);
  void Kick(const Attempt& attempt);

  std::shared_ptr<LockedDirectory> directory_;
  Catalog catalog_;
  HistoryWindow history_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  StoreWriter writer_;
  std::optional<Retention> remembered_;
  std::optional<Retention> last_kicked_with_;
  std::chrono::steady_clock::time_point next_kick_;
  bool has_lacked_room_ = false;  // The latest attempt has.
  HeldLedger held_ledger_;
  std::uint64_t publishes_followed_ = 0;
  Upkeep upkeep_;
  Backlog backlog_;
  std::optional<MaintenanceThread> maintenance_;
};

}  // namespace shardkeep::detail
