#pragma once

#include <list>
#include <map>
#include <unordered_map>

#include "world/field_editor.h"
#include "world/spatial_index.h"
#include "world/timer_control.h"
#include "world/timer_queues.h"

namespace shardkeep {

// None of it is saved.
struct World::Indexes {
  detail::SpatialIndex space;
  detail::TimerQueues timers;
  detail::TimerRules timer_rules;
  detail::ScriptTimerHook on_script_timer;
  std::map<std::string, Ref<Section>, std::less<>> sections;
  std::optional<detail::FieldEditor> fields;

  std::list<std::function<void(const ObjectMove&)>> move_hooks;  // A hook may add another.

  // What the calls of Delete that are under way have taken on.
  enum class Hook : std::uint8_t { kRunning, kHasRun, kMoveIsTold };
  std::unordered_map<Ref<Entity>, Hook> being_deleted;
};

}  // namespace shardkeep
