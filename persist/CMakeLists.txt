find_package(Threads REQUIRED GLOBAL)
shardkeep_find_core_libraries()

if(WIN32)
  set(system windows)
else()
  set(system posix)
endif()

# What runs for each object, record or transaction.
shardkeep_add_library(persist
  src/base/arena.cpp
  src/base/concat.cpp
  src/base/envelope.cpp
  src/base/id_text.cpp
  src/base/in_parallel.cpp
  src/base/invariant.cpp
  src/base/os/${system}_file_system.cpp
  src/base/os/${system}_system.cpp
  src/base/time_text.cpp
  src/base/wire.cpp
  src/base/words.cpp
  src/engine/audit.cpp
  src/engine/barrier_log.cpp
  src/engine/books.cpp
  src/engine/bytes.cpp
  src/engine/callbacks.cpp
  src/engine/costly_objects.cpp
  src/engine/database.cpp
  src/engine/entity_table.cpp
  src/engine/key_indexes.cpp
  src/engine/ledger_recorder.cpp
  src/engine/ledger_scribe.cpp
  src/engine/loader.cpp
  src/engine/operations.cpp
  src/engine/own_records.cpp
  src/engine/reviver.cpp
  src/engine/save_check.cpp
  src/engine/saved_copies.cpp
  src/engine/snapshot_thread.cpp
  src/engine/snapshotter.cpp
  src/engine/stand_ins.cpp
  src/engine/succession.cpp
  src/engine/sweep.cpp
  src/engine/transactions.cpp
  src/engine/type_index.cpp
  src/engine/undo_log.cpp
  src/ledger/chunk.cpp
  src/ledger/entry.cpp
  src/ledger/excerpt.cpp
  src/ledger/ledger_archive.cpp
  src/ledger/ledger_query.cpp
  src/ledger/ledger_view.cpp
  src/ledger/prop_change.cpp
  src/record/any_object.cpp
  src/record/codec.cpp
  src/record/codec_cells.cpp
  src/record/codec_parts.cpp
  src/record/codec_secrets.cpp
  src/record/condition.cpp
  src/record/field_path.cpp
  src/record/layout.cpp
  src/record/layout_cells.cpp
  src/record/layout_table.cpp
  src/record/patch.cpp
  src/record/prop.cpp
  src/record/prop_bytes.cpp
  src/record/read_newer.cpp
  src/record/read_object.cpp
  src/record/registry.cpp
  src/record/sketch.cpp
  src/record/value_file.cpp
  src/record/value_json.cpp
  src/record/value_text.cpp
  src/record/write_object.cpp
  src/store/base_writer.cpp
  src/store/block_format.cpp
  src/store/block_writer.cpp
  src/store/decode_check.cpp
  src/store/file_scan.cpp
  src/store/frame_writer.cpp
  src/store/group_changes.cpp
  src/store/overlay.cpp
  src/store/record_packer.cpp
  src/store/snapshot.cpp
  src/store/snapshot_view.cpp
  src/store/store_file.cpp)

# What runs once for each start, type, file or snapshot. It is compiled beside the rest, on another core.
set(second_unit
  src/base/os/control_groups.cpp
  src/base/progress.cpp
  src/engine/database_open.cpp
  src/engine/live_fields.cpp
  src/engine/load_changes.cpp
  src/engine/maintenance_thread.cpp
  src/engine/rescue.cpp
  src/engine/running_store.cpp
  src/ledger/held_ledger.cpp
  src/record/doubts.cpp
  src/record/layer_builder.cpp
  src/record/layer_text.cpp
  src/record/layout_bytes.cpp
  src/record/prop_as.cpp
  src/record/prop_values.cpp
  src/record/read_plan.cpp
  src/record/schema_lock.cpp
  src/record/self_test.cpp
  src/record/specialize.cpp
  src/store/anonymizer.cpp
  src/store/anonymous_copy.cpp
  src/store/catalog.cpp
  src/store/compaction_plan.cpp
  src/store/delta_writer.cpp
  src/store/eraser.cpp
  src/store/guarded_file.cpp
  src/store/history_window.cpp
  src/store/locked_directory.cpp
  src/store/maintenance.cpp
  src/store/manifest.cpp
  src/store/own_files.cpp
  src/store/parcel.cpp
  src/store/retention_plan.cpp
  src/store/route.cpp
  src/store/scrubber.cpp
  src/store/sector_copy.cpp
  src/store/store_reader.cpp
  src/store/store_writer.cpp
  src/store/stored_retention.cpp
  src/store/time_choice.cpp)
target_sources(shardkeep_persist PRIVATE ${second_unit})
set_source_files_properties(${second_unit} PROPERTIES UNITY_GROUP second)

target_link_libraries(shardkeep_persist PRIVATE shardkeep_dep::lz4 shardkeep_dep::xxhash Threads::Threads)
if(WIN32)
  target_link_libraries(shardkeep_persist PRIVATE synchronization)
endif()

# For tools and the host: the public SaveReader, filters, and salvage.
shardkeep_add_library(reader
  src/reader/object_filter.cpp
  src/reader/save_feed.cpp
  src/reader/save_reader.cpp
  src/reader/saved_object.cpp
  src/reader/saved_value.cpp
  src/reader/scalar.cpp
  src/reader/scan.cpp
  src/reader/type_filter.cpp
  src/store/salvage.cpp)
target_link_libraries(shardkeep_reader PUBLIC shardkeep::persist)

# shardkeep_generate() links this into an executable, for the check of its types and its schema.lock.
shardkeep_add_library(schema_check
  src/base/os/${system}_process_copy.cpp src/check/check_main.cpp src/check/run_apart.cpp src/check/type_check.cpp)
target_link_libraries(shardkeep_schema_check PUBLIC shardkeep::persist)
_shardkeep_run_before_main(shardkeep_schema_check)
