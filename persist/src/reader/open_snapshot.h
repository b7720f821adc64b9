// What is behind a SaveReader and its objects.
#pragma once

#include <shardkeep/persist/save_reader.h>

#include "base/serial_table.h"
#include "record/value_json.h"
#include "store/snapshot.h"

namespace shardkeep::detail {

// What the objects of one snapshot share. They keep it alive.
struct ObjectSource {
  // The value in a ToBytes file has no world, and so nothing can be said of its links' targets.
  enum class Links : bool { kAreChecked, kAreTakenAsAlive };

  ObjectSource(Snapshot its_records, bool show_secrets, Links links = Links::kAreChecked);
  ObjectSource(const ObjectSource&) = delete;
  ObjectSource& operator=(const ObjectSource&) = delete;

  [[nodiscard]] bool IsAlive(ObjectId id) const;

  Snapshot records;
  JsonOptions options;
  std::unique_ptr<SerialTable<std::uint32_t>> generations;  // Null until they are listed.
};

struct DecodedObject {
  std::shared_ptr<const ObjectSource> source;
  ObjectId id;
  std::vector<std::byte> bytes;
  Value fields;  // Points into `bytes` and `source`.
};

// Makes SavedObjects of records. It reuses the memory of those that nobody has kept.
class ObjectDecoder {
 public:
  SavedObject Decode(const std::shared_ptr<const ObjectSource>& source, const Record& record);

  static const DecodedObject& Inside(const SavedObject& object) { return *object.object_; }

 private:
  std::vector<std::shared_ptr<DecodedObject>> latest_;  // By layout.
};

class OpenSnapshot {
 public:
  // For a snapshot that a tool has opened, or has made of something else.
  static SaveReader Read(SnapshotView view, bool show_secrets,
                         ObjectSource::Links links = ObjectSource::Links::kAreChecked);

  SavedObject Decode(const Record& record) { return decoder.Decode(source, record); }

  // Before a pass over all objects. After this, IsAlive takes four bytes an object and keeps no
  // records.
  void ListGenerations() const;

  SnapshotView view;
  std::shared_ptr<ObjectSource> source;
  ObjectDecoder decoder{};
};

}  // namespace shardkeep::detail
