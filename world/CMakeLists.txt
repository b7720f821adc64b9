add_subdirectory(imported)

shardkeep_add_library(world
  include/shardkeep/world/chart_state.h
  include/shardkeep/world/container.h
  include/shardkeep/world/game_object.h
  include/shardkeep/world/imported.h
  include/shardkeep/world/item.h
  include/shardkeep/world/mobile.h
  include/shardkeep/world/quest.h
  include/shardkeep/world/section.h
  include/shardkeep/world/world_object.h
  src/world/assignment.cpp
  src/world/chart_definition.cpp
  src/world/chart_restore.cpp
  src/world/chart_run.cpp
  src/world/child_list.cpp
  src/world/deletion.cpp
  src/world/field_editor.cpp
  src/world/links.cpp
  src/world/move_hooks.cpp
  src/world/moves.cpp
  src/world/parcels.cpp
  src/world/props.cpp
  src/world/quest.cpp
  src/world/rare_fields.cpp
  src/world/sections.cpp
  src/world/spatial_index.cpp
  src/world/stacks.cpp
  src/world/timer_control.cpp
  src/world/timer_queues.cpp
  src/world/timers.cpp
  src/world/world.cpp)
target_link_libraries(shardkeep_world PUBLIC shardkeep::persist shardkeep::runuo)
shardkeep_generate(shardkeep_world STRICT)
