cmake_minimum_required(VERSION 3.25)
project(arena CXX)

# An installed Shardkeep, or with -DSHARDKEEP_GIT_URL=..., one that is fetched and built here.
if(SHARDKEEP_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(shardkeep GIT_REPOSITORY "${SHARDKEEP_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(shardkeep)
else()
  find_package(shardkeep REQUIRED COMPONENTS host)
endif()

find_package(Boost 1.81 REQUIRED CONFIG)

add_executable(arena arena.cpp arena.h connection.h main.cpp)
target_link_libraries(arena PRIVATE shardkeep::host Boost::headers)
shardkeep_generate(arena STRICT)
