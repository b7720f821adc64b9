#include "reader/scan.h"

#include <set>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

void CollectPaths(const Layouts& layouts, const std::string& path, const TypeShape& type, int depth,
                  std::set<std::string>& paths) {
  constexpr int kDeepest = 4;
  paths.insert(path);
  if (depth == kDeepest) return;
  const bool is_wrapper = type.kind == TypeKind::kOptional || type.kind == TypeKind::kVariant;
  for (const TypeShape& element : type.elements) {
    if (is_wrapper || type.kind == TypeKind::kRecord)
      CollectPaths(layouts, is_wrapper ? path : path + "." + element.label, element, depth + 1,
                   paths);
  }
  if (type.kind == TypeKind::kOwned || HasNumberedParts(type) || type.kind == TypeKind::kMap ||
      type.kind == TypeKind::kProp)
    paths.insert(path + ".*");
  for (const LayoutPtr& layout : type.kind == TypeKind::kStruct ? layouts : Layouts()) {
    for (const LayerPtr& layer :
         layout->Name() == type.name ? layout->layers : std::vector<LayerPtr>()) {
      for (const Step* field : layer->fields)
        CollectPaths(layouts, path + "." + field->name, field->type, depth + 1, paths);
    }
  }
}

}  // namespace

FieldPaths::FieldPaths(const Layouts& layouts, const std::vector<std::string_view>& paths)
    : codec_(layouts) {
  for (const LayoutPtr& layout : layouts) {
    ForLayout& its = by_layout_.emplace_back();
    for (const std::string_view path : paths) {
      const FieldPath& place = its.places.emplace_back(FieldPath::In(*layout, path));
      if (place.field) its.fields.push_back(*place.field);
    }
  }
}

void FieldPaths::Check(const Layouts& layouts, const std::string& path) {
  std::set<std::string> known = {"serial", "type", "kind", "owner", "bytes"};
  for (const LayoutPtr& layout : layouts) {
    for (const Layout::Cell& cell : std::span(layout->cells).first(layout->field_count)) {
      if (known.insert(cell.key).second || path.starts_with(cell.key + "."))
        CollectPaths(layouts, cell.key, cell.field->type, 0, known);
      if (cell.field->kind == StepKind::kLoop) known.insert(cell.key + ".*");
    }
  }
  for (std::size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
    if (known.contains(path.substr(0, dot) + ".*")) return;  // Its parts vary.
  }
  if (known.contains(path)) return;
  std::erase_if(known, [](const std::string& name) { return name.ends_with(".*"); });
  const std::string suggestion = Suggestion(path, {known.begin(), known.end()});
  throw UsageError(Concat("no type in this save has a field \"", Printable(path), "\"",
                          suggestion.empty() ? "; savedump schema lists them" : suggestion));
}

void ScannedObject::Decode(const FieldPaths& paths, const Record& next, bool with_references) {
  record = next;
  try {
    Decoder in = record.Start();
    layout_number = ReadLayoutNumber(in, paths.by_layout_.size());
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

const Value* ScannedObject::Field(std::size_t path) const {
  const FieldPath& place = places_->places[path];
  return place.field ? PartOf(by_layout_[layout_number].items[*place.field], place.within)
                     : nullptr;
}

ObjectId ScannedObject::Link(std::size_t path) const {
  const Value* const value = Field(path);
  return value != nullptr && value->present && value->type != nullptr &&
                 value->type->kind == TypeKind::kRef
             ? value->id
             : ObjectId();
}

}  // namespace shardkeep::detail
