find_package(SQLite3 REQUIRED)
find_package(cereal REQUIRED)

shardkeep_add_program(shardkeep_bench shardkeep-bench
  cereal_baseline.cpp
  child_process.cpp
  containers.cpp
  game_loop.cpp
  growth.cpp
  ledger.cpp
  main.cpp
  memory.cpp
  results.cpp
  saving.cpp
  sqlite_baseline.cpp
  tools.cpp
  transactions.cpp)
shardkeep_use_persist_internals(shardkeep_bench)
target_link_libraries(shardkeep_bench PRIVATE shardkeep_sample shardkeep_command_line SQLite::SQLite3 cereal::cereal fmt::fmt)
shardkeep_generate(shardkeep_bench NO_CHECK)
add_dependencies(shardkeep_bench shardkeep_program shardkeep_savedump)
