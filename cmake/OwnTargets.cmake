# Settings shared by this project's own targets. None of them reaches a project that uses ours.

if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  find_program(ccache_program ccache NO_CACHE)
  if(ccache_program)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${ccache_program}")
  endif()
endif()

# Before version 20, libc++ has std::jthread only on request.
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(_LIBCPP_VERSION cstddef SHARDKEEP_USES_LIBCXX)

function(shardkeep_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_definitions(${target} PRIVATE SHARDKEEP_VERSION="${PROJECT_VERSION}")
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _shardkeep_group_sources [[${target}]])")
  if(SHARDKEEP_USES_LIBCXX)
    target_compile_options(${target} PRIVATE -fexperimental-library)
  endif()
  if(SHARDKEEP_COMPILE_TOGETHER AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # g++ collects its garbage less often, which saves about 3% of the time for a quarter more memory.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:--param=ggc-min-expand=400>)
  endif()
  if(WIN32)
    # Windows 10, version 1709. A unit's templates can outgrow the usual kind of object file.
    target_compile_definitions(${target} PRIVATE _WIN32_WINNT=0x0A00 NTDDI_VERSION=0x0A000004 WIN32_LEAN_AND_MEAN)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
  endif()
  if(SHARDKEEP_WARNINGS_AS_ERRORS)
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Werror)
    if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
      # g++ 12 reports an impossible overlap in "literal" + std::string (GCC bug 105329).
      target_compile_options(${target} PRIVATE -Wno-restrict)
    elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT SHARDKEEP_USES_LIBCXX)
      # clang 19 blames us for a deprecated call inside libstdc++ 12's own std::stable_sort.
      target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
    endif()
  endif()
endfunction()

# Most of a small file's time goes on the headers and templates that its neighbours use too. So a
# target is compiled as one unit, and its sources cannot share a private name. Precompiled headers
# save nothing beyond this.
function(_shardkeep_group_sources target)
  _shardkeep_list_for_editors(${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ${SHARDKEEP_COMPILE_TOGETHER} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  # The macros of windows.h would rename our functions.
  list(FILTER sources EXCLUDE REGEX "^src/base/os/windows_")
  foreach(source IN LISTS sources)
    get_source_file_property(group "${source}" UNITY_GROUP)
    if(NOT group)
      set_source_files_properties("${source}" PROPERTIES UNITY_GROUP main)
    endif()
  endforeach()
endfunction()

# Sources that this build does not compile, but that editors and scripts/lint must find.
function(shardkeep_list_unbuilt name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${arg_UNPARSED_ARGUMENTS})
  shardkeep_configure(${name})
  shardkeep_use_internals(${name})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
endfunction()

# A static library, known to other projects as shardkeep::<name>.
function(shardkeep_add_library name)
  add_library(shardkeep_${name} STATIC ${ARGN})
  add_library(shardkeep::${name} ALIAS shardkeep_${name})
  set_target_properties(shardkeep_${name} PROPERTIES EXPORT_NAME ${name})
  shardkeep_configure(shardkeep_${name})
  shardkeep_use_internals(shardkeep_${name})
  # Position-independent, so that a game can link it into a shared library. Nothing replaces our
  # functions at run time, so the compiler may still inline them.
  set_target_properties(shardkeep_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(shardkeep_${name} PRIVATE -fno-semantic-interposition)
  if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/include")
    target_include_directories(shardkeep_${name} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  endif()
endfunction()

function(shardkeep_add_program target file_name)
  add_executable(${target} ${ARGN})
  shardkeep_configure(${target})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file_name} RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  if(WIN32)
    target_sources(${target} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/windows/utf8.rc")
  endif()
endfunction()

# Lets one of our own targets find the private headers, which are no public promise. scripts/check-includes
# says which of them it may include.
function(shardkeep_use_internals target)
  foreach(folder persist world history cluster runuo host host/command lua server)
    target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/${folder}/src")
  endforeach()
endfunction()

# The tests and the benchmark speak HTTP with this. It comes through pkg-config, since its header must see the
# feature macros that it was built with.
function(shardkeep_find_httplib)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(shardkeep_httplib REQUIRED IMPORTED_TARGET cpp-httplib)
  if(shardkeep_httplib_CFLAGS MATCHES "OPENSSL_SUPPORT") # Its newer headers call libcrypto inline.
    set_property(TARGET PkgConfig::shardkeep_httplib APPEND PROPERTY INTERFACE_LINK_LIBRARIES crypto)
  endif()
endfunction()
