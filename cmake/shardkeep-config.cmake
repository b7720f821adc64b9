# find_package(shardkeep) gives shardkeep::persist, shardkeep::world, shardkeep::server and
# shardkeep_generate(). With COMPONENTS that leave out server, only LZ4 and xxHash are needed.
include(CMakeFindDependencyMacro)
include("${CMAKE_CURRENT_LIST_DIR}/ShardkeepDependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ShardkeepGenerate.cmake")

find_dependency(Threads)
shardkeep_find_core_libraries()
include("${CMAKE_CURRENT_LIST_DIR}/shardkeep-core.cmake")

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/shardkeep-server.cmake"
    AND (NOT shardkeep_FIND_COMPONENTS OR "server" IN_LIST shardkeep_FIND_COMPONENTS))
  shardkeep_find_server_libraries()
  include("${CMAKE_CURRENT_LIST_DIR}/shardkeep-server.cmake")
endif()

foreach(shardkeep_component IN LISTS shardkeep_FIND_COMPONENTS)
  if(shardkeep_FIND_REQUIRED_${shardkeep_component} AND NOT TARGET shardkeep::${shardkeep_component})
    set(shardkeep_FOUND FALSE)
    set(shardkeep_NOT_FOUND_MESSAGE "this installation has no component ${shardkeep_component}")
  endif()
endforeach()
