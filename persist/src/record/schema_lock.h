// schema.lock: every layout that a game has ever been built with.
#pragma once

#include <shardkeep/persist/registry.h>

#include <string>
#include <vector>

namespace shardkeep::detail {

struct LockCheck {
  std::vector<std::string> errors;     // Compiler-style.
  std::vector<std::string> additions;  // What `text` has gained: "Wand 2".
  std::string text;                    // The lock as it should now be. Entries are never removed.
};

// Whether a class is in our namespace, and so is not a game's.
bool IsTheLibrarys(const TypeInfo& type);

// Compares this build's classes with `lock_text`, the contents of the file `lock_name`.
LockCheck CheckSchemaLock(const Registry& registry, std::string_view lock_text,
                          std::string_view lock_name);

}  // namespace shardkeep::detail
