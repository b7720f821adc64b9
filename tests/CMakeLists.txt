find_package(doctest REQUIRED)
include("${doctest_DIR}/doctest.cmake")

# A test is built more often than it is waited on. Never go lower for one that shares a process with the
# libraries: the linker keeps one copy of each inline function, and it may be the test's.
function(optimize_less target)
  target_compile_options(${target} PRIVATE "$<$<CONFIG:Release,RelWithDebInfo>:-O1>")
endfunction()

add_library(test_support STATIC support/main.cpp support/simulated_disk.cpp support/testing.cpp)
shardkeep_configure(test_support)
optimize_less(test_support)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS SHARDKEEP_SOURCE="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC doctest::doctest shardkeep::reader)

# For a test's own program, which is built more often than it is waited on.
function(leave_unoptimized target)
  target_compile_options(${target} PRIVATE "$<$<CONFIG:Release,RelWithDebInfo>:-O0>")
endfunction()

# Each test case is a CTest test, with the program's name as its label.
function(shardkeep_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_CHECK" "" "LIBRARIES")
  set(check NO_LOCK)
  if(arg_NO_CHECK)
    set(check NO_CHECK)
  endif()
  add_executable(${name}_tests ${arg_UNPARSED_ARGUMENTS})
  shardkeep_configure(${name}_tests)
  optimize_less(${name}_tests)
  shardkeep_use_internals(${name}_tests)
  target_link_libraries(${name}_tests PRIVATE test_support ${arg_LIBRARIES})
  shardkeep_generate(${name}_tests ${check})
  doctest_discover_tests(${name}_tests ADD_LABELS 0
    PROPERTIES LABELS ${name} SKIP_REGULAR_EXPRESSION "SKIPPED:")
endfunction()

# One of its classes breaks the rules of Serialize on purpose.
shardkeep_add_tests(snapshot NO_CHECK persist/cells.h persist/many_cores_test.cpp persist/patch_test.cpp
  persist/snapshot_test.cpp)
shardkeep_add_tests(store
  persist/store/crash_test.cpp persist/store/delta_test.cpp persist/store/merge_test.cpp persist/store/real_files_test.cpp persist/store/room_test.cpp persist/store/sector_test.cpp persist/store/store_test.cpp)
if(WIN32)
  target_sources(store_tests PRIVATE persist/store/windows_paths_test.cpp)
  set_source_files_properties(persist/store/windows_paths_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
  target_sources(store_tests PRIVATE persist/store/invariant_test.cpp) # It forks.
endif()
# A program of its own, since its classes share saved names.
shardkeep_add_tests(evolution NO_CHECK persist/evolution_test.cpp persist/builds/first.h persist/builds/newer.h
  persist/builds/renumbered.h persist/builds/swapped.h persist/builds/upgraded.h persist/builds/narrow.h persist/builds/widened.h)
shardkeep_add_tests(world
  codegen/diagnostics_test.cpp codegen/hard_classes_test.cpp codegen/near_misses_test.cpp
  codegen/ordinary_code_test.cpp codegen/sharing_test.cpp
  world/contents_test.cpp world/model_test.cpp world/move_hooks_test.cpp world/props_test.cpp world/skills_test.cpp world/stacks_test.cpp world/state_chart_test.cpp
  world/two_worlds_test.cpp world/unsaved_test.cpp world/world_test.cpp
  LIBRARIES shardkeep::world shardkeep_codegen_core)

shardkeep_add_tests(transaction
  history/log_of_changes_test.cpp history/props_test.cpp history/random_revert_test.cpp history/recording_test.cpp history/revert_test.cpp
  history/walking_test.cpp
  world/transactions/commit_test.cpp world/transactions/index_test.cpp world/transactions/parcel_test.cpp world/transactions/purse.h
  world/transactions/random_undo_test.cpp world/transactions/random_unsaved_test.cpp world/transactions/safe_defaults_test.cpp world/transactions/transact_test.cpp
  world/transactions/undo_fixtures.h
  LIBRARIES shardkeep_history)

# The golden files, as far as the libraries alone can read them.
shardkeep_add_tests(portable golden/format_page_test.cpp golden/portable_test.cpp golden/specimens.h
  LIBRARIES shardkeep::world)

if(NOT WIN32) # They look into /proc.
  shardkeep_add_tests(operator
    persist/operators/meddling_test.cpp persist/operators/random_meddling_test.cpp persist/operators/restore_points_test.cpp
    persist/store/erased_store.h persist/store/erasure_test.cpp
    world/transactions/purse.h)
endif()

# scripts/check-platform passes saves between this and a build for another platform.
add_executable(embedded_example EXCLUDE_FROM_ALL ../examples/embedded/main.cpp)
target_link_libraries(embedded_example PRIVATE shardkeep::persist)
set_target_properties(embedded_example PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
shardkeep_generate(embedded_example NO_CHECK)

# The rest link C++ libraries as the system ships them: RapidCheck, and those of the server.
if(NOT SHARDKEEP_BUILD_SERVER)
  return()
endif()
find_package(nlohmann_json REQUIRED)
find_package(rapidcheck REQUIRED)
shardkeep_find_httplib()

# One of its classes has initializers that a load does not keep, on purpose.
shardkeep_add_tests(values NO_CHECK persist/values_test.cpp LIBRARIES rapidcheck)
leave_unoptimized(values_tests)

# The three builds of one game share a lock file, as three commits would.
foreach(build 1 2 3)
  add_executable(game_${build} server/evolution/game.cpp server/evolution/${build}/wand.h)
  shardkeep_configure(game_${build})
  leave_unoptimized(game_${build})
  target_include_directories(game_${build} PRIVATE server/evolution/${build})
  target_link_libraries(game_${build} PRIVATE shardkeep::server)
  shardkeep_generate(game_${build} LOCK "${CMAKE_CURRENT_BINARY_DIR}/games.lock")
endforeach()
target_sources(game_1 PRIVATE server/evolution/quiver.h)
target_sources(game_3 PRIVATE server/evolution/quiver.h server/evolution/3/wand.cpp)

# For tests that run the real programs. They wait on other processes, so their own speed matters less
# than the time to compile them.
add_library(program_support STATIC support/programs.cpp)
shardkeep_configure(program_support)
target_link_libraries(program_support PUBLIC test_support nlohmann_json::nlohmann_json)
target_compile_definitions(program_support PUBLIC
  SHARDKEEP_COMPILER="${CMAKE_CXX_COMPILER}"
  SHARDKEEP_FLAGS="${CMAKE_CXX_FLAGS} $<$<CONFIG:Debug>:${CMAKE_CXX_FLAGS_DEBUG}>"
  SHARDKEEP_PROGRAMS="${PROJECT_BINARY_DIR}/bin"
  SHARDKEEP_TEST_GAMES="${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(program_support PUBLIC -O0)

shardkeep_add_tests(program
  codegen/compiler_test.cpp codegen/installed_guards_test.cpp
  codegen/random_classes.cpp codegen/random_classes_test.cpp codegen/type_check_test.cpp
  server/evolution/builds_test.cpp runuo/accounts_test.cpp runuo/backups_test.cpp runuo/forks_test.cpp runuo/import_test.cpp
  runuo/old_accounts_test.cpp
  savedump/reader_test.cpp savedump/savedump_test.cpp savedump/sql_test.cpp server/staging_test.cpp
  savedump/story.h
  LIBRARIES program_support shardkeep::world shardkeep_runuo_saves)
add_dependencies(program_tests bank shardkeep_program shardkeep_savedump game_1 game_2 game_3)

add_executable(bank server/bank_game.cpp)
shardkeep_configure(bank)
leave_unoptimized(bank)
target_link_libraries(bank PRIVATE shardkeep::server)
shardkeep_generate(bank NO_LOCK)

shardkeep_add_tests(server
  host/config_test.cpp server/confirm_test.cpp server/durability_test.cpp host/host_test.cpp
  server/operator_test.cpp server/own_things_test.cpp server/play_test.cpp server/safe_operations_test.cpp server/tickets_test.cpp
  server/undo_test.cpp
  LIBRARIES program_support shardkeep::server)
add_dependencies(server_tests bank shardkeep_program shardkeep_savedump)

shardkeep_add_tests(repair host/repair/erase_test.cpp host/repair/studio.h host/repair/update_test.cpp
  LIBRARIES program_support shardkeep::host)
add_dependencies(repair_tests shardkeep_program shardkeep_savedump)

shardkeep_add_tests(lua lua/random_scripts_test.cpp lua/sandbox_test.cpp lua/scripts_test.cpp
  world/transactions/undo_fixtures.h
  LIBRARIES shardkeep::lua)
shardkeep_add_tests(scripted_server lua/served_test.cpp LIBRARIES program_support)
add_dependencies(scripted_server_tests shardkeep_program shardkeep_savedump)

foreach(build 1 2 3)
  add_executable(market_${build} server/deploy/faults.cpp server/deploy/game.cpp server/deploy/${build}/trader.h)
  shardkeep_configure(market_${build})
  leave_unoptimized(market_${build})
  target_include_directories(market_${build} PRIVATE server/deploy server/deploy/${build})
  target_link_libraries(market_${build} PRIVATE shardkeep::server)
  target_link_options(market_${build} PRIVATE LINKER:--wrap=sendmsg,--wrap=flock,--wrap=renameat,--wrap=fdatasync)
  shardkeep_generate(market_${build} NO_LOCK)
endforeach()
shardkeep_add_tests(deploy server/deploy/deploy_test.cpp server/deploy/faults_test.cpp
  LIBRARIES program_support PkgConfig::shardkeep_httplib)
add_dependencies(deploy_tests market_1 market_2 market_3 shardkeep_program shardkeep_savedump)

shardkeep_add_tests(explorer savedump/explorer/api_test.cpp savedump/explorer/browser.cpp savedump/explorer/page_test.cpp
  savedump/explorer/running_explorer.cpp savedump/explorer/ticket_test.cpp savedump/hindsight_test.cpp
  savedump/remedy_test.cpp savedump/story.h
  LIBRARIES program_support shardkeep::world PkgConfig::shardkeep_httplib)
add_dependencies(explorer_tests shardkeep_program shardkeep_savedump)

# A program of its own, since it replaces operator new.
shardkeep_add_tests(history_cost history/allocations.cpp history/cost_test.cpp savedump/long_history_test.cpp
  LIBRARIES program_support shardkeep_history)
add_dependencies(history_cost_tests bank shardkeep_program shardkeep_savedump)

shardkeep_add_tests(exchange
  cluster/exchange/backlog_test.cpp cluster/exchange/exactly_once_test.cpp cluster/exchange/horizon_test.cpp
  cluster/exchange/shards_test.cpp cluster/exchange/three_worlds.h
  LIBRARIES program_support shardkeep::host)
add_dependencies(exchange_tests shardkeep_program shardkeep_savedump game_1 game_2 game_3)

shardkeep_add_tests(golden golden/format_1_test.cpp golden/format_2_test.cpp
  LIBRARIES program_support shardkeep_sample)
add_dependencies(golden_tests shardkeep_program shardkeep_savedump)

if(SHARDKEEP_BUILD_REPLICA)
  find_package(CURL REQUIRED)
  foreach(build 1 2)
    add_executable(caravan_${build} cluster/replica/caravan/game.cpp cluster/replica/caravan/${build}/relic.h)
    shardkeep_configure(caravan_${build})
    leave_unoptimized(caravan_${build})
    target_include_directories(caravan_${build} PRIVATE cluster/replica/caravan/${build})
    target_link_libraries(caravan_${build} PRIVATE shardkeep::server)
    shardkeep_generate(caravan_${build} NO_LOCK)
  endforeach()
  shardkeep_add_tests(replica
    cluster/replica/arena_test.cpp cluster/replica/bucket_test.cpp cluster/replica/confirm_test.cpp cluster/replica/deploy_test.cpp cluster/replica/drill_test.cpp
    cluster/replica/erasure_test.cpp persist/store/erased_store.h
    cluster/replica/history_test.cpp cluster/replica/mixed_operations_test.cpp cluster/replica/mock_store.cpp cluster/replica/running_test.cpp cluster/replica/s3_server.cpp cluster/replica/stores_test.cpp
    cluster/replica/takeover_test.cpp cluster/replica/travel_test.cpp
    LIBRARIES program_support shardkeep::host CURL::libcurl PkgConfig::shardkeep_httplib)
  add_dependencies(replica_tests bank market_1 market_2 caravan_1 caravan_2 shardkeep_program shardkeep_savedump game_2 game_3)
endif()

# In a small world, its transfers soon empty a pile.
if(TARGET shardkeep_bench)
  add_test(NAME "the benchmark's transfers run to their end"
    COMMAND shardkeep_bench --only durability --items 2000 --mobiles 20 --snapshots 1)
endif()

set(fuzzer_names accounts codegen layout ledger parcel record runuo store)
set(fuzzer_includes "${CMAKE_CURRENT_SOURCE_DIR}")
if(SHARDKEEP_BUILD_FUZZERS)
  add_subdirectory(fuzz)
else()
  list(TRANSFORM fuzzer_names REPLACE "(.+)" "fuzz/\\1_fuzzer.cpp" OUTPUT_VARIABLE fuzzer_sources)
  shardkeep_list_unbuilt(fuzzers ${fuzzer_sources} LIBRARIES test_support shardkeep::server shardkeep_codegen_core)
  target_include_directories(fuzzers PRIVATE ${fuzzer_includes})
endif()
