# Settings shared by this project's own targets. None of them reaches a project that uses ours.

function(shardkeep_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_definitions(${target} PRIVATE SHARDKEEP_VERSION="${PROJECT_VERSION}")
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(TARGET shardkeep_precompiled AND NOT target STREQUAL "shardkeep_precompiled")
    target_precompile_headers(${target} REUSE_FROM shardkeep_precompiled)
  endif()
  if(SHARDKEEP_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Werror)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
      # g++ 12 reports an impossible overlap in "literal" + std::string (GCC bug 105329).
      target_compile_options(${target} PRIVATE -Wno-restrict)
    endif()
  endif()
endfunction()

# For the sanitizer builds, where parsing these headers is much of the time. The release build goes
# without, so that it notices a missing #include.
if(SHARDKEEP_PRECOMPILE_HEADERS)
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  add_library(shardkeep_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
  shardkeep_configure(shardkeep_precompiled)
  target_precompile_headers(shardkeep_precompiled PRIVATE <algorithm> <atomic> <bitset> <chrono> <deque>
    <filesystem> <functional> <iostream> <map> <memory> <mutex> <optional> <random> <set> <span> <string>
    <thread> <unordered_map> <unordered_set> <variant> <vector>)
endif()

# A static library, known to other projects as shardkeep::<name>.
function(shardkeep_add_library name)
  add_library(shardkeep_${name} STATIC ${ARGN})
  add_library(shardkeep::${name} ALIAS shardkeep_${name})
  set_target_properties(shardkeep_${name} PROPERTIES EXPORT_NAME ${name})
  shardkeep_configure(shardkeep_${name})
  target_include_directories(shardkeep_${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}/src")
  if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/include")
    target_include_directories(shardkeep_${name} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  endif()
endfunction()

function(shardkeep_add_program target file_name)
  add_executable(${target} ${ARGN})
  shardkeep_configure(${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endfunction()

# Lets one of our own targets include the headers under persist/src, which are no public promise.
function(shardkeep_use_persist_internals target)
  target_include_directories(${target} PRIVATE
    "${PROJECT_SOURCE_DIR}/persist/src" "${PROJECT_SOURCE_DIR}/persist/runuo/src" "${PROJECT_SOURCE_DIR}/world/src")
endfunction()
