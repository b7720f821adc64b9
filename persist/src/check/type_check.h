#pragma once

#include <shardkeep/persist/registry.h>

#include <string>
#include <vector>

namespace shardkeep::detail {

struct TypeCheck {
  std::vector<std::string> messages;  // Compiler-style: errors, warnings and notes.
  bool has_errors = false;
};

// Looks for doubtful code in every class, and round-trips each concrete one. A game's constructors
// and Converters run in another process, since its main has not set things up for them.
TypeCheck CheckTypes(const Registry& registry);

}  // namespace shardkeep::detail
