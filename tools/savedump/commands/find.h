#pragma once

#include "base/serial_set.h"
#include "context.h"
#include "saves/save.h"

namespace shardkeep::savedump {

// The answer to find's options.
Table RunQuery(const Save& save, const Options& options);

// The objects that pass its filters.
detail::SerialSet SerialsThatMatch(const Save& save, const Options& options);

// The same in no order, each with its outermost holder, which may be itself.
std::vector<std::pair<Serial, Serial>> MatchesWithOwners(const Save& save, const Options& options);

}  // namespace shardkeep::savedump
