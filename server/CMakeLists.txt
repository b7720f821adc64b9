shardkeep_find_server_libraries()

shardkeep_add_library(server
  ../runuo/src/runuo/importer.cpp
  ../runuo/src/runuo/layout_file.cpp
  src/cli/bots.cpp
  src/cli/main.cpp
  src/cli/offline_commands.cpp
  src/cli/pull_command.cpp
  src/players/account.cpp
  src/players/account.h
  src/players/account_admin.cpp
  src/players/account_changes.cpp
  src/players/accounts_file.cpp
  src/players/command.cpp
  src/players/password.cpp
  src/players/player_admin.cpp
  src/players/player_login.cpp
  src/players/player_output.cpp
  src/players/player_session.cpp
  src/players/running_command.cpp
  src/players/runuo_accounts.cpp
  src/players/scripting.cpp
  src/players/server.cpp
  src/players/server_handover.cpp
  src/players/shard.cpp
  src/players/world_setup.cpp)
target_link_libraries(shardkeep_server
  PUBLIC shardkeep::host
  PRIVATE shardkeep_command shardkeep_runuo_saves shardkeep_dep::sodium
          shardkeep_dep::crypto shardkeep_dep::pugixml tomlplusplus::tomlplusplus)
if(SHARDKEEP_BUILD_LUA)
  target_link_libraries(shardkeep_server PUBLIC shardkeep::lua)
  target_compile_definitions(shardkeep_server PRIVATE SHARDKEEP_HAS_LUA)
endif()
shardkeep_generate(shardkeep_server STRICT)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(content)
endif()
