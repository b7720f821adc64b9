cmake_minimum_required(VERSION 3.25)
project(embedded CXX)

# An installed Shardkeep, or with -DSHARDKEEP_GIT_URL=..., one that is fetched and built here.
if(SHARDKEEP_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(shardkeep GIT_REPOSITORY "${SHARDKEEP_GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(shardkeep)
else()
  find_package(shardkeep REQUIRED COMPONENTS persist)
endif()

add_executable(embedded main.cpp)
target_link_libraries(embedded PRIVATE shardkeep::persist)
shardkeep_generate(embedded STRICT)
