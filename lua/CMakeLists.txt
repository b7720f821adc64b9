shardkeep_find_lua()

# The sandbox's own Lua is compiled in, in the order in which it runs.
set(sandbox_files "")
foreach(name patterns bytecode freezing environment)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/sandbox/${name}.lua)
  file(READ src/sandbox/${name}.lua source)
  string(APPEND sandbox_files "SandboxFile{\"${name}\", R\"lua(${source})lua\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/sandbox_files.inc CONTENT "@sandbox_files@" @ONLY)

shardkeep_add_library(lua
  src/lua/budget.cpp
  src/lua/declarations.cpp
  src/lua/engine.cpp
  src/lua/engine_loading.cpp
  src/lua/machine.cpp
  src/lua/metamethods.cpp
  src/lua/sandbox.cpp
  src/lua/scripts.cpp
  src/lua/values.cpp
  src/lua/views.cpp
  src/lua/world_functions.cpp)
target_include_directories(shardkeep_lua PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(shardkeep_lua PUBLIC shardkeep::host shardkeep_dep::lua)
