#pragma once

#include <shardkeep/persist/detail/type_info.h>

// Opts a class in. Takes the class, its saved name, and then any former saved names. It adds no
// access label, data member or virtual function; shardkeep_generate() defines what it declares.
//
// ShardkeepBaseOf is never called: overload resolution on it finds a class's nearest persistent
// base, which a generator that reads one file at a time cannot.
// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming)
#define SHARDKEEP_PERSISTENT(Class, ...)                                                         \
  friend struct ::shardkeep::detail::Access;                                                     \
  using ShardkeepSelf = Class;                                                                   \
  template <class ShardkeepDerived>                                                              \
  friend ::std::enable_if_t<!::std::is_same_v<ShardkeepDerived, Class>, Class*> ShardkeepBaseOf( \
      Class* base, ShardkeepDerived*) {                                                          \
    return base;                                                                                 \
  }                                                                                              \
  [[maybe_unused]] void ShardkeepDeserialize(::shardkeep::GenericReader&);                       \
  [[maybe_unused]] void ShardkeepBind(::shardkeep::detail::FieldBinder&);                        \
  [[maybe_unused]] static void ShardkeepDescribe(::shardkeep::detail::LayerBuilder&);            \
  static ::shardkeep::detail::TypeInfo list_its_file_in_the_target_and_call_shardkeep_generate;  \
  static const ::shardkeep::detail::Registrar shardkeep_registrar
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

// Says that a data member is left out of Serialize on purpose, as `mutable` also does. The
// build refuses a member that is neither written nor marked.
//
//   SHARDKEEP_UNSAVED Session* session_ = nullptr;
#define SHARDKEEP_UNSAVED
