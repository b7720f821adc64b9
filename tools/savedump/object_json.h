#pragma once

#include "schema/value_json.h"
#include "store/block_format.h"

namespace shardkeep::savedump {

// Writes objects as `export --format jsonl` and `show --json` print them.
class ObjectJson {
 public:
  ObjectJson(const detail::Layouts& layouts, detail::JsonOptions options);

  // The value is good until the next call.
  const detail::Value& Decode(const detail::Record& record);

  // These are of the record last decoded.
  void AppendObject(std::string& json) const;
  void AppendFields(std::string& json) const;

 private:
  const detail::Layouts& layouts_;
  detail::JsonOptions options_;
  std::vector<std::vector<std::string>> keys_;
  std::vector<detail::Value> values_;
  ObjectId id_;
  std::uint32_t layout_ = 0;
};

}  // namespace shardkeep::savedump
