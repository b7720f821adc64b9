# Finds the libraries that ours link. Used by the build and by the installed package.

# Defines the imported target shardkeep_dep::<name>, or stops and names the Debian package.
function(shardkeep_find_library name header debian_package)
  if(TARGET shardkeep_dep::${name})
    return()
  endif()
  find_path(SHARDKEEP_${name}_INCLUDE_DIR "${header}")
  find_library(SHARDKEEP_${name}_LIBRARY "${name}")
  mark_as_advanced(SHARDKEEP_${name}_INCLUDE_DIR SHARDKEEP_${name}_LIBRARY)
  if(NOT SHARDKEEP_${name}_INCLUDE_DIR OR NOT SHARDKEEP_${name}_LIBRARY)
    message(FATAL_ERROR "Shardkeep needs ${name}. On Debian: apt-get install ${debian_package}")
  endif()
  add_library(shardkeep_dep::${name} UNKNOWN IMPORTED GLOBAL)
  set_target_properties(shardkeep_dep::${name} PROPERTIES
    IMPORTED_LOCATION "${SHARDKEEP_${name}_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${SHARDKEEP_${name}_INCLUDE_DIR}")
endfunction()

# Sets `result` to whether the packages of the named groups are there, and says which `part` lacks.
function(shardkeep_check_packages result part)
  set(host fmt/core.h=libfmt-dev spdlog/spdlog.h=libspdlog-dev toml++/toml.h=libtomlplusplus-dev
    cctz/time_zone.h=libcctz-dev httplib.h=libcpp-httplib-dev)
  set(host_build boost/asio.hpp=libboost1.81-dev CLI/CLI.hpp=libcli11-dev nlohmann/json.hpp=nlohmann-json3-dev)
  set(server sodium.h=libsodium-dev pugixml.hpp=libpugixml-dev openssl/evp.h=libssl-dev)
  set(replica curl/curl.h=libcurl4-openssl-dev pugixml.hpp=libpugixml-dev openssl/evp.h=libssl-dev)
  set(missing "")
  foreach(group IN LISTS ARGN)
    foreach(entry IN LISTS ${group})
      string(REPLACE "=" ";" entry "${entry}")
      list(POP_FRONT entry header package)
      set(found found-NOTFOUND)
      find_path(found "${header}" NO_CACHE)
      if(NOT found)
        string(APPEND missing " ${package}")
      endif()
    endforeach()
  endforeach()
  set(${result} ON PARENT_SCOPE)
  if(missing)
    set(${result} OFF PARENT_SCOPE)
    message(STATUS "Shardkeep: ${part} is left out. For it, on Debian: apt-get install${missing}")
  endif()
endfunction()

function(shardkeep_find_core_libraries)
  shardkeep_find_library(lz4 lz4.h liblz4-dev)
  if(NOT WIN32)
    shardkeep_find_library(xxhash xxhash.h libxxhash-dev)
  elseif(NOT TARGET shardkeep_dep::xxhash)
    # As a header alone, which is one DLL less to ship.
    find_path(SHARDKEEP_xxhash_INCLUDE_DIR xxhash.h REQUIRED)
    add_library(shardkeep_dep::xxhash INTERFACE IMPORTED GLOBAL)
    target_include_directories(shardkeep_dep::xxhash INTERFACE "${SHARDKEEP_xxhash_INCLUDE_DIR}")
    target_compile_definitions(shardkeep_dep::xxhash INTERFACE XXH_INLINE_ALL)
  endif()
endfunction()

function(shardkeep_find_host_libraries)
  find_package(fmt REQUIRED GLOBAL)
  find_package(spdlog REQUIRED GLOBAL)
  find_package(tomlplusplus REQUIRED GLOBAL)
  shardkeep_find_library(cctz cctz/time_zone.h libcctz-dev)
  # Through pkg-config, since its header must see the feature macros that it was built with.
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(shardkeep_httplib REQUIRED IMPORTED_TARGET GLOBAL cpp-httplib)
  if(shardkeep_httplib_CFLAGS MATCHES "OPENSSL_SUPPORT") # Its newer headers call libcrypto inline.
    set_property(TARGET PkgConfig::shardkeep_httplib APPEND PROPERTY INTERFACE_LINK_LIBRARIES crypto)
  endif()
endfunction()

function(shardkeep_find_server_libraries)
  shardkeep_find_library(sodium sodium.h libsodium-dev)
  shardkeep_find_library(pugixml pugixml.hpp libpugixml-dev)
  shardkeep_find_library(crypto openssl/evp.h libssl-dev)
endfunction()

function(shardkeep_find_replica_libraries)
  find_package(CURL 7.87 GLOBAL)
  if(NOT CURL_FOUND)
    message(FATAL_ERROR "Shardkeep's replica needs libcurl 7.87. On Debian: apt-get install libcurl4-openssl-dev\n"
      "To build without it: -DSHARDKEEP_BUILD_REPLICA=OFF")
  endif()
  shardkeep_find_library(pugixml pugixml.hpp libpugixml-dev)
  shardkeep_find_library(crypto openssl/evp.h libssl-dev)
endfunction()

# Defines SQLite3::SQLite3 for the calling folder. CMake has that name from 4.3, and warns of the older one.
function(shardkeep_find_sqlite)
  find_package(SQLite3 REQUIRED)
  if(NOT TARGET SQLite3::SQLite3)
    add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
  endif()
endfunction()
