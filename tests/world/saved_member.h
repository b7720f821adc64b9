// Ways round the World, for tests that need a state which it would refuse to make.
#pragma once

#include <shardkeep/persist/detail/generated.h>
#include <shardkeep/world/world_object.h>

#include "record/specialize.h"

namespace shardkeep::test {

// The member behind a saved field of the class `Layer`.
template <class Member, class Layer>
Member& SavedMember(Layer& object, std::string_view name) {
  const detail::TypeInfo& type = detail::Access::Type<Layer>();
  detail::FieldBinder binder;
  type.bind(&object, binder);
  const detail::LayoutPtr layout = CurrentLayout(type);
  return *static_cast<Member*>(
      binder.Find(FindField(layout->layers.back()->fields, name)->site.tag)->address);
}

inline detail::RareValues& RareValuesOf(WorldObject& object) {
  return SavedMember<detail::RareField<detail::RarePart::kName>>(object, "name").Values();
}

}  // namespace shardkeep::test
