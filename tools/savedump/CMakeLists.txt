shardkeep_find_sqlite()

# The page goes into the program as it is, so the build needs no tool for the web.
set(page_files
  address.js api.js changes.js changes_view.js chart.js dealings.js dom.js economy_view.js explorer.css filters.js
  format.js index.html ledger_view.js look.css main.js map_canvas.js map_marks.js map_view.js moment.js
  object_history.js object_view.js page.js panel.js search_view.js time_bar.js widgets.js)
list(TRANSFORM page_files PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/explorer/page/")
add_custom_command(OUTPUT page_files.inc
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${page_files}" -DOUTPUT=page_files.inc -P "${CMAKE_CURRENT_SOURCE_DIR}/explorer/EmbedFiles.cmake"
  DEPENDS ${page_files} explorer/EmbedFiles.cmake
  VERBATIM)

# A target of its own, so that a change to the page compiles nothing else again.
add_library(savedump_page OBJECT explorer/page_files.cpp page_files.inc)
shardkeep_configure(savedump_page)
target_include_directories(savedump_page PRIVATE . "${CMAKE_CURRENT_BINARY_DIR}")

# With toml++ as headers alone, so that savedump links no C++ library but the standard one.
add_library(savedump_layout OBJECT "${PROJECT_SOURCE_DIR}/runuo/src/runuo/layout_file.cpp")
shardkeep_configure(savedump_layout)
shardkeep_use_internals(savedump_layout)
find_path(SHARDKEEP_toml_INCLUDE_DIR toml++/toml.h REQUIRED)
target_include_directories(savedump_layout SYSTEM PRIVATE "${SHARDKEEP_toml_INCLUDE_DIR}")
target_link_libraries(savedump_layout PRIVATE shardkeep::runuo)

shardkeep_add_program(shardkeep_savedump savedump
  commands/dealings.cpp
  commands/diff.cpp
  commands/economy.cpp
  commands/export.cpp
  commands/extract.cpp
  commands/find.cpp
  commands/follow.cpp
  commands/history.cpp
  commands/log.cpp
  commands/one_object.cpp
  commands/overview.cpp
  commands/remedy.cpp
  commands/verify.cpp
  commands/world_map.cpp
  explorer/api.cpp
  explorer/gate.cpp
  explorer/serve.cpp
  grammar.cpp
  main.cpp
  report/html.cpp
  report/report.cpp
  saves/density.cpp
  saves/groups.cpp
  saves/hindsight.cpp
  saves/holdings.cpp
  saves/integrity.cpp
  saves/lineage.cpp
  saves/memory_snapshot.cpp
  saves/runuo_backups.cpp
  saves/runuo_changes.cpp
  saves/runuo_snapshot.cpp
  saves/save.cpp
  saves/save_cache.cpp
  saves/saved_ledger.cpp
  saves/scan.cpp
  saves/sightings.cpp
  saves/spot_index.cpp
  saves/story.cpp
  saves/timelines.cpp
  sql/export.cpp
  sql/ledger_tables.cpp
  sql/object_tables.cpp
  sql/sqlite.cpp
  sql/views.cpp
  terminal.cpp)
target_include_directories(shardkeep_savedump PRIVATE .)
shardkeep_use_internals(shardkeep_savedump)
target_link_libraries(shardkeep_savedump PRIVATE
  savedump_layout savedump_page shardkeep::reader shardkeep_runuo_saves shardkeep_command SQLite3::SQLite3)
# Its few persistent classes present a RunUO folder in memory, and are never saved.
shardkeep_generate(shardkeep_savedump NO_LOCK)
