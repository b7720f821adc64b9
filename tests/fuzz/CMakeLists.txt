# Built by the fuzz preset, in which every checksum is 0. scripts/fuzz runs them.
add_custom_target(fuzzers)
foreach(name codegen record runuo store)
  shardkeep_add_program(fuzz_${name} fuzz-${name} ${name}_fuzzer.cpp)
  shardkeep_use_persist_internals(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE shardkeep::world shardkeep_codegen_core)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
foreach(name runuo store)
  target_sources(fuzz_${name} PRIVATE ../support/simulated_disk.cpp)
  target_include_directories(fuzz_${name} PRIVATE ..)
endforeach()
target_compile_definitions(fuzz_runuo PRIVATE DOCTEST_CONFIG_DISABLE)  # It shares the tests' fixture writer.
