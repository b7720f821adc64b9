# `cmake --install` gives a relocatable package for find_package(shardkeep).
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/shardkeep")

install(TARGETS shardkeep_codegen shardkeep_persist shardkeep_reader shardkeep_schema_check shardkeep_runuo shardkeep_world
  EXPORT shardkeep-core INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY persist/include/ world/imported/include/ world/include/ TYPE INCLUDE)
install(EXPORT shardkeep-core NAMESPACE shardkeep:: DESTINATION "${package_dir}")

if(SHARDKEEP_BUILD_HOST)
  install(TARGETS shardkeep_host shardkeep_command shardkeep_cluster shardkeep_history
    EXPORT shardkeep-host INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(DIRECTORY cluster/include/ host/include/ TYPE INCLUDE)
  install(EXPORT shardkeep-host NAMESPACE shardkeep:: DESTINATION "${package_dir}")
endif()
if(SHARDKEEP_BUILD_LUA)
  install(TARGETS shardkeep_lua EXPORT shardkeep-lua INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(DIRECTORY lua/include/ TYPE INCLUDE)
  install(FILES lua/annotations/shardkeep.lua DESTINATION "${CMAKE_INSTALL_DATADIR}/shardkeep/lua")
  install(EXPORT shardkeep-lua NAMESPACE shardkeep:: DESTINATION "${package_dir}")
endif()
if(SHARDKEEP_BUILD_SERVER)
  install(TARGETS shardkeep_server shardkeep_runuo_saves
    EXPORT shardkeep-server INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(DIRECTORY server/include/ TYPE INCLUDE)
  install(EXPORT shardkeep-server NAMESPACE shardkeep:: DESTINATION "${package_dir}")
endif()
foreach(program shardkeep_program shardkeep_savedump)
  if(TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()

if(TARGET shardkeep_program)
  install(FILES server/shardkeep.service server/shardkeep-follower.service DESTINATION lib/systemd/system)
  install(FILES server/shardkeep.sysusers DESTINATION lib/sysusers.d RENAME shardkeep.conf)
endif()

# Operators copy this config to /etc, from where its path to the sample's scripts would lead nowhere.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS shardkeep.toml)
file(READ shardkeep.toml sample_config)
string(REPLACE "[scripts]\ndirectory" "# [scripts]\n# directory" sample_config "${sample_config}")
file(CONFIGURE OUTPUT to_install/shardkeep.toml CONTENT "@sample_config@" @ONLY)

install(FILES README.md CHANGELOG.md LICENSE "${PROJECT_BINARY_DIR}/to_install/shardkeep.toml" server/shardkeep.service TYPE DOC)
install(DIRECTORY docs examples TYPE DOC PATTERN build EXCLUDE)

write_basic_package_version_file(shardkeep-config-version.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/shardkeep-config.cmake.in shardkeep-config.cmake @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/shardkeep-config.cmake"
  cmake/ShardkeepCheck.cmake cmake/ShardkeepDependencies.cmake cmake/ShardkeepGenerate.cmake cmake/ShardkeepLinker.cmake
  "${PROJECT_BINARY_DIR}/shardkeep-config-version.cmake" DESTINATION "${package_dir}")
