find_package(Boost 1.81 REQUIRED)
find_package(nlohmann_json REQUIRED)
shardkeep_find_host_libraries()

shardkeep_add_library(host
  src/admin/admin_commands.cpp
  src/admin/admin_listener.cpp
  src/admin/admin_protocol.cpp
  src/admin/game_commands.cpp
  src/admin/object_commands.cpp
  src/admin/parcel_commands.cpp
  src/admin/restore_command.cpp
  src/admin/revert_command.cpp
  src/admin/timer_commands.cpp
  src/cli/admin_grammar.cpp
  src/cli/checks.cpp
  src/cli/tools_main.cpp
  src/config/config.cpp
  src/config/config_values.cpp
  src/config/cron.cpp
  src/config/game_table.cpp
  src/exchange/catch_up.cpp
  src/exchange/courier.cpp
  src/exchange/departure_check.cpp
  src/exchange/exchange.cpp
  src/exchange/letter.cpp
  src/exchange/moving.cpp
  src/exchange/transfer_office.cpp
  src/host/action_runner.cpp
  src/host/confirmer.cpp
  src/host/game_metrics.cpp
  src/host/health.cpp
  src/host/host.cpp
  src/host/host_core.cpp
  src/host/host_start.cpp
  src/host/last_start.cpp
  src/host/metrics_server.cpp
  src/host/replication.cpp
  src/host/scheduled_backups.cpp
  src/host/snapshot_schedule.cpp
  src/host/start_guard.cpp
  src/host/status_text.cpp
  src/log.cpp
  src/net/address.cpp
  src/net/event_loop.cpp
  src/net/service_manager.cpp)
shardkeep_use_persist_internals(shardkeep_host)
shardkeep_optimize_less(shardkeep_host)
target_link_libraries(shardkeep_host
  PUBLIC shardkeep::world
  PRIVATE "$<BUILD_INTERFACE:Boost::headers;nlohmann_json::nlohmann_json>"
          shardkeep_command_line shardkeep_replica shardkeep_world_admin fmt::fmt spdlog::spdlog tomlplusplus::tomlplusplus
          shardkeep_dep::cctz PkgConfig::shardkeep_httplib)
