# The host is the interface of all this. Its public headers are the two that a game's hooks need.
shardkeep_add_library(cluster
  src/exchange/arrivals.cpp
  src/exchange/catch_up.cpp
  src/exchange/courier.cpp
  src/exchange/departure_check.cpp
  src/exchange/departures.cpp
  src/exchange/exchange_directory.cpp
  src/exchange/exchange_log.cpp
  src/exchange/horizon.cpp
  src/exchange/letter.cpp
  src/exchange/log_eraser.cpp
  src/exchange/log_needs.cpp
  src/exchange/moving.cpp
  src/exchange/open_transfers.cpp
  src/exchange/transfer_office.cpp
  src/replica/lineage.cpp
  src/replica/remote_manifest.cpp
  src/replica/standby.cpp
  src/s3/location.cpp)
target_link_libraries(shardkeep_cluster PUBLIC shardkeep_history)

if(NOT SHARDKEEP_BUILD_REPLICA)
  target_sources(shardkeep_cluster PRIVATE src/replica/not_built.cpp)
  return()
endif()

if(PROJECT_IS_TOP_LEVEL)
  shardkeep_list_unbuilt(replica_stand_in src/replica/not_built.cpp LIBRARIES shardkeep_cluster)
endif()
find_package(Boost 1.81 REQUIRED)
shardkeep_find_replica_libraries()
target_sources(shardkeep_cluster PRIVATE
  src/exchange/exchange_bucket.cpp
  src/replica/fetcher.cpp
  src/replica/mirror.cpp
  src/replica/pull.cpp
  src/replica/remote_history.cpp
  src/replica/replicator.cpp
  src/replica/upload_plan.cpp
  src/replica/uploader.cpp
  src/s3/bucket.cpp
  src/s3/credentials.cpp
  src/s3/s3_connection.cpp
  src/s3/signature.cpp)
target_link_libraries(shardkeep_cluster PRIVATE CURL::libcurl shardkeep_dep::pugixml shardkeep_dep::crypto
  "$<BUILD_INTERFACE:Boost::headers>")
