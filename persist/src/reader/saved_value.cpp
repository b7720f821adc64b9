#include <algorithm>
#include <bit>

#include "base/concat.h"
#include "base/words.h"
#include "reader/open_snapshot.h"

namespace shardkeep {
namespace {

using detail::Concat;
using detail::TypeKind;
using detail::Value;

bool IsOfKind(const Value& value, std::initializer_list<TypeKind> kinds) {
  return value.type != nullptr && std::ranges::count(kinds, value.type->kind) > 0;
}

// kBool if it is no number.
TypeKind NumberKind(const Value& value) {
  const bool is_number =
      IsOfKind(value, {TypeKind::kSigned, TypeKind::kUnsigned, TypeKind::kFloat, TypeKind::kEnum,
                       TypeKind::kDuration, TypeKind::kWorldTime, TypeKind::kWallTime});
  return is_number ? detail::NumberShape(*value.type).kind : TypeKind::kBool;
}

}  // namespace

SavedValue::SavedValue(std::shared_ptr<const detail::DecodedObject> object,
                       std::shared_ptr<const Value> value, std::string name)
    : object_(std::move(object)), value_(std::move(value)), name_(std::move(name)) {
  if (IsHidden()) return;
  if (value_->type != nullptr && !value_->present)
    value_ = std::make_shared<const Value>(detail::ZeroOf(*value_->type));
  while (IsOfKind(*value_, {TypeKind::kOptional, TypeKind::kVariant}) && !value_->items.empty())
    value_ = {value_, value_->items.data()};
}

bool SavedValue::IsHidden() const {
  return value_->field != nullptr && value_->field->role == detail::FieldRole::kSecret &&
         !object_->source->options.show_secrets;
}

const Value& SavedValue::Visible() const {
  if (IsHidden()) Refuse("is a secret; to read it, set show_secrets");
  return *value_;
}

void SavedValue::Refuse(std::string_view cause) const {
  throw Error(
      detail::Printable(Concat(name_, name_.empty() ? "" : " of ", object_->fields.layout->Name(),
                               " ", object_->id.serial, " ", cause)));
}

SavedValue SavedValue::Part(const Value& part, std::string name) const {
  return {object_, {value_, &part}, std::move(name)};
}

bool SavedValue::IsNull() const {
  const Value& value = Visible();
  if (IsOfKind(value, {TypeKind::kRef})) return Link() == ObjectId();
  if (IsOfKind(value, {TypeKind::kOwned, TypeKind::kStruct})) return value.layout == nullptr;
  return IsOfKind(value, {TypeKind::kOptional});
}

bool SavedValue::Bool() const {
  if (!IsOfKind(Visible(), {TypeKind::kBool})) Refuse("is not a bool");
  return value_->bits != 0;
}

std::int64_t SavedValue::Integer() const {
  const TypeKind kind = NumberKind(Visible());
  if (kind != TypeKind::kSigned && kind != TypeKind::kUnsigned) Refuse("is not a whole number");
  const auto number = static_cast<std::int64_t>(value_->bits);
  if (kind == TypeKind::kUnsigned && number < 0) Refuse("is too large for Integer(); use ToJson()");
  return number;
}

double SavedValue::Number() const {
  const TypeKind kind = NumberKind(Visible());
  if (kind == TypeKind::kFloat) return std::bit_cast<double>(value_->bits);
  if (kind == TypeKind::kUnsigned) return static_cast<double>(value_->bits);
  if (kind != TypeKind::kSigned) Refuse("is not a number");
  return static_cast<double>(Integer());
}

std::string SavedValue::Text() const {
  const Value& value = Visible();
  if (IsOfKind(value, {TypeKind::kString, TypeKind::kBytes, TypeKind::kCustom}))
    return std::string(value.text);
  if (!IsOfKind(value, {TypeKind::kEnum}))
    Refuse(IsNull() ? "is null; ask IsNull() first" : "is not text");
  const std::string* const name = detail::EnumeratorName(*value.type, value.bits);
  if (name == nullptr) Refuse("has a number with no known name");
  return *name;
}

ObjectId SavedValue::Link() const {
  if (!IsOfKind(Visible(), {TypeKind::kRef})) Refuse("is not a link");
  const auto& is_alive = object_->source->options.is_alive;
  const bool is_null = value_->id.serial == Serial{} || (is_alive && !is_alive(value_->id));
  return is_null ? ObjectId() : value_->id;
}

std::size_t SavedValue::Size() const {
  const Value& value = Visible();
  if (IsLoop(value)) return value.present ? value.items.size() : 0;
  if (IsOfKind(value, {TypeKind::kOptional})) return 0;
  if (IsOfKind(value, {TypeKind::kMap})) return value.items.size() / 2;
  if (!IsOfKind(value, {TypeKind::kList, TypeKind::kSet, TypeKind::kArray, TypeKind::kTuple,
                        TypeKind::kBitset}))
    Refuse("is not a list");
  return value.items.size();
}

SavedValue SavedValue::operator[](std::size_t index) const {
  if (index >= Size()) Refuse(Concat("has ", Size(), " elements, and so none at ", index));
  std::string name = Concat(name_, "[", index, "]");
  if (IsOfKind(*value_, {TypeKind::kMap}))
    return Part(value_->items[2 * index + 1], std::move(name));
  const Value& element = value_->items[index];
  if (IsOfKind(*value_, {TypeKind::kBitset})) {
    static const detail::TypeShape kBit = detail::MakeShape(TypeKind::kBool);
    auto bit = std::make_shared<Value>(detail::ZeroOf(kBit));
    bit->bits = element.bits;
    return {object_, std::move(bit), std::move(name)};
  }
  return Part(detail::ElementAt(*value_, index), std::move(name));
}

SavedValue SavedValue::Key(std::size_t index) const {
  if (!IsOfKind(Visible(), {TypeKind::kMap})) Refuse("is not a map");
  if (index >= Size()) Refuse(Concat("has ", Size(), " keys, and so none at ", index));
  return Part(value_->items[2 * index], Concat("a key of ", name_));
}

std::vector<std::string> SavedValue::FieldNames() const {
  const Value& value = Visible();
  const bool is_record = IsOfKind(value, {TypeKind::kRecord});
  if (!is_record && value.layout == nullptr && (value.type != nullptr || IsLoop(value)))
    Refuse("has no fields");
  std::vector<std::string> names;
  names.reserve(value.items.size());
  for (std::size_t i = 0; i < value.items.size(); ++i)
    names.push_back(is_record ? value.items[i].type->label : KeyOfField(value, i));
  return names;
}

SavedValue SavedValue::operator[](std::string_view field) const {
  const std::vector<std::string> names = FieldNames();
  const auto found = std::ranges::find(names, field);
  if (const std::size_t dot = field.rfind('.');
      found == names.end() && dot != std::string_view::npos)
    return (*this)[field.substr(0, dot)][field.substr(dot + 1)];
  if (found == names.end())
    Refuse(Concat("has no field \"", field, "\"", detail::Suggestion(field, names)));
  return Part(value_->items[static_cast<std::size_t>(found - names.begin())],
              Concat(name_, name_.empty() ? "" : ".", field));
}

std::string SavedValue::ToJson() const {
  const detail::JsonOptions& options = object_->source->options;
  std::string json;
  if (value_->type != nullptr || IsLoop(*value_)) {
    detail::AppendJson(json, *value_, options);
    return json;
  }
  json = "{";
  detail::AppendJsonFields(json, *value_, options);
  return json + "}";
}

}  // namespace shardkeep
