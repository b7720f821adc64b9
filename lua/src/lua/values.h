// The world's values as Lua sees them. An object is a *handle*, which holds only its ID, so it is
// safe to keep. A list or a map in an object is a view: see views.h.
#pragma once

#include <shardkeep/persist/detail/prop_as.h>

#include "lua/machine.h"
#include "lua/views.h"

namespace shardkeep::detail {

inline bool IsList(const Prop& value) { return value.GetKind() == Prop::Kind::kList; }

// For a table's key. The second throws Error, for one that no saved table can have.
std::optional<lua_Integer> IntegerKeyAt(lua_State* lua, int index);
[[noreturn]] void RefuseKey(lua_State* lua, int index);

class ScriptValues {
 public:
  ScriptValues(World& world, Machine& machine);

  // Nil for one that reads as null.
  void PushObject(lua_State* lua, Ref<Entity> object);

  // As plain tables, which are the script's own.
  void PushCopy(lua_State* lua, const Prop& value);

  // Throws Error for what cannot be saved, such as a function.
  Prop ToProp(lua_State* lua, int index) { return ToProp(lua, lua_absindex(lua, index), 0); }

  // Null if it is no handle. It may be one of a deleted object.
  std::optional<Ref<Entity>> HandleAt(lua_State* lua, int index) const;

  // Throws unless a script is running, and may use the world. Each Native that uses it asks.
  void RequireCall(lua_State* lua) const;

  void EndCall(lua_State* lua);

  Views views;
  bool is_in_call = false;  // Not while scripts load.

 private:
  void PushHandle(lua_State* lua, Ref<Entity> object);
  void PushScalar(lua_State* lua, const Prop& value, bool is_in_list);
  void PushPart(lua_State* lua, View& whole, const std::string& key, const Prop& value,
                bool is_in_list);
  void MakeTableOf(lua_State* lua, int table, View& view);
  [[nodiscard]] View* ViewAt(lua_State* lua, int index) const;
  View& RequireView(lua_State* lua, int index) const;

  Prop ToProp(lua_State* lua, int index, int depth);
  Prop TableToProp(lua_State* lua, int index, int depth);
  void Weigh(lua_State* lua, const Prop& value, int depth);
  void Store(lua_State* lua, View& whole, const std::string& key, int index);
  void KeepContentsOf(lua_State* lua, int index);
  void Adopt(lua_State* lua, int index, View& whole, const std::string& key);

  // These are in metamethods.cpp, with the constructor.
  int ReadField(lua_State* lua);
  int WriteField(lua_State* lua);
  int ReadPart(lua_State* lua);
  int WritePart(lua_State* lua);
  int LengthOfView(lua_State* lua);
  int KeysOfView(lua_State* lua);
  int Concatenate(lua_State* lua);
  int TextOf(lua_State* lua);

  World& world_;
  Machine& machine_;
  Anchor of_handles_;  // These two are metatables.
  Anchor of_views_;
  const void* address_of_handles_ = nullptr;
  Anchor handles_;  // By ID, weakly. So one object has one handle, which can be a table's key.

  // Those of this call.
  Anchor tables_;
  std::vector<std::pair<Anchor, Anchor>> borrowed_;  // Each table with what it had.
  std::unordered_map<const void*, View*> view_of_table_;
};

}  // namespace shardkeep::detail
