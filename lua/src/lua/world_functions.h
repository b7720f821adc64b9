// The functions of `shard` that use the world. lua/annotations/shardkeep.lua describes each.
#pragma once

#include <shardkeep/lua/scripts.h>

namespace shardkeep::detail {

struct WorldRules {
  std::function<bool(const std::string&)> is_timer;

  // The library, or the game, expects a class of its own there.
  std::vector<std::string> reserved_sections = {"charts", "exchange", "inserted", "restored",
                                                "shardkeep"};
};

// Throws Error unless it is the name of an entity's class.
const TypeInfo& ClassNamed(const World& world, const std::string& name);

// All of these must outlive the functions.
std::map<std::string, ScriptFunction> WorldFunctions(World& world, const ScriptOptions& options,
                                                     const WorldRules& rules);

}  // namespace shardkeep::detail
