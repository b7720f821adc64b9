#include <algorithm>

#include "base/concat.h"
#include "reader/object_decoder.h"
#include "schema/value_text.h"

namespace shardkeep {
namespace detail {

ObjectDecoder::ObjectDecoder(const Layouts& layouts, JsonOptions options)
    : latest_(layouts.size()) {
  auto schema = std::make_shared<DecodingSchema>();
  schema->layouts = layouts;
  for (const LayoutPtr& layout : layouts) schema->keys.push_back(FieldKeys(*layout));
  schema->options = std::move(options);
  schema_ = std::move(schema);
}

SavedObject ObjectDecoder::Decode(const Record& record) {
  try {
    const std::uint32_t layout = LayoutNumberOf(schema_->layouts, record.bytes);
    std::shared_ptr<DecodedObject>& object = latest_[layout];
    if (object.use_count() != 1) {
      object = std::make_shared<DecodedObject>();
      object->schema = schema_;
      object->layout = layout;
    }
    object->id = record.id;
    object->bytes.assign(record.bytes.begin(), record.bytes.end());
    DecodeRecord(schema_->layouts, object->bytes, object->fields);
    return SavedObject(object);
  } catch (const DamageError& error) {
    throw DamageError(Concat("the record of ", record.id.serial, " holds ", error.what()));
  }
}

}  // namespace detail

ObjectId SavedObject::Id() const { return object_->id; }
std::string_view SavedObject::TypeName() const { return object_->fields.layout->Name(); }

bool SavedObject::IsA(std::string_view type_name) const {
  return object_->fields.layout->HasLayer(type_name);
}

SavedValue SavedObject::Fields() const { return {object_, {object_, &object_->fields}, ""}; }

std::string SavedObject::ToJson() const {
  const EntityKind kind = KindOf(Id().serial);
  std::string json =
      detail::Concat(R"({"serial":)", ToNumber(Id().serial), R"(,"generation":)", Id().generation,
                     R"(,"kind":")", ToString(kind), R"(","type":)");
  detail::AppendJsonString(json, TypeName());
  if (kind == EntityKind::kSection) {
    json += R"(,"path":)";
    detail::AppendJsonString(
        json, detail::TextOf(detail::FieldNamed(object_->fields, "path")).value_or(""));
  }
  json += R"(,"fields":{)";
  const detail::DecodingSchema& schema = *object_->schema;
  detail::AppendJsonFields(json, object_->fields, schema.keys[object_->layout], schema.options);
  return json + "}}";
}

}  // namespace shardkeep
