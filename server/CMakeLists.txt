find_package(Boost 1.81 REQUIRED)
find_package(nlohmann_json REQUIRED)
shardkeep_find_server_libraries()

shardkeep_add_library(server
  src/admin/admin_protocol.cpp
  src/admin/admin_session.cpp
  src/admin/object_commands.cpp
  src/admin/restore_command.cpp
  src/admin/timer_commands.cpp
  src/cli/bots.cpp
  src/cli/main.cpp
  src/cli/offline_commands.cpp
  src/cli/pull_command.cpp
  src/config/config.cpp
  src/config/config_values.cpp
  src/config/cron.cpp
  src/host/account.cpp
  src/host/account.h
  src/host/action_runner.cpp
  src/host/command.cpp
  src/host/confirmer.cpp
  src/host/health.cpp
  src/host/metrics_server.cpp
  src/host/player_output.cpp
  src/host/player_session.cpp
  src/host/replication.cpp
  src/host/scheduled_backups.cpp
  src/host/server.cpp
  src/host/snapshot_schedule.cpp
  src/host/status_text.cpp
  src/host/world_setup.cpp
  src/log.cpp
  src/net/address.cpp
  src/net/event_loop.cpp
  src/net/service_manager.cpp)
shardkeep_use_persist_internals(shardkeep_server)
shardkeep_optimize_less(shardkeep_server 1)
shardkeep_compile_apart(shardkeep_server net "cli|config")
target_link_libraries(shardkeep_server
  PUBLIC shardkeep::world
  PRIVATE "$<BUILD_INTERFACE:Boost::headers;nlohmann_json::nlohmann_json>"
          shardkeep_command_line shardkeep_replica shardkeep_world_admin fmt::fmt spdlog::spdlog tomlplusplus::tomlplusplus
          shardkeep_dep::cctz shardkeep_dep::sodium PkgConfig::shardkeep_httplib)
shardkeep_generate(shardkeep_server STRICT)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(content)
endif()
