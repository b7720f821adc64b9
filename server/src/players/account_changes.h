// What going back must not undo: who may log in, and with what rights.
#pragma once

#include "host/host_core.h"

namespace shardkeep::detail {

// Gives the world the passwords, bans, erasures, demotions and closed registration of `left`, the
// newest snapshot that it is leaving behind. It logs each.
void KeepAccountChanges(HostCore& host, const SnapshotView& left);

}  // namespace shardkeep::detail
