// What reading, writing and going through a handle or a view does.
#include "base/concat.h"
#include "base/words.h"
#include "lua/values.h"

namespace shardkeep::detail {
namespace {

// The iterator for pairs. It goes by the keys that a view had at the start, and passes over
// those that have gone since.
int NextOfView(lua_State* lua) {
  for (lua_Integer next = lua_tointeger(lua, lua_upvalueindex(2)) + 1;
       lua_rawgeti(lua, lua_upvalueindex(1), next) != LUA_TNIL; ++next) {
    lua_pushvalue(lua, -1);
    if (lua_gettable(lua, 1) != LUA_TNIL) {
      lua_pushinteger(lua, next);
      lua_replace(lua, lua_upvalueindex(2));
      return 2;
    }
    lua_pop(lua, 2);
  }
  return 1;
}

}  // namespace

ScriptValues::ScriptValues(World& world, Machine& machine)
    : views(world), world_(world), machine_(machine) {
  using Method = std::pair<const char*, int (ScriptValues::*)(lua_State*)>;
  machine.Protect([&](lua_State* lua) {
    const auto metatable = [&](const char* name, std::initializer_list<Method> methods) {
      lua_newtable(lua);
      for (const auto& [event, method] : methods) {
        machine.PushNative(lua, std::bind_front(method, this));
        lua_setfield(lua, -2, event);
      }
      lua_pushstring(lua, name);
      lua_setfield(lua, -2, "__name");
      lua_pushboolean(lua, 0);
      lua_setfield(lua, -2, "__metatable");
    };
    metatable("object", {{"__index", &ScriptValues::ReadField},
                         {"__newindex", &ScriptValues::WriteField},
                         {"__concat", &ScriptValues::Concatenate},
                         {"__tostring", &ScriptValues::TextOf}});
    address_of_handles_ = lua_topointer(lua, -1);
    of_handles_ = Anchor(lua);
    metatable("table", {{"__index", &ScriptValues::ReadPart},
                        {"__newindex", &ScriptValues::WritePart},
                        {"__len", &ScriptValues::LengthOfView},
                        {"__pairs", &ScriptValues::KeysOfView},
                        {"__tostring", &ScriptValues::TextOf}});
    of_views_ = Anchor(lua);

    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushliteral(lua, "v");
    lua_setfield(lua, -2, "__mode");
    lua_setmetatable(lua, -2);
    handles_ = Anchor(lua);
    lua_newtable(lua);
    tables_ = Anchor(lua);
  });
}

int ScriptValues::ReadField(lua_State* lua) {
  RequireCall(lua);
  View& object = views.OfObject(HandleAt(lua, 1).value());
  const std::string key(TextAt(lua, 2));
  PushPart(lua, object, key, views.Read(object, key), false);
  return 1;
}

int ScriptValues::WriteField(lua_State* lua) {
  RequireCall(lua);
  const Ref<Entity> object = HandleAt(lua, 1).value();
  const std::string key(TextAt(lua, 2));
  if (object && !FieldsOf(world_).HasField(*object, key)) {
    throw Error(Concat(FieldsOf(world_).NoFieldText(FieldEditor::KnownTypeOf(*object), key),
                       "; state of your own belongs in props.", Printable(key)));
  }
  Store(lua, views.OfObject(object), key, 3);
  return 0;
}

int ScriptValues::ReadPart(lua_State* lua) {
  View& view = RequireView(lua, 1);
  const Prop whole = views.ValueOf(view);
  const std::optional<lua_Integer> position = IntegerKeyAt(lua, 2);
  if (IsList(whole) ? position < 1 : !position && lua_type(lua, 2) != LUA_TSTRING) {
    if (lua_isuserdata(lua, 2) != 0) RefuseKey(lua, 2);
    return 0;
  }
  const std::string key =
      position ? Concat(*position - (IsList(whole) ? 1 : 0)) : std::string(TextAt(lua, 2));
  PushPart(lua, view, key, whole[key], IsList(whole));
  return 1;
}

int ScriptValues::WritePart(lua_State* lua) {
  View& view = RequireView(lua, 1);
  const std::optional<lua_Integer> position = IntegerKeyAt(lua, 2);
  if (!position && lua_type(lua, 2) != LUA_TSTRING) RefuseKey(lua, 2);
  const bool removes = lua_isnil(lua, 3);
  const bool is_of_props = Views::IsOfProps(view);
  const auto [is_list, size] = [&] {  // A copy that was still held would cost another.
    const Prop whole = views.ValueOf(view);
    return std::pair(IsList(whole), static_cast<lua_Integer>(whole.Size()));
  }();

  // An empty table is a list or a map by the first thing that is put in it.
  if (is_of_props && size == 0 && (position ? position == 1 && !is_list : is_list) && !removes) {
    const Prop value = ToProp(lua, 3, Views::DepthOf(view));
    const std::string key(position ? "0" : TextAt(lua, 2));
    views.Replace(view, position ? Prop::List({value}) : Prop::Map({{key, value}}));
    Adopt(lua, 3, view, key);
    return 0;
  }
  if (!is_list) {
    if (position && is_of_props && !removes) RefuseKey(lua, 2);
    Store(lua, view, position ? Concat(*position) : std::string(TextAt(lua, 2)), 3);
    return 0;
  }
  const lua_Integer at = position.value_or(0);
  if (removes && (at < 1 || at > size)) return 0;
  if (!position) throw Error("this table is a list, and so can have no text for a key");
  if (at < 1 || at > size + 1) RefuseKey(lua, 2);
  if (removes && at < size) throw Error("nil would leave a gap in a list; use table.remove");
  Store(lua, view, Concat(at - 1), 3);
  return 0;
}

int ScriptValues::LengthOfView(lua_State* lua) {
  const Prop whole = views.ValueOf(RequireView(lua, 1));
  lua_pushinteger(lua, IsList(whole) ? static_cast<lua_Integer>(whole.Size()) : 0);
  return 1;
}

int ScriptValues::KeysOfView(lua_State* lua) {
  const Prop whole = views.ValueOf(RequireView(lua, 1));
  lua_newtable(lua);
  lua_Integer count = 0;
  for (; IsList(whole) && count < std::ssize(whole.Elements()); lua_rawseti(lua, -2, count))
    lua_pushinteger(lua, ++count);
  if (whole.GetKind() == Prop::Kind::kMap) {
    for (const Prop::Entry& entry : whole.Entries()) {
      PushText(lua, entry.key);
      lua_rawseti(lua, -2, ++count);
    }
  }
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, NextOfView, 2);
  lua_pushvalue(lua, 1);
  return 2;
}

int ScriptValues::Concatenate(lua_State* lua) {
  for (const int operand : {1, 2}) {
    const std::optional<Ref<Entity>> object = HandleAt(lua, operand);
    PushText(lua, object ? ToString(*object) : std::string(TextAt(lua, operand)));
  }
  lua_concat(lua, 2);
  return 1;
}

int ScriptValues::TextOf(lua_State* lua) {
  const std::optional<Ref<Entity>> object = HandleAt(lua, 1);
  PushText(lua, object ? ToString(*object) : ToString(views.ValueOf(RequireView(lua, 1))));
  return 1;
}

}  // namespace shardkeep::detail
