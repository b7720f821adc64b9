#include "reader/object_filter.h"

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

void RefuseOtherCase(const Layouts& layouts, const std::string& type) {
  const auto is_named = [&](const LayoutPtr& layout) { return layout->Name() == type; };
  if (std::ranges::any_of(layouts, is_named)) return;
  for (const LayoutPtr& layout : layouts) {
    if (Lowercase(layout->Name()) != Lowercase(type)) continue;
    throw UsageError(Concat("this save has no type \"", Printable(type), "\"; did you mean ",
                            Printable(layout->Name()), "?"));
  }
}

}  // namespace

std::string WithoutObjectPrefix(const std::string& name) {
  constexpr std::string_view kOfEveryObject = "object.";
  return name.starts_with(kOfEveryObject) ? name.substr(kOfEveryObject.size()) : name;
}

void ObjectFilter::Seen::Absorb(Seen& other) {
  has_the_type = has_the_type || other.has_the_type;
  imported.merge(other.imported);
  compared.resize(std::max(compared.size(), other.compared.size()));
  for (std::size_t i = 0; i < other.compared.size(); ++i) {
    if (other.compared[i].any_suits || (!compared[i].any_suits && compared[i].why_not.empty()))
      compared[i] = std::move(other.compared[i]);
  }
}

ObjectFilter::ObjectFilter(const Layouts& layouts, const FilterTerms& terms,
                           const ObjectFilters& filters)
    : layouts_(layouts),
      terms_(terms),
      filters_(filters),
      type_(layouts, filters.type),
      area_(filters.area.empty() ? Area() : Area::Parse(filters.area)),
      by_place_(!filters.area.empty() || filters.map) {
  if (!filters.name.empty()) filters_.where.push_back(Concat(terms.name, "~", filters.name));
  for (const std::string& text : filters_.where) {
    const Comparison comparison(text);
    where_.emplace_back(comparison, Need(comparison.Field()));
    if (where_.back().second.kind == Source::Kind::kType && comparison.IsUnequal())
      RefuseOtherCase(layouts, comparison.Operand());
  }
  if (terms.has_imported(layouts)) imported_ = Need(std::string(terms.imported_class), false);
}

// A game's field comes before what every object has under the same name, if every type that is
// asked for has that field. If only some have, the name is refused when one of those is met.
ObjectFilter::Source ObjectFilter::Need(const std::string& name, bool must_exist) {
  constexpr std::array<std::string_view, 6> kBuiltIn = {"serial", "type",  "kind",
                                                        "owner",  "bytes", "generation"};
  const auto* const built_in = std::ranges::find(kBuiltIn, WithoutObjectPrefix(name));
  if (built_in != kBuiltIn.end() && (name != *built_in || !IsFieldOfAllTypes(name))) {
    const auto kind = static_cast<Source::Kind>(built_in - kBuiltIn.begin());
    needs_owners_ = needs_owners_ || kind == Source::Kind::kOwner;
    return {kind};
  }
  // "fields.owner" is a game's own field of that name.
  const std::string path = name.starts_with("fields.") ? name.substr(7) : name;
  if (must_exist) FieldPaths::Check(layouts_, path);
  paths_.push_back(path);
  return {Source::Kind::kField, paths_.size() - 1};
}

bool ObjectFilter::IsFieldOfAllTypes(const std::string& name) {
  std::vector<std::uint32_t> with_it;
  bool lacks_it = false;
  for (std::uint32_t number = 0; number < layouts_.size(); ++number) {
    if (!type_.TakesLayout(number)) continue;
    if (layouts_[number]->FindKey(name)) {
      with_it.push_back(number);
    } else {
      lacks_it = true;
    }
  }
  if (!lacks_it) return !with_it.empty();
  for (const std::uint32_t number : with_it) ambiguous_names_[number] = name;
  return false;
}

void ObjectFilter::RefuseAmbiguousName(const ScannedObject& object) const {
  const auto found = ambiguous_names_.find(object.layout_number);
  if (found == ambiguous_names_.end()) return;
  const std::string& name = found->second;
  throw UsageError(Concat(Printable(object.layout->Name()), " has a field named ", name,
                          " of its own; write fields.", name, " for that, or object.", name,
                          " for what every object has"));
}

