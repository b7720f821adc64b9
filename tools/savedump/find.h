#pragma once

#include "output.h"
#include "save.h"

namespace shardkeep::savedump {

// The answer to find's options.
Table RunQuery(const Save& save, const Options& options);

}  // namespace shardkeep::savedump
