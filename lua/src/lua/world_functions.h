// The functions of `shard` that use the world. lua/annotations/shardkeep.lua describes each.
#pragma once

#include <shardkeep/lua/scripts.h>

#include "lua/values.h"

namespace shardkeep::detail {

// All of these must outlive the functions.
std::map<std::string, ScriptFunction> WorldFunctions(
    World& world, const ScriptOptions& options, Views& views,
    const std::function<bool(const std::string&)>& is_timer);

}  // namespace shardkeep::detail
