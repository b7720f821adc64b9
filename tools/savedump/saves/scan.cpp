#include "saves/scan.h"

#include <set>

#include "base/concat.h"
#include "base/words.h"
#include "record/value_json.h"
#include "record/value_text.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;
using detail::TypeKind;
using detail::Value;

const Value* Unwrap(const Value* value) {
  while (value != nullptr && value->present && value->type != nullptr && !value->items.empty() &&
         (value->type->kind == TypeKind::kOptional || value->type->kind == TypeKind::kVariant)) {
    value = value->items.data();
  }
  return value;
}

// A part of a secret is as secret as the whole, so the whole stands in for it.
const Value* PartNamed(const Value* outer, const std::string& name) {
  if (IsSecret(*outer)) return outer;
  const Value& value = *Unwrap(outer);
  if (!value.present) return nullptr;
  for (const Value& part : value.items) {
    if (part.field != nullptr ? part.field->name == name
                              : part.type != nullptr && part.type->label == name)
      return &part;
  }
  return nullptr;
}

void CollectPaths(const detail::Layouts& layouts, const std::string& path,
                  const detail::TypeShape& type, int depth, std::set<std::string>& paths) {
  constexpr int kDeepest = 4;
  paths.insert(path);
  if (depth == kDeepest) return;
  const bool is_wrapper = type.kind == TypeKind::kOptional || type.kind == TypeKind::kVariant;
  for (const detail::TypeShape& element : type.elements) {
    if (is_wrapper || type.kind == TypeKind::kRecord)
      CollectPaths(layouts, is_wrapper ? path : path + "." + element.label, element, depth + 1,
                   paths);
  }
  if (type.kind == TypeKind::kOwned) paths.insert(path + ".*");
  for (const detail::LayoutPtr& layout :
       type.kind == TypeKind::kStruct ? layouts : detail::Layouts()) {
    for (const detail::LayerPtr& layer :
         layout->Name() == type.name ? layout->layers : std::vector<detail::LayerPtr>()) {
      for (const detail::Step* field : layer->fields)
        CollectPaths(layouts, path + "." + field->name, field->type, depth + 1, paths);
    }
  }
}

}  // namespace

FieldPaths::Place FieldPaths::Locate(const detail::Layout& layout, std::string_view path) {
  // A key can hold dots itself, so the longest that fits is taken.
  for (std::size_t end = path.size(); end != std::string_view::npos && end > 0;
       end = path.rfind('.', end - 1)) {
    const std::optional<std::size_t> field = layout.FindKey(path.substr(0, end));
    if (!field) continue;
    const std::vector<std::string_view> within = detail::Split(path.substr(end), ".");
    return {field, {within.begin(), within.end()}};
  }
  return {};
}

FieldPaths::FieldPaths(const detail::Layouts& layouts, const std::vector<std::string_view>& paths)
    : codec_(layouts) {
  for (const detail::LayoutPtr& layout : layouts) {
    ForLayout& its = by_layout_.emplace_back();
    for (const std::string_view path : paths) {
      const Place& place = its.places.emplace_back(Locate(*layout, path));
      if (place.field) its.fields.push_back(*place.field);
    }
  }
}

void FieldPaths::Check(const detail::Layouts& layouts, const std::string& path) {
  std::set<std::string> known = {"serial", "type", "kind", "owner", "bytes"};
  for (const detail::LayoutPtr& layout : layouts) {
    for (const detail::Layout::Cell& cell : std::span(layout->cells).first(layout->field_count)) {
      if (known.insert(cell.key).second || path.starts_with(cell.key + "."))
        CollectPaths(layouts, cell.key, cell.field->type, 0, known);
    }
  }
  for (std::size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
    if (known.contains(path.substr(0, dot) + ".*")) return;  // What an Owned holds varies.
  }
  if (known.contains(path)) return;
  const std::string suggestion = detail::Suggestion(path, {known.begin(), known.end()});
  throw UsageError(Concat("no type in this save has a field \"", detail::Printable(path), "\"",
                          suggestion.empty() ? "; savedump schema lists them" : suggestion));
}

void Object::Decode(const FieldPaths& paths, const detail::Record& next, bool with_references) {
  record = next;
  try {
    detail::Decoder in = record.Start();
    layout_number = detail::ReadLayoutNumber(in, paths.by_layout_.size());
    layout = paths.codec_.Schema()[layout_number].get();
    places_ = &paths.by_layout_[layout_number];
    if (places_->fields.empty() && !with_references) return;
    by_layout_.resize(paths.by_layout_.size());
    references.clear();
    paths.codec_.Skim(record.Start(), places_->fields, by_layout_[layout_number],
                      with_references ? &references : nullptr);
  } catch (const DamageError& error) {
    throw DamageError(Concat("the record of ", record.id.serial, " holds ", error.what()));
  }
}

const Value* Object::Field(std::size_t path) const {
  const FieldPaths::Place& place = places_->places[path];
  const Value* value = place.field ? &by_layout_[layout_number].items[*place.field] : nullptr;
  for (const std::string& name : place.within)
    value = value == nullptr ? nullptr : PartNamed(value, name);
  return value;
}

ObjectId Object::Link(std::size_t path) const {
  const Value* const value = Field(path);
  return value != nullptr && value->present && value->type != nullptr &&
                 value->type->kind == TypeKind::kRef
             ? value->id
             : ObjectId();
}

Cell CellOfValue(const Value& value, bool show_secrets) {
  if (detail::IsOmitted(value)) return Cell::Null("(none)");
  Cell cell{detail::ValueText(value, {show_secrets, detail::GenerationSuffix}), ""};
  detail::AppendJson(cell.json, value, {show_secrets, nullptr});
  return cell;
}

}  // namespace shardkeep::savedump
