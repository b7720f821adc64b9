# `cpack` in the build folder makes one .deb, with the programs, the libraries and the manual.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Shardkeep project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_SOURCE_DIR}/cmake/debian/postinst")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# The libraries are static, so a game links what they need.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "liblz4-dev, libxxhash-dev, tzdata")
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS g++ cmake libfmt-dev libspdlog-dev
  libtomlplusplus-dev libcctz-dev libsodium-dev libcurl4-openssl-dev libpugixml-dev libssl-dev liblua5.4-dev)
include(CPack)
