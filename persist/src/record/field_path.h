// A *path* names a field by its key, or a part of one: "hue", "location.x", "bank.gold", "runes.0".
// It goes into structs by their fields, into maps by their keys, and into lists and loops by
// position from 0.
#pragma once

#include <span>

#include "record/value.h"

namespace shardkeep::detail {

struct FieldPath {
  // With no `field` if the layout has none that the path starts with.
  static FieldPath In(const Layout& layout, std::string_view path);

  std::optional<std::size_t> field;
  std::vector<std::string> within;
};

inline bool HasNumberedParts(const TypeShape& type) {
  return type.kind == TypeKind::kList || type.kind == TypeKind::kArray ||
         type.kind == TypeKind::kTuple;
}

// Whether a path names a map's key so.
bool IsKeyNamed(const Value& key, std::string_view name);

// Null if it has no such part. A part of a secret is as secret as the whole, so the whole stands in
// for it.
const Value* PartOf(const Value& field, std::span<const std::string> within);

}  // namespace shardkeep::detail
