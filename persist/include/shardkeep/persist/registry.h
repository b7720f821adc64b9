#pragma once

#include <shardkeep/persist/detail/type_info.h>
#include <shardkeep/persist/owned.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace shardkeep {

class Registry;

namespace detail {

// Looks up a current or a former saved name. Null if no class has it.
const TypeInfo* FindType(const Registry& registry, std::string_view name);

}  // namespace detail

// A set of persistent classes, by saved name. It never changes once made.
class Registry {
 public:
  // Every persistent class in this program. Do not call it before main.
  static const Registry& Linked();

  // Only these classes and their bases. Any other loads as dormant.
  template <class... Types>
  static Registry Of() {
    return Registry({&detail::Access::Type<Types>()...});
  }

  // The current saved names, sorted.
  [[nodiscard]] std::vector<std::string_view> Names() const;

  // A new value of the class `name`. Throws unless that is a concrete `Base`. For an entity, see
  // Database::CreateByName.
  template <class Base>
  [[nodiscard]] Owned<Base> Create(std::string_view name) const {
    Owned<Base> owned;
    detail::Access::State(owned) = CreateValue(name, detail::Access::Type<Base>());
    return owned;
  }

  // Fills every concrete class with values other than its defaults, and checks that saving,
  // loading and saving again gives the same bytes, which the schema alone can decode. Returns one
  // line for each class that fails.
  [[nodiscard]] std::vector<std::string> SelfTest() const;

 private:
  friend class Database;
  friend const detail::TypeInfo* detail::FindType(const Registry& registry, std::string_view name);

  // Throws SchemaError if two classes claim one name.
  explicit Registry(const std::vector<const detail::TypeInfo*>& types);

  [[nodiscard]] const detail::TypeInfo& FindConcrete(std::string_view name) const;
  [[nodiscard]] detail::AnyObject CreateValue(std::string_view name,
                                              const detail::TypeInfo& base) const;

  std::map<std::string_view, const detail::TypeInfo*> by_name_;
};

}  // namespace shardkeep
