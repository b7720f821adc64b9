find_package(CLI11 REQUIRED)

shardkeep_add_library(command_line src/command_line/command_line.cpp)
shardkeep_use_persist_internals(shardkeep_command_line)
shardkeep_optimize_less(shardkeep_command_line)
target_include_directories(shardkeep_command_line INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>")
target_link_libraries(shardkeep_command_line PRIVATE shardkeep::persist "$<BUILD_INTERFACE:CLI11::CLI11>")
