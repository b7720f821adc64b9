# The saved fields of objects that came from RunUO, and the reader that a game's converters are given.
shardkeep_add_library(runuo include/shardkeep/runuo/fields.h src/fields.cpp src/reader.cpp)
target_link_libraries(shardkeep_runuo PUBLIC shardkeep::persist)
shardkeep_generate(shardkeep_runuo STRICT)
