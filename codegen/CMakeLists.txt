add_library(shardkeep_codegen_core STATIC
  src/body_context.cpp
  src/body_parser.cpp
  src/brackets.cpp
  src/class_checks.cpp
  src/class_members.cpp
  src/code_writer.cpp
  src/condition_parser.cpp
  src/emit_describe.cpp
  src/emit_deserialize.cpp
  src/flag_inputs.cpp
  src/generate.cpp
  src/lexer.cpp
  src/near_misses.cpp
  src/program.cpp
  src/scanner.cpp
  src/sharing.cpp
  src/surroundings.cpp
  src/tokens.cpp)
shardkeep_configure(shardkeep_codegen_core)
target_include_directories(shardkeep_codegen_core INTERFACE src)

shardkeep_add_program(shardkeep_codegen shardkeep-codegen src/main.cpp)
target_link_libraries(shardkeep_codegen PRIVATE shardkeep_codegen_core)
add_executable(shardkeep::codegen ALIAS shardkeep_codegen)
set_target_properties(shardkeep_codegen PROPERTIES EXPORT_NAME codegen)

# It runs once for each source file, and loading shared libraries would be most of that time.
include(CheckLinkerFlag)
check_linker_flag(CXX -static SHARDKEEP_CAN_LINK_STATICALLY)
if(SHARDKEEP_CAN_LINK_STATICALLY AND CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT SHARDKEEP_BUILD_FUZZERS)
  target_link_options(shardkeep_codegen PRIVATE -static)
endif()
