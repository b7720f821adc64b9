# Reads a Saves folder. The server compiles the importer, and each program its own layout_file.cpp, with the
# toml++ that it links.
shardkeep_add_library(runuo_saves
  src/runuo/field_walk.cpp
  src/runuo/item_record.cpp
  src/runuo/mobile_record.cpp
  src/runuo/saves_folder.cpp
  src/runuo/undecodable.cpp)
target_link_libraries(shardkeep_runuo_saves PUBLIC shardkeep::runuo)
