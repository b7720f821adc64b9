#include "object_json.h"

#include "base/concat.h"
#include "schema/value_text.h"
#include "world/saved_names.h"

namespace shardkeep::savedump {

ObjectJson::ObjectJson(const detail::Layouts& layouts, detail::JsonOptions options)
    : layouts_(layouts), options_(std::move(options)), values_(layouts.size()) {
  for (const detail::LayoutPtr& layout : layouts) keys_.push_back(detail::FieldKeys(*layout));
}

const detail::Value& ObjectJson::Decode(const detail::Record& record) {
  id_ = record.id;
  layout_ = detail::LayoutNumberOf(layouts_, record.bytes);
  detail::DecodeRecord(layouts_, record.bytes, values_[layout_]);
  return values_[layout_];
}

void ObjectJson::AppendFields(std::string& json) const {
  json += '{';
  detail::AppendJsonFields(json, values_[layout_], keys_[layout_], options_);
  json += '}';
}

void ObjectJson::AppendObject(std::string& json) const {
  const EntityKind kind = KindOf(id_.serial);
  json += detail::Concat(R"({"serial":)", ToNumber(id_.serial), R"(,"generation":)", id_.generation,
                         R"(,"kind":")", ToString(kind), R"(","type":)");
  detail::AppendJsonString(json, layouts_[layout_]->Name());
  if (kind == EntityKind::kSection) {
    json += R"(,"path":)";
    detail::AppendJsonString(
        json, detail::TextOf(detail::FieldNamed(values_[layout_], detail::saved::kPath.name))
                  .value_or(""));
  }
  json += R"(,"fields":)";
  AppendFields(json);
  json += '}';
}

}  // namespace shardkeep::savedump
