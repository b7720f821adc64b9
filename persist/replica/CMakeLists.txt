# Replication to S3, and the stores that an exchange can be in. It has no public headers: the host is its interface.
shardkeep_add_library(replica
  src/replica/exchange_directory.cpp src/replica/lineage.cpp src/replica/location.cpp
  src/replica/remote_manifest.cpp src/replica/standby.cpp)
shardkeep_use_persist_internals(shardkeep_replica)
shardkeep_optimize_less(shardkeep_replica)
target_include_directories(shardkeep_replica INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/src>")
target_link_libraries(shardkeep_replica PUBLIC shardkeep::persist)

if(NOT SHARDKEEP_BUILD_REPLICA)
  target_sources(shardkeep_replica PRIVATE src/replica/not_built.cpp)
  return()
endif()

if(PROJECT_IS_TOP_LEVEL)
  shardkeep_list_unbuilt(replica_stand_in src/replica/not_built.cpp LIBRARIES shardkeep_replica)
endif()
find_package(Boost 1.81 REQUIRED)
shardkeep_find_replica_libraries()
target_sources(shardkeep_replica PRIVATE
  src/replica/bucket.cpp
  src/replica/credentials.cpp
  src/replica/exchange_bucket.cpp
  src/replica/fetcher.cpp
  src/replica/mirror.cpp
  src/replica/pull.cpp
  src/replica/remote_history.cpp
  src/replica/replicator.cpp
  src/replica/s3_connection.cpp
  src/replica/signature.cpp
  src/replica/upload_plan.cpp
  src/replica/uploader.cpp)
target_link_libraries(shardkeep_replica PRIVATE CURL::libcurl shardkeep_dep::pugixml shardkeep_dep::crypto
  "$<BUILD_INTERFACE:Boost::headers>")
