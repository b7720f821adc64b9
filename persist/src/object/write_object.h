#pragma once

#include <shardkeep/persist/entity.h>

#include "object/layout_table.h"

namespace shardkeep::detail {

inline const TypeInfo& TypeOf(const Entity& entity) { return *Access::State(entity).type; }

// Marks the thread as inside a Serialize, and counts the nesting, until it returns or throws.
class SerializeScope {
 public:
  SerializeScope(WriterState& state, const TypeInfo& type)
      : state_(state), outer_(serializing_type) {
    serializing_type = &type;
    ++state_.depth;
  }
  SerializeScope(const SerializeScope&) = delete;
  SerializeScope& operator=(const SerializeScope&) = delete;
  ~SerializeScope() {
    serializing_type = outer_;
    --state_.depth;
  }

 private:
  WriterState& state_;
  const TypeInfo* outer_;
};

// Starts a record, and writes `entity` as WriteObject would. Inline, as it runs for each object of
// each snapshot. `w` must have a layout table.
inline void WriteEntity(GenericWriter& w, const Entity& entity) {
  const TypeInfo& type = TypeOf(entity);
  const void* const object = type.from_entity(&entity);
  WriterState& state = Access::State(w);
  state.out.CloseBits();
  if (type.dormant != nullptr) [[unlikely]]
    return WriteObject(w, type, object);
  const SerializeScope scope(state, type);
  state.out.Varint(state.layouts->NumberOf(type));
  type.serialize(object, w);
}

}  // namespace shardkeep::detail
