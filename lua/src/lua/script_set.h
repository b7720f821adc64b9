// The scripts of one load: their globals, and what they have defined. Once loaded, it never
// changes.
#pragma once

#include <map>

#include "lua/declarations.h"
#include "lua/machine.h"

namespace shardkeep::detail {

struct ScriptSet {
  struct Handler {
    Anchor function;
    std::string place;  // "quest.lua:12: "
    std::string usage{};
  };
  using Handlers = std::map<std::string, Handler, std::less<>>;

  // What sandbox/environment.lua returns.
  Anchor globals;
  Anchor string_metatable;
  Anchor seal;
  Anchor check_locals;  // Only if there is a local that a function could assign.

  Handlers commands;
  Handlers admin_commands;
  Handlers timers;
  std::multimap<std::string, Handler, std::less<>> hooks;
  std::map<std::string, std::string, std::less<>> usages;  // Of the commands.
  std::vector<Declaration> declarations;
};

}  // namespace shardkeep::detail
