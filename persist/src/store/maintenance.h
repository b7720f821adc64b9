#pragma once

#include <stop_token>

#include "ledger/ledger_archive.h"
#include "store/catalog.h"
#include "store/compaction_plan.h"
#include "store/eraser.h"

namespace shardkeep::detail {

// Compacts, archives and prunes a store, beside its writer. It works on files alone. For one
// thread, and only while the writer allows it.
class Maintenance {
 public:
  struct Outcome {
    std::uint64_t compactions = 0;  // Bases and deltas.
    bool has_more_to_erase = false;
    std::string error;

    // The newest snapshot can no longer be loaded, so the world in memory should be saved in full.
    bool tip_is_damaged = false;

    // Of MakeBase.
    std::uint64_t base_bytes = 0;
    bool lacks_room = false;
  };

  // A write that the disk had no room for.
  struct FailedWrite {
    std::uint64_t bytes = 0;   // By estimate.
    bool is_by_quota = false;  // Then the disk's free space says nothing.

    // Nothing unless deleting files would mend that error.
    static std::optional<FailedWrite> Of(const std::exception& error, std::uint64_t bytes);
  };

  explicit Maintenance(Catalog& catalog)
      : catalog_(catalog), archive_(catalog), eraser_(catalog, archive_) {}

  // Makes the most urgent base or delta that is due, if any, prunes, and takes a step of any
  // erasure. It prunes even after a failure: that may be what frees the disk that compaction found
  // full. After a snapshot that has `failed`, it makes room in the place of a base.
  Outcome Run(Policy policy, const std::stop_token& stop = {},
              std::optional<FailedWrite> failed = std::nullopt);

  // Gives that snapshot a base of its own, whether or not one is due.
  Outcome MakeBase(SnapshotNumber target, unsigned workers, const std::stop_token& stop);

 private:
  void ForgetSetbacksOfPruned();
  void CompactOne(const Policy& policy, const std::stop_token& stop, Outcome& outcome);
  void Compact(const Manifest& manifest, const Route& route, unsigned workers,
               const std::function<bool()>& should_stop, Outcome& outcome);
  bool MakeDelta(const Manifest& manifest, const Compaction& plan, const std::stop_token& stop);
  void ArchiveLedger(const Policy& policy, const std::stop_token& stop);
  void PruneFiles(const Policy& policy, Outcome& outcome);
  [[nodiscard]] Shortfall ShortfallAfter(const FailedWrite& failed) const;
  [[nodiscard]] std::uint64_t SizeOfNewestBase() const;
  void ReadBackTip(const Manifest& manifest);
  void TellOf(const Dropped& dropped, const Policy& policy);
  [[nodiscard]] bool IsOvertaken(SnapshotNumber target) const;
  [[nodiscard]] bool IsVerified(const FileEntry& file) const;

  Catalog& catalog_;
  LedgerArchive archive_;
  Eraser eraser_;
  int archive_failures_ = 0;    // In a row.
  std::set<FileKey> verified_;  // Read back since this process started.
  Setbacks setbacks_;           // These are not tried again.
  SnapshotNumber tip_when_room_was_made_{};
  std::chrono::steady_clock::time_point next_word_of_budget_;
  std::chrono::steady_clock::time_point next_word_of_ledger_;
};

}  // namespace shardkeep::detail
