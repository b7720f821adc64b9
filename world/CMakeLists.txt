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
  src/world/chart_definition.cpp
  src/world/chart_restore.cpp
  src/world/chart_run.cpp
  src/world/child_list.cpp
  src/world/deletion.cpp
  src/world/links.cpp
  src/world/move_hooks.cpp
  src/world/moves.cpp
  src/world/parcels.cpp
  src/world/quest.cpp
  src/world/rare_fields.cpp
  src/world/sections.cpp
  src/world/spatial_index.cpp
  src/world/stacks.cpp
  src/world/timer_control.cpp
  src/world/timer_queues.cpp
  src/world/timers.cpp
  src/world/world.cpp)
shardkeep_use_persist_internals(shardkeep_world)
target_link_libraries(shardkeep_world PUBLIC shardkeep::persist shardkeep::runuo)
shardkeep_generate(shardkeep_world STRICT)

# Importing, restoring and reverting. A library apart, since a game that links only the world must not gain
# their saved types: its own may have the same names, and its schema.lock may be locked.
shardkeep_add_library(world_admin
  src/world/draft_world.cpp
  src/world/importer.cpp
  src/world/referrers.cpp
  src/world/restore.cpp
  src/world/restored_object.h
  src/world/revert.cpp
  src/world/revert_plan.cpp
  src/world/revert_selection.cpp
  src/world/take_back_entry.cpp
  src/world/take_back_fields.cpp
  src/world/transfer_record.h)
shardkeep_use_persist_internals(shardkeep_world_admin)
shardkeep_optimize_less(shardkeep_world_admin)
target_link_libraries(shardkeep_world_admin PUBLIC shardkeep::world)
shardkeep_generate(shardkeep_world_admin STRICT)
