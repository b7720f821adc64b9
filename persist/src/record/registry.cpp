#include <shardkeep/persist/registry.h>

#include <cstdio>
#include <cstdlib>

#include "base/concat.h"
#include "base/words.h"
#include "record/layout_table.h"
#include "record/schema_lock.h"

namespace shardkeep {
namespace detail {
namespace {

// These two lists describe the program's code. They are linked before main, and constant after.
constinit const TypeInfo* linked_types = nullptr;
constinit const EnumRegistrar* linked_enums = nullptr;

bool IsStandardOrOurs(const std::type_info& enum_type) {
  const std::string_view mangled = enum_type.name();
  return mangled.starts_with("St") || mangled.starts_with("NSt") ||
         mangled.starts_with("N9shardkeep");
}

[[noreturn]] void RefuseDuplicate(std::string_view name, const TypeInfo& type,
                                  const TypeInfo& other) {
  if (type.file == other.file && type.line == other.line) {
    throw SchemaError(Concat(type.file, ":", type.line, ": error: duplicate saved name \"", name,
                             "\": this class is in the program twice\n  List its file in one "
                             "target only, and link that into one program or shared library."));
  }
  if (IsTheLibrarys(type) && !IsTheLibrarys(other)) RefuseDuplicate(name, other, type);
  throw SchemaError(Concat(type.file, ":", type.line, ": error: duplicate saved name \"", name,
                           "\": ",
                           IsTheLibrarys(other) && !IsTheLibrarys(type)
                               ? "Shardkeep has a class of that name"
                               : Concat("it is also used at ", other.file, ":", other.line),
                           "\n  Give this class another saved name. Its C++ name can stay."));
}

}  // namespace

Registrar::Registrar(TypeInfo& type) noexcept {
  // A program and its shared libraries may each hold a copy of our code. They share one TypeInfo,
  // which each copy registers.
  if (type.lineage[0] != nullptr) return;
  for (const TypeInfo* base = type.base; base != nullptr; base = base->base) ++type.depth;
  if (type.depth >= kMaxLayers) {
    std::fputs(Concat(type.file, ":", type.line, ": error: ", type.name, " has more than ",
                      kMaxLayers - 1, " persistent bases\n")
                   .c_str(),
               stderr);
    std::_Exit(EXIT_FAILURE);
  }
  std::size_t depth = type.depth;
  for (const TypeInfo* layer = &type; layer != nullptr; layer = layer->base)
    type.lineage[depth--] = layer;
  type.index = LinkedTypeCount();
  type.next = linked_types;
  linked_types = &type;
}

std::size_t LinkedTypeCount() { return linked_types == nullptr ? 0 : linked_types->index + 1; }

const TypeInfo& FindLinkedType(const std::type_info& cpp_type) {
  for (const TypeInfo* type = linked_types; type != nullptr; type = type->next) {
    if (*type->cpp_type == cpp_type) return *type;
  }
  throw Error(Concat("the class ", cpp_type.name(), " needs SHARDKEEP_PERSISTENT to be saved"));
}

EnumRegistrar::EnumRegistrar(const std::type_info& enum_type, const char* all_names,
                             const std::uint64_t* all_values) noexcept
    : type(&enum_type), names(all_names), values(all_values), next(linked_enums) {
  linked_enums = this;
}

TypeShape EnumShape(const std::type_info& type, TypeShape underlying, bool has_fixed_numbers) {
  TypeShape shape = MakeShape(TypeKind::kEnum, 0, {std::move(underlying)});
  const EnumRegistrar* known = linked_enums;
  while (known != nullptr && *known->type != type) known = known->next;
  shape.is_unchecked = known == nullptr && !has_fixed_numbers && !IsStandardOrOurs(type);
  if (known == nullptr || known->values == nullptr) return shape;
  const std::vector<std::string_view> names = Split(known->names);
  shape.name = names[0];
  for (std::size_t i = 1; i < names.size(); ++i) {
    shape.enumerators.push_back({std::string(names[i]), known->values[i - 1]});
  }
  return shape;
}

}  // namespace detail

using detail::Concat;
using detail::TypeInfo;

const Registry& Registry::Linked() {
  static const Registry kLinked = [] {
    std::vector<const TypeInfo*> types;
    for (const TypeInfo* type = detail::linked_types; type != nullptr; type = type->next)
      types.push_back(type);
    return Registry({types.rbegin(), types.rend()});
  }();
  return kLinked;
}

Registry::Registry(const std::vector<const TypeInfo*>& types) {
  for (const TypeInfo* listed : types) {
    for (const TypeInfo* type = listed; type != nullptr; type = type->base) {
      std::vector<std::string_view> names = detail::Split(type->former_names);
      names.push_back(type->name);
      for (const std::string_view name : names) {
        const TypeInfo* first = by_name_.emplace(name, type).first->second;
        if (first == type) continue;
        detail::RefuseDuplicate(name, *type, *first);
      }
    }
  }
}

std::vector<std::string_view> Registry::Names() const {
  std::vector<std::string_view> names;
  for (const auto& [name, type] : by_name_) {
    if (name == type->name) names.push_back(name);
  }
  return names;
}

const TypeInfo* detail::FindType(const Registry& registry, std::string_view name) {
  const auto found = registry.by_name_.find(name);
  return found == registry.by_name_.end() ? nullptr : found->second;
}

const TypeInfo& Registry::FindConcrete(std::string_view name) const {
  const TypeInfo* type = detail::FindType(*this, name);
  if (type == nullptr) {
    const std::vector<std::string_view> names = Names();
    throw Error(Concat("this build has no type ", detail::Printable(name),
                       detail::Suggestion(name, {names.begin(), names.end()})));
  }
  if (type->construct == nullptr)
    throw Error(Concat(name, " is abstract, or has no default constructor"));
  return *type;
}

detail::AnyObject Registry::CreateValue(std::string_view name, const TypeInfo& base) const {
  const TypeInfo& type = FindConcrete(name);
  if (type.to_entity != nullptr)
    throw Error(Concat(name, " is an entity: create it in a Database"));
  if (!type.IsA(base)) throw Error(Concat(name, " is not a ", base.name));
  detail::AnyObject value(type);
  value.Adopt(type.construct(value.Memory()));
  return value;
}

}  // namespace shardkeep
