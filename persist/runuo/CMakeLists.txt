shardkeep_add_library(runuo
  include/shardkeep/runuo/fields.h
  src/field_walk.cpp
  src/fields.cpp
  src/item_record.cpp
  src/mobile_record.cpp
  src/reader.cpp
  src/saves_folder.cpp
  src/undecodable.cpp)
shardkeep_use_persist_internals(shardkeep_runuo)
shardkeep_optimize_less(shardkeep_runuo)
target_link_libraries(shardkeep_runuo PUBLIC shardkeep::persist)
shardkeep_generate(shardkeep_runuo STRICT)
