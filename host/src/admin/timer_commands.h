#pragma once

#include "admin/object_commands.h"

namespace shardkeep::detail {

// Whose timers an operator means: "all", a serial, or a saved type with its subclasses.
class TimerOwners {
 public:
  // Throws if `text` is none of those.
  TimerOwners(const Database& world, const std::string& text);

  [[nodiscard]] bool Contains(const Entity& owner) const;

 private:
  Ref<Entity> object_;
  const TypeInfo* type_ = nullptr;
};

}  // namespace shardkeep::detail
