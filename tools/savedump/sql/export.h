#pragma once

#include "options.h"

namespace shardkeep::savedump {

// Each returns the exit status. The second goes on until it is stopped.
int ExportSqlite(const Options& options, Context& context);
int FollowIntoSqlite(const Options& options, Context& context);

}  // namespace shardkeep::savedump
