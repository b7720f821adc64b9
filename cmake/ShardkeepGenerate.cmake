# shardkeep_generate(<target> [LOCK <file> | NO_LOCK])
#
# Derives Deserialize, the schema and the registration of every persistent class in the target's
# sources and headers. Each C++ source is compiled through a generated wrapper that includes it.
#
# After an executable is linked, its schema, with that of every library in it, is checked against
# the lock file: schema.lock beside the calling CMakeLists.txt, unless LOCK names another. The build
# adds new types and versions to that file, or with -DSHARDKEEP_LOCKED=ON fails instead.

option(SHARDKEEP_LOCKED "Fail the build rather than add to a schema.lock" OFF)

function(shardkeep_generate target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_LOCK" "LOCK" "")
  if(NOT TARGET "${target}" OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: shardkeep_generate(<target> [LOCK <file> | NO_LOCK])")
  endif()
  get_target_property(home "${target}" SOURCE_DIR)
  if(NOT home STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    message(FATAL_ERROR "call shardkeep_generate(${target}) in ${home}, which defines that target")
  endif()

  get_target_property(type "${target}" TYPE)
  if(type STREQUAL "EXECUTABLE" AND NOT arg_NO_LOCK)
    if(NOT arg_LOCK)
      set(arg_LOCK schema.lock)
    endif()
    cmake_path(ABSOLUTE_PATH arg_LOCK NORMALIZE)
    set(mode update)
    if(SHARDKEEP_LOCKED)
      set(mode locked)
    endif()
    # As a property, which suits both signatures of target_link_libraries.
    set_property(TARGET "${target}" APPEND PROPERTY LINK_LIBRARIES shardkeep::schema_check)
    if(EXISTS "${arg_LOCK}")
      set_property(TARGET "${target}" APPEND PROPERTY LINK_DEPENDS "${arg_LOCK}")
    endif()
    add_custom_command(TARGET "${target}" POST_BUILD
      COMMAND "${target}" --shardkeep-check-schema ${mode} "${arg_LOCK}"
      COMMAND "${CMAKE_COMMAND}" -E touch_nocreate "$<TARGET_FILE:${target}>"
      VERBATIM)
  endif()

  # Deferred, so that sources added later in this directory are not missed.
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _shardkeep_generate_sources [[${target}]])")
endfunction()

function(_shardkeep_generate_sources target)
  get_property(sources TARGET "${target}" PROPERTY SOURCES)
  get_property(header_sets TARGET "${target}" PROPERTY HEADER_SETS)
  foreach(header_set IN LISTS header_sets)
    get_property(headers TARGET "${target}" PROPERTY "HEADER_SET_${header_set}")
    list(APPEND sources ${headers})
  endforeach()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.shardkeep")
  file(MAKE_DIRECTORY "${folder}")
  string(MAKE_C_IDENTIFIER "shardkeep_keep_${target}" prefix)
  set(compiled "")
  set(declarations "")
  set(calls "")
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
    add_custom_command(OUTPUT "${output}"
      COMMAND shardkeep::codegen "${path}" -o "${output}" --anchor ${prefix}_${hash}
      DEPENDS "${path}" shardkeep::codegen
      COMMENT "Deriving Deserialize from ${relative}"
      VERBATIM)
    foreach(property COMPILE_DEFINITIONS COMPILE_FLAGS COMPILE_OPTIONS INCLUDE_DIRECTORIES)
      get_source_file_property(value "${source}" ${property})
      if(value)
        set_source_files_properties("${output}" PROPERTIES ${property} "${value}")
      endif()
    endforeach()
    set_source_files_properties("${output}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    list(APPEND compiled "${output}")
    if(NOT source MATCHES "\\.c[a-z]+$")
      list(APPEND compiled "${source}")
    endif()
    string(APPEND declarations "extern \"C\" void ${prefix}_${hash}();\n")
    string(APPEND calls "  ${prefix}_${hash}();\n")
  endforeach()

  # A linker drops an archive's members that nothing refers to, and their registration with them.
  # So whatever links this library is told that it needs one function, which needs them all.
  get_target_property(type "${target}" TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    file(CONFIGURE OUTPUT "${folder}/keep.cpp" CONTENT
      "${declarations}extern \"C\" void ${prefix}();\nextern \"C\" void ${prefix}() {\n${calls}}\n")
    list(APPEND compiled "${folder}/keep.cpp")
    target_link_options("${target}" INTERFACE "LINKER:--undefined=${prefix}")
  endif()
  set_property(TARGET "${target}" PROPERTY SOURCES "${compiled}")
endfunction()
