#pragma once

#include <shardkeep/world/section.h>
#include <shardkeep/world/world_object.h>

#include "world/identity.h"

namespace shardkeep::detail {

inline std::string TitleOf(const Entity& entity) {
  std::optional<std::string_view> name;
  if (const auto* object = As<WorldObject>(&entity)) name = object->Name();
  if (const auto* section = As<Section>(&entity)) name = section->Path();
  return TitleOf(entity.TypeName(), entity.Id(), name);
}

}  // namespace shardkeep::detail
