shardkeep_find_sqlite()
find_package(Boost REQUIRED CONFIG)
find_package(cereal REQUIRED)
find_package(PkgConfig REQUIRED)
shardkeep_find_httplib()

# What both programs use.
add_library(bench_parts STATIC child_process.cpp game_loop.cpp memory.cpp output.cpp results.cpp tools.cpp two_worlds.cpp)
shardkeep_configure(bench_parts)
shardkeep_use_internals(bench_parts)
target_include_directories(bench_parts PUBLIC .)
target_link_libraries(bench_parts PUBLIC shardkeep_sample shardkeep_command fmt::fmt)
add_dependencies(bench_parts shardkeep_program shardkeep_savedump)

shardkeep_add_program(shardkeep_bench shardkeep-bench
  cereal_baseline.cpp
  changes.cpp
  containers.cpp
  deploy.cpp
  durability.cpp
  explorer.cpp
  ledger.cpp
  loading.cpp
  main.cpp
  over_tcp.cpp
  props.cpp
  raw_baseline.cpp
  repair.cpp
  retention.cpp
  saving.cpp
  sqlite_baseline.cpp
  sustained.cpp
  ticks.cpp
  transactions.cpp)
shardkeep_use_internals(shardkeep_bench)
target_link_libraries(shardkeep_bench PRIVATE bench_parts SQLite3::SQLite3 cereal::cereal
  Boost::headers PkgConfig::shardkeep_httplib)
pkg_check_modules(bench_peers QUIET rocksdb lmdb)
if(bench_peers_FOUND)
  target_sources(shardkeep_bench PRIVATE lmdb_baseline.cpp rocksdb_baseline.cpp)
  target_compile_definitions(shardkeep_bench PRIVATE SHARDKEEP_BENCH_HAS_PEERS)
  target_link_libraries(shardkeep_bench PRIVATE ${bench_peers_LINK_LIBRARIES})
endif()
shardkeep_generate(shardkeep_bench NO_CHECK)

add_subdirectory(classes)

shardkeep_add_program(bench_bank shardkeep-bench-bank bank/game.cpp)
target_link_libraries(bench_bank PRIVATE shardkeep::server)
shardkeep_generate(bench_bank NO_LOCK)
add_dependencies(shardkeep_bench bench_bank)

foreach(build 1 2)
  shardkeep_add_program(bench_game_${build} shardkeep-bench-game-${build} deploy/game.cpp deploy/${build}/wand.h)
  target_include_directories(bench_game_${build} PRIVATE deploy/${build})
  target_link_libraries(bench_game_${build} PRIVATE shardkeep_sample)
  shardkeep_generate(bench_game_${build} NO_LOCK)
  add_dependencies(shardkeep_bench bench_game_${build})
endforeach()
