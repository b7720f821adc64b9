#pragma once

#include "admin/admin_commands.h"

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

// admin timers: lists the held timers, or retries or drops some.
std::string AdminTimers(HostCore& host, const AdminRequest& request);

}  // namespace shardkeep::detail
