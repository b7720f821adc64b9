#include <shardkeep/persist/detail/prop_as.h>

#include "base/concat.h"
#include "base/words.h"
#include "record/prop_parts.h"

namespace shardkeep::detail {

void RequireKind(const Prop& prop, Prop::Kind kind) {
  if (prop.GetKind() != kind)
    throw Error(Concat("the value is ", NameOfKind(prop.GetKind()), ", not ", NameOfKind(kind)));
}

void ThrowOutOfRange(std::int64_t number) { throw Error(Concat(number, " is out of range")); }

void ThrowNotOfClass(Ref<Entity> link, std::string_view wanted) {
  if (!link) throw Error(Concat(link.Id(), " has been deleted"));
  throw Error(Concat(Printable(link->TypeName()), " ", link.Id(), " is not of the class ", wanted));
}

Point3D PointIn(const Prop& prop) {
  const bool is_list = prop.GetKind() == Prop::Kind::kList;
  const auto part = [&](std::size_t position, std::string_view name) -> const Prop& {
    return is_list ? prop[position] : prop[name];
  };
  if (!part(0, "x").IsSet() || !part(1, "y").IsSet())
    throw Error("a place is given as {x = 1000, y = 1000, z = 0}");
  using Coordinate = decltype(Point3D::x);
  return {PropAs<Coordinate>::From(part(0, "x")), PropAs<Coordinate>::From(part(1, "y")),
          PropAs<std::optional<Coordinate>>::From(part(2, "z")).value_or(0)};
}

}  // namespace shardkeep::detail
