# Restoring, reverting, updating and erasing. A library apart, since a game that links only the world must not gain
# their saved types: its own may have the same names, and its schema.lock may be locked.
shardkeep_add_library(history
  src/history/act_revert.cpp
  src/history/draft_children.cpp
  src/history/draft_world.cpp
  src/history/entry_ties.cpp
  src/history/erasure.cpp
  src/history/erasure_plan.cpp
  src/history/packed_cells.cpp
  src/history/plan_steps.cpp
  src/history/referrers.cpp
  src/history/restore.cpp
  src/history/restored_object.h
  src/history/revert.cpp
  src/history/revert_plan.cpp
  src/history/revert_selection.cpp
  src/history/take_back_entry.cpp
  src/history/take_back_fields.cpp
  src/history/transfer_record.h
  src/history/update_pass.cpp
  src/history/update_plan.cpp
  src/history/update_record.h)
target_link_libraries(shardkeep_history PUBLIC shardkeep::world shardkeep::reader)
shardkeep_generate(shardkeep_history STRICT)
