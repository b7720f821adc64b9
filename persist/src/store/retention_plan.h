// What to keep and what to compact. These are pure functions of a manifest; "now" is the time of
// its newest snapshot, so a server that is down, or cannot save, ages nothing out.
#pragma once

#include "store/manifest.h"

namespace shardkeep::detail {

// Makes the newest snapshot an hourly, daily or monthly point if its period has none yet.
void MarkPeriods(Manifest& manifest, const Retention& retention);

// Drops the restore points that have aged out, and the files that no remaining one needs.
void Prune(Manifest& manifest, const Retention& retention);

// The snapshots that should get a base of their own, the most urgent first.
std::vector<SnapshotNumber> WantedBases(const Manifest& manifest, const Retention& retention);

}  // namespace shardkeep::detail
