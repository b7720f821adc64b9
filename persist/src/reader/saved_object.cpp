#include <algorithm>

#include "base/concat.h"
#include "reader/open_snapshot.h"
#include "record/value_text.h"

namespace shardkeep {
namespace detail {

SavedObject ObjectDecoder::Decode(const std::shared_ptr<const ObjectSource>& source,
                                  const Record& record) {
  try {
    const Codec codec(source->records.Schema());
    latest_.resize(codec.Schema().size());
    std::shared_ptr<DecodedObject>& object = latest_[codec.LayoutNumberOf(record.bytes)];
    if (object.use_count() != 1) object = std::make_shared<DecodedObject>();
    if (object->source != source) object->source = source;
    object->id = record.id;
    object->bytes.assign(record.bytes.begin(), record.bytes.end());
    codec.Decode(object->bytes, object->fields);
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
  detail::AppendJsonFields(json, object_->fields, object_->source->options);
  return json + "}}";
}

}  // namespace shardkeep
