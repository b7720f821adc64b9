# Commands, as a command line or an HTTP request gives them, and the documents that they answer with.
# savedump has them too, even where the host is not built.
find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)

shardkeep_add_library(command
  src/command/command.cpp src/command/command_line.cpp src/command/document.cpp src/command/http_server.cpp)
set_source_files_properties(src/command/http_server.cpp PROPERTIES UNITY_GROUP http)
target_link_libraries(shardkeep_command PRIVATE shardkeep::persist "$<BUILD_INTERFACE:Boost::headers;CLI11::CLI11>")
if(WIN32)
  target_link_libraries(shardkeep_command PRIVATE ws2_32 mswsock)
endif()