const Value* ObjectFilter::ImportedClassOf(const ScannedObject& object) const {
  return imported_ ? object.Field(imported_->path) : nullptr;
}

Scalar ObjectFilter::Read(const ScannedObject& object, Source source,
                          const Whereabouts& whereabouts) const {
  const Serial serial = object.record.id.serial;
  switch (source.kind) {
    case Source::Kind::kSerial:
      return Scalar::Of(object.record.id);
    case Source::Kind::kType:
      return Scalar::Of(terms_.type_shown(*object.layout, ImportedClassOf(object)));
    case Source::Kind::kKind:
      return Scalar::Of(ToString(KindOf(serial)));
    case Source::Kind::kOwner:
      return Scalar::Of(whereabouts.OwnerOf(serial));
    case Source::Kind::kBytes:
      return {Scalar::Kind::kNumber, static_cast<long double>(object.record.bytes.size())};
    case Source::Kind::kGeneration:
      return {Scalar::Kind::kNumber, static_cast<long double>(object.record.id.generation)};
    default:
      break;
  }
  const Scalar value = Scalar::Of(object.Field(source.path), filters_.show_secrets);
  const bool is_dead =
      value.kind == Scalar::Kind::kSerial && !whereabouts.IsAlive(object.Link(source.path));
  return is_dead ? Scalar::Of(Serial{}) : value;
}

bool ObjectFilter::Matches(const ScannedObject& object, const Whereabouts& whereabouts,
                           Seen& seen) const {
  if (!type_.TakesLayout(object.layout_number)) {
    const std::string_view imported_as = TextOf(ImportedClassOf(object)).value_or("");
    if (!seen.has_the_type && !seen.imported.contains(imported_as))
      seen.imported.emplace(imported_as);
    if (!type_.TakesClass(imported_as)) return false;
  }
  seen.has_the_type = true;
  RefuseAmbiguousName(object);
  if (by_place_ || filters_.owner) {
    const Serial serial = object.record.id.serial;
    const Serial owner = whereabouts.OwnerOf(serial).serial;
    if (by_place_ && !whereabouts.IsWithinFilter(owner)) return false;
    if (filters_.owner && (owner != filters_.owner || owner == serial)) return false;
  }
  seen.compared.resize(where_.size());
  for (std::size_t i = 0; i < where_.size(); ++i) {
    const auto& [comparison, source] = where_[i];
    const Scalar value = Read(object, source, whereabouts);
    if (Seen::Values& values = seen.compared[i];
        !values.any_suits && value.kind > Scalar::Kind::kNull) {
      values.any_suits = comparison.Suits(value);
      if (!values.any_suits && values.why_not.empty())
        values.why_not = comparison.WhyUnsuited(value);
    }
    if (!comparison.Holds(value)) return false;
  }
  return true;
}

void ObjectFilter::RefuseMistyped(const Seen& seen) const {
  if (!seen.has_the_type) type_.RequireKnown(seen.imported);
  for (const Seen::Values& values : seen.compared) {
    if (!values.any_suits && !values.why_not.empty()) throw UsageError(values.why_not);
  }
}

bool ObjectFilter::TakesPlace(std::int64_t map, std::int64_t x, std::int64_t y) const {
  return (filters_.map ? map == *filters_.map : terms_.is_real_map(map)) && area_.Contains(x, y);
}

StoredWhereabouts::StoredWhereabouts(const ObjectFilter& filter, const Scanner& scanner,
                                     std::function<bool(ObjectId)> is_alive) {
  if (!filter.NeedsOwners()) {
    is_alive_ = std::move(is_alive);
    return;
  }
  const FilterTerms& terms = filter.Terms();
  std::vector<std::string_view> fields = {terms.parent, terms.x, terms.y, terms.map};
  fields.resize(filter.NeedsPlaces() ? 4 : 1);
  scanner.Scan<char>(fields, [&](const ScannedObject& object, char&) {
    tree_.Add(object.record.id, object.Link(0));
    if (!filter.NeedsPlaces() || object.Field(1) == nullptr || object.Link(0).serial != Serial{})
      return;
    in_place_[object.record.id.serial] = filter.TakesPlace(
        IntegerOf(object.Field(3)), IntegerOf(object.Field(1)), IntegerOf(object.Field(2)));
  });
  tree_.FindOwners();
}

}  // namespace shardkeep::detail
