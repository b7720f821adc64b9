// The values that pass between a host and its Database's snapshots.
#pragma once

#include <shardkeep/persist/id.h>
#include <shardkeep/persist/time.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace shardkeep {

struct SnapshotRequest {
  // Write every object into a new base, rather than the changes into the journal. In a world that
  // uses WhenDurable, the base is made beside the later snapshots, so that none waits for it.
  bool full = false;

  // Also serialize the clean objects, on the snapshot thread, and compare them with the store.
  // A change that went round Edit() is reported in the result, and saved. The world also does this
  // by itself: slowly while it runs, and in Close().
  bool audit = false;

  // If not empty, the snapshot becomes a restore point of this name. With `keep` 0 it is a slot:
  // it replaces an earlier one of that name and stays until it is removed. Otherwise it joins a
  // series, of which the newest `keep` stay.
  std::string name{};
  std::uint32_t keep = 0;
};

struct SnapshotResult {
  // Empty if the snapshot is durable. Otherwise its changes go with the next one.
  std::string error;

  SnapshotNumber number{};
  WallTime cut_at;
  std::uint64_t objects = 0;  // Records written.
  std::uint64_t deletions = 0;
  std::uint64_t bytes = 0;
  std::chrono::nanoseconds cut_time{};      // On the game thread.
  std::chrono::nanoseconds time_to_disk{};  // From the cut until durable.

  // What an audit found: "Wand 0x40000001: charges changed without Edit()". At most 100 lines.
  std::vector<std::string> missed_changes;

  // With an error: whether making room on the disk would mend it.
  bool disk_is_full = false;

  // With an error: the data directory is lost, and the snapshot is durable in this one instead.
  std::string rescued_to{};

  // Objects that a change outside any transaction has left unsavable, each with the cause. The
  // snapshot holds all the others, and what it can of these. At most 100 lines.
  std::vector<std::string> unsavable{};

  [[nodiscard]] bool Saved() const { return error.empty(); }
};

// Totals are since the Database was opened.
struct SnapshotStatus {
  SnapshotNumber durable{};  // The newest snapshot that is known to be on disk.
  WallTime durable_at;       // When it was cut.
  bool in_flight = false;
  std::uint64_t dirty_objects = 0;  // Changed since the last cut.
  std::string last_error;           // Of the latest snapshot; empty if that succeeded.
  std::string maintenance_error;    // Of the latest compaction or pruning.
  std::uint64_t snapshots = 0;
  std::uint64_t failures = 0;
  std::uint64_t objects_written = 0;
  std::uint64_t bytes_written = 0;
  std::uint64_t compactions = 0;
  std::uint64_t audits = 0;          // That have reached their end.
  std::uint64_t missed_changes = 0;  // That audits have named.
  std::uint64_t barrier_copies = 0;  // Objects that the game thread had to serialize itself.
  std::chrono::nanoseconds cut_time{};
  std::chrono::nanoseconds barrier_time{};  // Copies are sampled, so this is an estimate.

  // By a clock that cannot be set: when `durable` was cut, or else when the world was opened; and
  // when the snapshot in flight was cut.
  std::chrono::steady_clock::time_point durable_since{};
  std::chrono::steady_clock::time_point in_flight_since{};

  // The newest durable snapshot that differs from the one before in its objects, or has a name.
  SnapshotNumber last_change{};

  // The files that the background check has found missing or damaged, one line for each.
  std::vector<std::string> damage{};
  std::uint64_t bytes_scrubbed = 0;

  // Once set, the data directory has been removed, replaced or taken, and the world has been saved
  // here instead. The program should then call Close() and stop.
  std::string rescued_to{};
};

// Which snapshots stay restorable. The newest one and named slots always do.
struct Retention {
  std::chrono::milliseconds history = std::chrono::minutes(15);  // Every snapshot this recent.
  std::uint32_t hourly = 24;  // The first snapshot of each of the latest so many UTC hours.
  std::uint32_t daily = 30;
  std::uint32_t monthly = 12;
  std::uint64_t disk_budget = 0;  // In bytes; 0 for none. The oldest restore points go first.

  // Compaction keeps the journal that a start must replay under this multiple of its base.
  double journal_multiple = 2;

  // How many of the latest `before-upgrade-N` slots stay. The disk budget can drop these too.
  std::uint32_t upgrades = 3;

  friend bool operator==(const Retention&, const Retention&) = default;
};

// How much of the ledger stays. Its oldest files go first.
struct LedgerRetention {
  std::chrono::milliseconds keep = std::chrono::days(30);
  std::uint64_t disk_budget = 0;  // In bytes; 0 for none.

  friend bool operator==(const LedgerRetention&, const LedgerRetention&) = default;
};

struct RestorePoint {
  enum class Kind : std::uint8_t { kSlot = 0, kSeries = 1, kHourly = 2, kDaily = 3, kMonthly = 4 };

  Kind kind = Kind::kSlot;
  std::string name;  // For a slot or a series.
  SnapshotNumber number{};
  WallTime time;
};

}  // namespace shardkeep
