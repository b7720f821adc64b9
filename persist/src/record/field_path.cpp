#include "record/field_path.h"

#include "base/words.h"
#include "record/value_text.h"

namespace shardkeep::detail {
namespace {

const Value& Unwrapped(const Value& outer) {
  const Value* value = &outer;
  while (value->present && value->type != nullptr && !value->items.empty() &&
         (value->type->kind == TypeKind::kOptional || value->type->kind == TypeKind::kVariant)) {
    value = value->items.data();
  }
  return *value;
}

const Value* PartNamed(const Value& value, const std::string& name) {
  if (!value.present) return nullptr;
  const std::vector<Value>& parts = value.items;
  if (value.type != nullptr && value.type->kind == TypeKind::kMap) {
    for (std::size_t key = 0; key < parts.size(); key += 2) {
      if (IsKeyNamed(parts[key], name)) return &parts[key + 1];
    }
    return nullptr;
  }
  if (IsLoop(value) || (value.type != nullptr && HasNumberedParts(*value.type))) {
    const std::size_t position = ParseInteger<std::size_t>(name).value_or(SIZE_MAX);
    return position < parts.size() ? &ElementAt(value, position) : nullptr;
  }
  for (const Value& part : parts) {
    if (part.field != nullptr ? part.field->name == name
                              : part.type != nullptr && part.type->label == name)
      return &part;
  }
  return nullptr;
}

}  // namespace

FieldPath FieldPath::In(const Layout& layout, std::string_view path) {
  // A key can hold dots itself, so the longest that fits is taken.
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0;
       end = path.rfind('.', end - 1)) {
    const std::optional<std::size_t> field = layout.FindKey(path.substr(0, end));
    if (!field) continue;
    const std::vector<std::string_view> within = Split(path.substr(end), ".");
    return {field, {within.begin(), within.end()}};
  }
  return {};
}

bool IsKeyNamed(const Value& key, std::string_view name) {
  return key.type->kind == TypeKind::kString ? key.text == name : NameOfKey(key) == name;
}

const Value* PartOf(const Value& field, std::span<const std::string> within) {
  const Value* value = &field;
  for (const std::string& name : within) {
    if (value == nullptr || IsSecret(*value)) break;
    value = PartNamed(Unwrapped(*value), name);
  }
  return value;
}

}  // namespace shardkeep::detail
