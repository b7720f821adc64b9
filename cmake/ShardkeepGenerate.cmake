# shardkeep_generate(<target> [STRICT] [LOCK <file> | NO_LOCK | NO_CHECK])
#
# Derives Deserialize, the schema and the registration of every persistent class in the target's
# sources and headers. Each C++ source is compiled through a generated wrapper that includes it, and
# the code for headers is compiled in batches.
#
# After an executable is linked, its schema, with that of every library in it, is checked against
# the lock file: schema.lock beside the calling CMakeLists.txt, unless LOCK names another. The build
# adds new types and versions to that file, or with -DSHARDKEEP_LOCKED=ON fails instead. The same
# check round-trips every type. NO_LOCK keeps that part, and NO_CHECK never runs the program.
#
# STRICT makes it an error if one of this target's classes could not be round-tripped, as when its
# constructor needs something that main sets up.

include("${CMAKE_CURRENT_LIST_DIR}/ShardkeepLinker.cmake")

option(SHARDKEEP_LOCKED "Fail the build rather than add to a schema.lock" OFF)

set(SHARDKEEP_HOST_CODEGEN "" CACHE FILEPATH "When cross-compiling: a shardkeep-codegen that runs on this machine")

function(shardkeep_generate target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_CHECK;NO_LOCK;STRICT" "LOCK" "")
  if(NOT TARGET "${target}" OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: shardkeep_generate(<target> [STRICT] [LOCK <file> | NO_LOCK | NO_CHECK])")
  endif()
  get_target_property(home "${target}" SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "call shardkeep_generate(${target}) in ${home}, which defines that target")
  endif()

  get_target_property(type "${target}" TYPE)
  if(type STREQUAL "EXECUTABLE" AND NOT arg_NO_CHECK)
    if(NOT arg_NO_LOCK)
      _shardkeep_check_with_lock("${target}" "${arg_LOCK}")
    elseif(NOT CMAKE_CROSSCOMPILING)
      _shardkeep_check_after_linking("${target}" "${CMAKE_COMMAND}" "-DPROGRAM=$<TARGET_FILE:${target}>"
        -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ShardkeepCheck.cmake")
    endif()
  endif()

  # Deferred, so that sources added later in this directory are not missed.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _shardkeep_generate_sources [[${target}]] ${arg_STRICT})")
endfunction()

# Sets `result` to the generator, as a custom command takes it.
function(_shardkeep_find_codegen result)
  # CMake emulates only what this build has made. Under Wine, the generator would write Windows' paths.
  get_target_property(is_installed shardkeep::codegen IMPORTED)
  set(can_run ON)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL CMAKE_HOST_SYSTEM_NAME)
    set(can_run OFF)
  elseif(CMAKE_SYSTEM_PROCESSOR AND NOT CMAKE_SYSTEM_PROCESSOR STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
    if(is_installed OR NOT CMAKE_CROSSCOMPILING_EMULATOR)
      set(can_run OFF)
    endif()
  endif()

  if(SHARDKEEP_HOST_CODEGEN)
    set(${result} "${SHARDKEEP_HOST_CODEGEN}" PARENT_SCOPE)
  elseif(can_run)
    set(${result} shardkeep::codegen PARENT_SCOPE)
  else()
    message(FATAL_ERROR "To cross-compile, Shardkeep needs a generator that runs on this machine. "
      "Build the target shardkeep_codegen natively, and pass -DSHARDKEEP_HOST_CODEGEN=/path/to/shardkeep-codegen")
  endif()
endfunction()

function(_shardkeep_check_with_lock target lock)
  if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
    message(FATAL_ERROR "${target} is checked against its schema.lock by running it. Set "
      "CMAKE_CROSSCOMPILING_EMULATOR to wine or qemu; or leave the check to a native build, and "
      "call shardkeep_generate(${target} NO_CHECK) in this one.")
  endif()
  if(NOT lock)
    set(lock schema.lock)
  endif()
  cmake_path(ABSOLUTE_PATH lock NORMALIZE)
  set(mode update)
  if(SHARDKEEP_LOCKED)
    set(mode locked)
  endif()
  if(EXISTS "${lock}")
    set_property(TARGET "${target}" APPEND PROPERTY LINK_DEPENDS "${lock}")
  endif()
  _shardkeep_check_after_linking("${target}" "${target}" --shardkeep-check-schema ${mode} "${lock}")
endfunction()

# The other arguments are the command.
function(_shardkeep_check_after_linking target)
  # As a property, which suits both signatures of target_link_libraries.
  set_property(TARGET "${target}" APPEND PROPERTY LINK_LIBRARIES shardkeep::schema_check)
  add_custom_command(TARGET "${target}" POST_BUILD
    COMMAND ${ARGN}
    COMMAND "${CMAKE_COMMAND}" -E touch_nocreate "$<TARGET_FILE:${target}>"
    VERBATIM)
endfunction()

# Lists the target's real sources in compile_commands.json, with its flags, for editors and linters.
# It takes a second target to do that, which is never built.
function(_shardkeep_list_for_editors target)
  get_target_property(is_exported "${target}" EXPORT_COMPILE_COMMANDS)
  get_property(sources TARGET "${target}" PROPERTY SOURCES)
  string(GENEX_STRIP "${sources}" sources)
  list(FILTER sources INCLUDE REGEX "\\.(cc|cpp|cxx)$")
  set(twin "${target}.for_editors")
  if(NOT is_exported OR NOT sources OR TARGET "${twin}")
    return()
  endif()
  add_library("${twin}" OBJECT EXCLUDE_FROM_ALL ${sources})
  set_target_properties("${twin}" PROPERTIES EXPORT_COMPILE_COMMANDS ON UNITY_BUILD OFF)
  foreach(property COMPILE_FLAGS CXX_EXTENSIONS CXX_STANDARD LINK_LIBRARIES PRECOMPILE_HEADERS)
    get_property(value TARGET "${target}" PROPERTY ${property})
    if(DEFINED value)
      set_property(TARGET "${twin}" PROPERTY ${property} "${value}")
    endif()
  endforeach()
  foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES)
    set_property(TARGET "${twin}" PROPERTY ${property} "$<TARGET_PROPERTY:${target},${property}>")
  endforeach()
  # Without its wrapper, a source lacks the definitions that SHARDKEEP_PERSISTENT promises.
  target_compile_options("${twin}" PRIVATE -Wno-undefined-internal)
endfunction()

# Gives a generated file the flags of its source. Sets `result` to whether there were any.
function(_shardkeep_copy_flags source output result)
  set(${result} FALSE PARENT_SCOPE)
  foreach(property COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES
      SKIP_UNITY_BUILD_INCLUSION)
    get_source_file_property(value "${source}" ${property})
    if(value)
      set_source_files_properties("${output}" PROPERTIES ${property} "${value}")
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
  get_source_file_property(group "${source}" UNITY_GROUP)
  if(group)
    set_source_files_properties("${output}" PROPERTIES UNITY_GROUP "${group}")
  else()
    set_source_files_properties("${output}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  endif()
endfunction()

# A power of two, so that adding a header seldom moves the others. A batch has 16 to 32 on average.
function(_shardkeep_count_batches sources result)
  list(FILTER sources INCLUDE REGEX "\\.(h|hh|hpp|hxx)$")
  list(LENGTH sources per_batch)
  set(batches 1)
  while(per_batch GREATER 32)
    math(EXPR batches "${batches} * 2")
    math(EXPR per_batch "${per_batch} / 2")
  endwhile()
  set(${result} ${batches} PARENT_SCOPE)
endfunction()

function(_shardkeep_generate_sources target is_strict)
  _shardkeep_list_for_editors("${target}")
  get_property(sources TARGET "${target}" PROPERTY SOURCES)
  get_property(header_sets TARGET "${target}" PROPERTY HEADER_SETS)
  foreach(header_set IN LISTS header_sets)
    get_property(headers TARGET "${target}" PROPERTY "HEADER_SET_${header_set}")
    list(APPEND sources ${headers})
  endforeach()
  _shardkeep_count_batches("${sources}" batches)
  _shardkeep_find_codegen(codegen)

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.shardkeep")
  file(MAKE_DIRECTORY "${folder}")
  # The generator looks in included files for aliases and macros. A file spares the command line.
  file(GENERATE OUTPUT "${folder}/includes_$<CONFIG>_$<COMPILE_LANGUAGE>.txt"
    CONTENT "$<JOIN:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,\n>\n")
  set(options --include-list "${folder}/includes_$<CONFIG>_CXX.txt")
  if(is_strict)
    list(APPEND options --strict)
  endif()
  string(MAKE_C_IDENTIFIER "shardkeep_keep_${target}" prefix)
  foreach(variable compiled anchors header_paths header_outputs header_list)
    set(${variable} "")
  endforeach()
  foreach(source IN LISTS sources)
    if(source MATCHES "\\$<" OR NOT source MATCHES "\\.(h|hh|hpp|hxx|cc|cpp|cxx)$")
      list(APPEND compiled "${source}")
      continue()
    endif()
    get_filename_component(path "${source}" ABSOLUTE)
    get_source_file_property(is_generated "${source}" GENERATED)
    if(is_generated)
      get_source_file_property(path "${source}" LOCATION)
    endif()
    file(RELATIVE_PATH relative "${CMAKE_CURRENT_SOURCE_DIR}" "${path}")
    string(MD5 hash "${relative}")
    string(SUBSTRING "${hash}" 0 12 hash)
    if(seen_${hash})
      continue()
    endif()
    set(seen_${hash} TRUE)
    get_filename_component(name "${path}" NAME)
    string(MAKE_C_IDENTIFIER "${name}" name)
    set(output "${folder}/${name}_${hash}.cpp")
    _shardkeep_copy_flags("${source}" "${output}" has_own_flags)
    list(APPEND compiled "${output}")
    list(APPEND anchors ${prefix}_${hash})

    if(source MATCHES "\\.c[a-z]+$")
      add_custom_command(OUTPUT "${output}"
        COMMAND "${codegen}" "${path}" -o "${output}" --anchor ${prefix}_${hash} ${options}
        DEPENDS "${path}" "${codegen}"
        COMMENT "Deriving Deserialize from ${relative}"
        VERBATIM)
      continue()
    endif()
    # Each header has an output, in case it cannot share one. Most of them stay empty.
    math(EXPR batch "0x${hash} % ${batches}")
    if(has_own_flags)
      set(batch -1)
    endif()
    string(APPEND header_list "${path}\n${output}\n${prefix}_${hash}\n${batch}\n")
    list(APPEND header_paths "${path}")
    list(APPEND header_outputs "${output}")
    list(APPEND compiled "${source}")
    set(subject "${relative}")
  endforeach()

  list(LENGTH header_paths header_count)
  if(header_count GREATER 1)
    set(subject "the ${header_count} headers of ${target}")
  endif()
  if(header_count GREATER 0)
    file(CONFIGURE OUTPUT "${folder}/headers.txt" CONTENT "@header_list@" @ONLY)
    add_custom_command(OUTPUT "${folder}/headers.stamp" BYPRODUCTS ${header_outputs}
      COMMAND "${codegen}" --headers "${folder}/headers.txt" ${options}
      COMMAND "${CMAKE_COMMAND}" -E touch "${folder}/headers.stamp"
      DEPENDS ${header_paths} "${folder}/headers.txt" "${codegen}"
      COMMENT "Deriving Deserialize from ${subject}"
      VERBATIM)
    list(APPEND compiled "${folder}/headers.stamp")
  endif()
  set_property(TARGET "${target}" PROPERTY SOURCES "${compiled}")
  _shardkeep_keep_types("${target}" "${folder}" ${prefix} "${anchors}")
endfunction()

# A linker drops what nothing refers to, and the registration of its types with it.
function(_shardkeep_keep_types target folder prefix anchors)
  get_target_property(type "${target}" TYPE)
  if(type STREQUAL "SHARED_LIBRARY")
    _shardkeep_keep_shared_library("${target}")
  elseif(type STREQUAL "STATIC_LIBRARY")
    # Whatever links this library is told that it needs one function, which needs every member.
    set(declarations "")
    set(calls "")
    foreach(anchor IN LISTS anchors)
      string(APPEND declarations "extern \"C\" void ${anchor}();\n")
      string(APPEND calls "  ${anchor}();\n")
    endforeach()
    file(CONFIGURE OUTPUT "${folder}/keep.cpp" CONTENT
      "${declarations}extern \"C\" void ${prefix}();\nextern \"C\" void ${prefix}() {\n${calls}}\n")
    target_sources("${target}" PRIVATE "${folder}/keep.cpp")
    _shardkeep_require_function("${target}" ${prefix})
  endif()
endfunction()
