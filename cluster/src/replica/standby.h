// A standby is a data directory that only `pull` has written. These are its local rules.
#pragma once

#include "store/locked_directory.h"
#include "store/manifest.h"

namespace shardkeep::detail {

// A server makes this file to ask the follower that holds the lock to leave.
inline constexpr std::string_view kHandOverName = "hand-over";
inline constexpr std::string_view kPartialSuffix = ".part";

// Nothing unless the directory is a standby. Its tip is 0 if its first pull has not finished.
std::optional<Manifest> ReadStandby(FileSystem& files, const std::string& directory);

// Throws RefusedError unless the replica at `place` continues the standby's history.
void CheckGoesOnFrom(const Manifest& standby, const std::string& directory, const Manifest& replica,
                     const std::string& place);

// Locks a standby, waiting for its follower to leave if it has one.
std::shared_ptr<LockedDirectory> LockStandby(FileSystem& files, const std::string& directory);

// Readies a locked standby to be served although the replica cannot be reached, or a backup to be
// served in the place of the world that the replica has. Its snapshots get
// numbers that the old primary's never will, so that it can take the replica over later. The start
// must begin a new timeline. Returns the first of those numbers, which is also far beyond `known`.
SnapshotNumber PrepareBlindTakeover(LockedDirectory& directory, SnapshotNumber known = {});

// Removes the downloads that `manifest`, which must be durable, does not list. Another world's
// files stay.
void RemoveUnlistedDownloads(FileSystem& files, const std::string& directory,
                             const Manifest& manifest);

}  // namespace shardkeep::detail
