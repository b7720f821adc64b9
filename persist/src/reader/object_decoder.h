#pragma once

#include <shardkeep/persist/saved_object.h>

#include "schema/value_json.h"
#include "store/block_format.h"

namespace shardkeep::detail {

// What the objects of one snapshot share.
struct DecodingSchema {
  Layouts layouts;
  std::vector<std::vector<std::string>> keys;  // By layout.
  JsonOptions options;
};

struct DecodedObject {
  std::shared_ptr<const DecodingSchema> schema;
  ObjectId id;
  std::uint32_t layout = 0;
  std::vector<std::byte> bytes;
  Value fields;  // Points into `bytes` and `schema`.
};

// Makes SavedObjects of records. It reuses the memory of those that nobody has kept.
class ObjectDecoder {
 public:
  ObjectDecoder(const Layouts& layouts, JsonOptions options);

  SavedObject Decode(const Record& record);

 private:
  std::shared_ptr<const DecodingSchema> schema_;
  std::vector<std::shared_ptr<DecodedObject>> latest_;  // By layout.
};

}  // namespace shardkeep::detail
