cmake_minimum_required(VERSION 3.25)
project(orchard CXX)

# An installed Shardkeep, or with -DSHARDKEEP_GIT_URL=..., one that is fetched and built here.
if(SHARDKEEP_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(shardkeep GIT_REPOSITORY "${SHARDKEEP_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(shardkeep)
else()
  find_package(shardkeep REQUIRED COMPONENTS server)
endif()

add_executable(orchard main.cpp orchard.h)
target_link_libraries(orchard PRIVATE shardkeep::server)
shardkeep_generate(orchard STRICT)
