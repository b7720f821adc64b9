// Writes a snapshot out as one base, by merging bytes: for compaction, backups and salvage.
#pragma once

#include "base/progress.h"
#include "ledger/ledger_view.h"
#include "store/locked_directory.h"
#include "store/new_file.h"
#include "store/snapshot_view.h"

namespace shardkeep::detail {

enum class Counts : std::uint8_t { kMustMatch, kRecount };

// Gives the record that a copy is to have, or nothing to leave the object out.
using Censor = std::function<std::optional<std::string>(const Record&)>;

// Fills `base` from `view`, makes it durable and reads it back. It is left for the caller to list.
// Returns false if `should_stop`, which any of the threads may ask, has said so. A base with a
// `censor` knows of no ledger. Here and below, `progress` is given a count of objects.
bool WriteBase(Catalog& catalog, NewFile& base, const SnapshotView& view, Counts counts,
               unsigned workers, const std::function<bool()>& should_stop,
               const Censor& censor = nullptr, Progress* progress = nullptr);

// Makes `directory`, which must be absent or empty, a store that holds just that snapshot, in its
// own format, with what can be read of its ledger, and with those erasures to go over again. If it
// throws or is killed, it leaves nothing that a server would start on. Returns the size of the
// copy.
std::uint64_t WriteStore(FileSystem& files, const std::string& directory, const SnapshotView& view,
                         LedgerView& ledger, const Erasures& erasures,
                         Counts counts = Counts::kMustMatch, SnapshotNumber next_number = {},
                         Progress* progress = nullptr);

// The same for a new world, which has no ledger and no tie to the one that it is made from.
std::uint64_t WriteCensoredStore(FileSystem& files, const std::string& directory,
                                 const SnapshotView& view, const Censor& censor,
                                 Progress* progress);

// While a store is being filled from another, it has a marker, and a start refuses to take it for a
// new world. The marker means nothing once there is a snapshot.
void MarkUnfinished(FileSystem& files, const std::string& directory);
void MarkFinished(FileSystem& files, const std::string& directory);
void RefuseUnfinished(FileSystem& files, const std::string& directory);

// Removes a directory that could not be filled, unless it has a snapshot after all.
void RemoveUnfinishedStore(FileSystem& files, LockedDirectory& directory);

// Throws DamageError unless a snapshot has as many objects of each kind as its trailer says.
void CheckCounts(const SnapshotInfo& info, const std::array<std::uint64_t, kEntityKinds>& found);

// Throws unless `directory` is a place for a new world.
void RefuseWorld(FileSystem& files, const std::string& directory);

}  // namespace shardkeep::detail
