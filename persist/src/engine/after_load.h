#pragma once

#include "engine/entity_table.h"
#include "object/read_object.h"

namespace shardkeep::detail {

inline bool HasAfterLoad(const TypeInfo& type) {
  for (std::size_t depth = 0; depth <= type.depth; ++depth) {
    if (type.lineage[depth]->after_load != nullptr) return true;
  }
  return false;
}

// Each layer's hook, the root class's first.
inline void RunAfterLoad(const Entity& entity) {
  const TypeInfo& type = TypeOf(entity);
  try {
    for (const TypeInfo* layer : std::span(type.lineage).first(type.depth + 1)) {
      if (layer->after_load != nullptr)
        layer->after_load(LayerOf(type, type.from_entity(&entity), *layer));
    }
  } catch (...) {
    RethrowNaming(entity, "finish loading");
  }
}

}  // namespace shardkeep::detail
