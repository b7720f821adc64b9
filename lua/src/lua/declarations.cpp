#include "lua/declarations.h"

#include <shardkeep/persist/detail/keyed_objects.h>

#include "base/concat.h"
#include "base/words.h"
#include "engine/transactions.h"
#include "record/prop_parts.h"
#include "world/field_editor.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

// Bools come first, then numbers of both kinds, then text, and then links.
using KeyOfScript = std::variant<bool, long double, std::string, ObjectId>;

template <>
struct PropAs<KeyOfScript> {
  static KeyOfScript From(const Prop& prop) {
    switch (prop.GetKind()) {
      case Prop::Kind::kBool:
        return prop.Bool();
      case Prop::Kind::kInteger:
        return static_cast<long double>(prop.Integer());
      case Prop::Kind::kReal:
        return static_cast<long double>(prop.Number());
      case Prop::Kind::kText:
        return prop.Text();
      case Prop::Kind::kLink:
        return prop.Link().Id();
      default:
        throw Error(Concat("an index cannot have ", NameOfKind(prop.GetKind()), " for a key"));
    }
  }
};

void Declaration::MakeIn(World& world) const {
  if (path == saved::kMap.name) throw Error("an item's map is its holder's, and so cannot be used");
  FieldEditor& fields = FieldsOf(world);
  const auto value_in = [&fields, keys = fields.KeysOf(*type, path)](const Entity& entity) {
    return fields.Get(entity, keys);
  };
  if (kind == Kind::kTotal) {
    const auto amount = [value_in](const Entity& entity) { return value_in(entity).Integer(); };
    return TransactionsOf(world).Conserve(name, *type, amount, {});
  }
  const auto index = std::make_shared<KeyedObjects<KeyOfScript>>([value_in](const Entity& entity) {
    return PropAs<std::optional<KeyOfScript>>::From(value_in(entity));
  });
  index->type = type;
  index->name = name;
  index->is_unique = is_unique;
  AddIndex(world, index);
}

std::string Declaration::Title() const {
  return Concat(kind == Kind::kIndex ? "the index \"" : "the conserved total \"", Printable(name),
                "\"");
}

}  // namespace shardkeep::detail
