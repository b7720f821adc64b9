#pragma once

#include <shardkeep/world/section.h>
#include <shardkeep/world/world_object.h>

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {

// `Wand 0x40000001:3 "its name"`, safe for a terminal or a log.
inline std::string TitleOf(const Entity& entity) {
  std::optional<std::string_view> name;
  if (const auto* object = As<WorldObject>(&entity)) name = object->Name();
  if (const auto* section = As<Section>(&entity)) name = section->Path();
  return Printable(
      Concat(entity.TypeName(), " ", entity.Id(), name ? Concat(" \"", *name, "\"") : ""));
}

}  // namespace shardkeep::detail
