#pragma once

#include "engine/entity_table.h"
#include "record/read_object.h"

namespace shardkeep::detail {

inline bool HasAfterLoad(const TypeInfo& type) {
  for (std::size_t depth = 0; depth <= type.depth; ++depth) {
    if (type.lineage[depth]->after_load != nullptr) return true;
  }
  return false;
}

using LayerHook = void (*TypeInfo::*)(const void*);

// Each layer's hook, the root class's first. `doing` is for the error: "cannot DOING Wand 0x…".
inline void RunLayerHooks(const Entity& entity, LayerHook hook, std::string_view doing) {
  const TypeInfo& type = TypeOf(entity);
  try {
    for (const TypeInfo* layer : std::span(type.lineage).first(type.depth + 1)) {
      if (layer->*hook != nullptr) (layer->*hook)(LayerOf(type, type.from_entity(&entity), *layer));
    }
  } catch (...) {
    RethrowNaming(entity, doing);
  }
}

inline void RunAfterLoad(const Entity& entity) {
  RunLayerHooks(entity, &TypeInfo::after_load, "finish loading");
}

inline void RunAfterUndo(const Entity& entity) {
  RunLayerHooks(entity, &TypeInfo::after_undo, "finish undoing the change to");
}

}  // namespace shardkeep::detail
