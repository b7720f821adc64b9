find_package(Boost 1.81 REQUIRED)
find_package(nlohmann_json REQUIRED)
shardkeep_find_host_libraries()

shardkeep_add_library(host
  src/admin/admin_call.cpp
  src/admin/admin_listener.cpp
  src/admin/admin_protocol.cpp
  src/admin/change_report.cpp
  src/admin/deploy_command.cpp
  src/admin/erase_command.cpp
  src/admin/game_commands.cpp
  src/admin/host_commands.cpp
  src/admin/object_commands.cpp
  src/admin/parcel_commands.cpp
  src/admin/restore_command.cpp
  src/admin/revert_act_command.cpp
  src/admin/revert_command.cpp
  src/admin/script_command.cpp
  src/admin/timer_commands.cpp
  src/admin/update_command.cpp
  src/cli/admin_grammar.cpp
  src/cli/checks.cpp
  src/cli/tools_main.cpp
  src/config/config.cpp
  src/config/config_values.cpp
  src/config/cron.cpp
  src/config/game_table.cpp
  src/config/script_files.cpp
  src/deploy/dialogue.cpp
  src/deploy/new_build.cpp
  src/deploy/old_build.cpp
  src/host/action_runner.cpp
  src/host/confirmer.cpp
  src/host/erasing.cpp
  src/host/exchange.cpp
  src/host/game_metrics.cpp
  src/host/health.cpp
  src/host/host.cpp
  src/host/host_core.cpp
  src/host/host_handover.cpp
  src/host/host_start.cpp
  src/host/last_start.cpp
  src/host/metrics_server.cpp
  src/host/replication.cpp
  src/host/scheduled_backups.cpp
  src/host/snapshot_schedule.cpp
  src/host/start_guard.cpp
  src/host/status_page.cpp
  src/log.cpp
  src/net/address.cpp
  src/net/channel.cpp
  src/net/child_process.cpp
  src/net/event_loop.cpp
  src/net/own_process.cpp
  src/net/service_manager.cpp)
target_link_libraries(shardkeep_host
  PUBLIC shardkeep::world shardkeep_cluster
  PRIVATE "$<BUILD_INTERFACE:Boost::headers;nlohmann_json::nlohmann_json>"
          shardkeep_command fmt::fmt spdlog::spdlog tomlplusplus::tomlplusplus
          shardkeep_dep::cctz)
