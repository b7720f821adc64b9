shardkeep_find_sqlite()
find_package(Boost 1.81 REQUIRED)

# The page goes into the program as it is, so the build needs no tool for the web.
set(page_files
  address.js api.js changes_view.js chart.js dom.js economy_view.js explorer.css filters.js format.js index.html
  ledger_view.js look.css main.js map_canvas.js map_view.js object_history.js object_view.js panel.js
  search_view.js time_bar.js widgets.js)
list(TRANSFORM page_files PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/explorer/page/")
add_custom_command(OUTPUT page_files.inc
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${page_files}" -DOUTPUT=page_files.inc -P "${CMAKE_CURRENT_SOURCE_DIR}/explorer/EmbedFiles.cmake"
  DEPENDS ${page_files} explorer/EmbedFiles.cmake
  VERBATIM)

# Targets of their own, so that a change to the page or to a command compiles nothing else again.
add_library(savedump_page OBJECT explorer/page_files.cpp page_files.inc)
shardkeep_configure(savedump_page)
target_include_directories(savedump_page PRIVATE . "${CMAKE_CURRENT_BINARY_DIR}")

add_library(savedump_http OBJECT explorer/http_server.cpp)
shardkeep_configure(savedump_http)
shardkeep_optimize_less(savedump_http)
target_include_directories(savedump_http PRIVATE .)
target_link_libraries(savedump_http PRIVATE shardkeep::persist Boost::headers)
if(WIN32)
  target_link_libraries(savedump_http PRIVATE ws2_32 mswsock)
endif()

# With toml++ as headers alone, so that savedump links no C++ library but the standard one.
add_library(savedump_layout OBJECT "${PROJECT_SOURCE_DIR}/persist/runuo/src/layout_file.cpp")
shardkeep_configure(savedump_layout)
shardkeep_optimize_less(savedump_layout)
shardkeep_use_persist_internals(savedump_layout)
find_path(SHARDKEEP_toml_INCLUDE_DIR toml++/toml.h REQUIRED)
target_include_directories(savedump_layout SYSTEM PRIVATE "${SHARDKEEP_toml_INCLUDE_DIR}")
target_link_libraries(savedump_layout PRIVATE shardkeep::runuo)

shardkeep_add_program(shardkeep_savedump savedump
  density.cpp
  diff.cpp
  economy.cpp
  explorer/api.cpp
  explorer/gate.cpp
  explorer/serve.cpp
  export.cpp
  extract.cpp
  find.cpp
  follow.cpp
  grammar.cpp
  groups.cpp
  history.cpp
  html.cpp
  integrity.cpp
  lineage.cpp
  log.cpp
  main.cpp
  memory_snapshot.cpp
  one_object.cpp
  output.cpp
  overview.cpp
  report.cpp
  runuo_backups.cpp
  runuo_changes.cpp
  runuo_snapshot.cpp
  save.cpp
  save_cache.cpp
  saved_ledger.cpp
  scalar.cpp
  scan.cpp
  sightings.cpp
  spot_index.cpp
  terminal.cpp
  type_filter.cpp
  verify.cpp
  world_map.cpp)
target_include_directories(shardkeep_savedump PRIVATE .)
shardkeep_use_persist_internals(shardkeep_savedump)
target_link_libraries(shardkeep_savedump PRIVATE
  savedump_http savedump_layout savedump_page shardkeep::reader shardkeep::runuo shardkeep_command_line SQLite3::SQLite3)
# Its few persistent classes present a RunUO folder in memory, and are never saved.
shardkeep_generate(shardkeep_savedump NO_LOCK)
