#pragma once

#include <shardkeep/persist/entity.h>

#include "record/layout_table.h"

namespace shardkeep::detail {

inline const TypeInfo& TypeOf(const Entity& entity) { return *Access::State(entity).type; }

// These stand in for a class while a load reads its objects and tells the world of them, while a
// conserved amount or a key is worked out, and while a trial reads a record.
inline constexpr TypeInfo kLoadingObject{};
inline constexpr TypeInfo kLoadingWorld{};
inline constexpr TypeInfo kMeasuringAmount{};
inline constexpr TypeInfo kWorkingOutKey{};
inline constexpr TypeInfo kReadingOnTrial{};

// What following a Ref throws under kReadingOnTrial.
class FollowedWhileReading : public Error {
 public:
  using Error::Error;
};

// Makes following a Ref throw on this thread, with `type` as the culprit, until it is destroyed.
class ForbidFollowingRefs {
 public:
  explicit ForbidFollowingRefs(const TypeInfo& type) : outer_(serializing_type) {
    serializing_type = &type;
  }
  ForbidFollowingRefs(const ForbidFollowingRefs&) = delete;
  ForbidFollowingRefs& operator=(const ForbidFollowingRefs&) = delete;
  ~ForbidFollowingRefs() { serializing_type = outer_; }

 private:
  const TypeInfo* outer_;
};

// Marks the thread as inside a Serialize, and counts the nesting, until it returns or throws.
class SerializeScope {
 public:
  SerializeScope(WriterState& state, const TypeInfo& type) : state_(state), forbidden_(type) {
    ++state_.depth;
  }
  ~SerializeScope() { --state_.depth; }

 private:
  WriterState& state_;
  ForbidFollowingRefs forbidden_;
};

// Starts a record, and writes `entity` as WriteObject would. Inline, as it runs for each object of
// each snapshot. `w` must have a layout table.
[[gnu::always_inline]] inline void WriteEntity(GenericWriter& w, const Entity& entity) {
  const TypeInfo& type = TypeOf(entity);
  const void* const object = type.from_entity(&entity);
  WriterState& state = Access::State(w);
  state.out.CloseBits();
  state.home = Access::State(entity).table;
  if (type.dormant != nullptr) [[unlikely]]
    return WriteObject(w, type, object);
  const SerializeScope scope(state, type);
  state.out.Varint(state.layouts->NumberOf(type));
  type.serialize(object, w);
}

// Throws if a record of that many bytes is too large to be saved.
inline void CheckRecordSize(std::size_t bytes) {
  if (bytes > kMaxRecordBytes) [[unlikely]]
    throw Error("its record is over the limit of 256 MiB");
}

}  // namespace shardkeep::detail
