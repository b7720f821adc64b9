// What to keep. These are pure functions of a manifest.
#pragma once

#include "store/route.h"

namespace shardkeep::detail {

// The slots that a start makes, to keep what it leaves behind. A snapshot's number follows.
inline constexpr std::string_view kBeforeUpgrade = "before-upgrade-";
inline constexpr std::string_view kBeforeRestore = "before-restore-";

// The slot that keeps a store's last snapshot in an older format. The next format's number follows.
inline constexpr std::string_view kBeforeFormat = "before-format-";

// How many bytes a full disk is short of.
struct Shortfall {
  std::uint64_t to_go_on = 0;
  std::uint64_t to_compact = 0;  // To write a whole base too. It is no less.
};

struct Policy {
  Retention retention;
  SnapshotNumber history_start{};  // From HistoryWindow.
  unsigned workers = 1;            // For a compaction.
  Shortfall shortfall{};

  // Whether a base that is due can be counted on to be made, sooner or later, and the snapshots for
  // which it cannot even so.
  bool can_compact = false;
  std::set<SnapshotNumber> no_base{};
};

// What went other than by the usual turnover, in which each new point replaces the oldest.
struct Dropped {
  std::vector<RestorePoint> beyond_count;
  std::vector<RestorePoint> over_budget;
  std::vector<RestorePoint> for_room;
  // The files that were young enough to stay, but for the disk budget or the ledger's own.
  std::vector<FileKey> young_history;
  std::vector<FileKey> young_ledger;
};

// Makes the newest snapshot an hourly, daily or monthly point if its period has none yet. Then
// drops the restore points that have aged out, and the files that no remaining one needs, but for
// those that go beyond `archived`. Ledger files go by the manifest's own ledger retention. For a
// shortfall, the oldest automatic points and history go too, if that frees enough to go on.
Dropped Prune(Manifest& manifest, const Policy& policy,
              SnapshotNumber archived = SnapshotNumber{UINT64_MAX});

// Raises each count of `retention` as far as it takes to drop none of the store's points.
void CoverPoints(Retention& retention, const Manifest& manifest);

// What the tip, and every snapshot from `start` on, needs.
FileSet NeededByHistory(const Manifest& manifest, SnapshotNumber start);

// The routes of the restore points that stand on an earlier snapshot's base, which neither history
// nor any earlier point needs.
std::vector<Route> RoutesFromDroppedBases(const Manifest& manifest, const FileSet& history);

bool IsOverBudget(const Manifest& manifest, const Retention& retention,
                  std::uint64_t with_more = 0);

// What a start would have to read to load the newest snapshot.
struct Backlog {
  std::uint64_t base_bytes = 0;
  std::uint64_t journal_bytes = 0;
  std::uint64_t allowance = 0;  // For the journal.

  // Of the newest snapshot, if that is a frame of the journal.
  std::uint64_t frame_bytes = 0;
  std::uint64_t frame_records = 0;
};
Backlog BacklogOf(const std::optional<Route>& tip, const Retention& retention);

// Whether the next snapshot had better be a full one, if that many objects have changed: because it
// would take little longer, or because compaction has fallen behind. Objects differ in size, so it
// goes by what has been written, and never asks for a base much larger than the journal before it.
bool IsBaseDue(const Backlog& backlog, std::uint64_t changed);

// "nightly (snapshot 41, 2026-03-01T04:00:00.000Z)", for the first few, and how many more.
std::string DescribePoints(const std::vector<RestorePoint>& points);

}  // namespace shardkeep::detail
