#pragma once

#include <shardkeep/server/shard.h>

#include "host/host_core.h"

namespace shardkeep::detail {

// Adds admin kick, attach and broadcast, and has admin delete disconnect the player that it hits.
void AddPlayerAdmin(Shard& shard, HostExtras& extras);

}  // namespace shardkeep::detail
