// Values on their way between Lua and the world.
#include "lua/values.h"

#include "base/concat.h"
#include "base/words.h"
#include "record/prop_parts.h"

namespace shardkeep::detail {
namespace {

constexpr std::size_t kBytesOfValue = 16;
constexpr std::size_t kBytesOfView = 256;

bool IsContainer(const Prop& value) { return value.GetKind() >= Prop::Kind::kList; }

[[noreturn]] void RefuseDepth() {
  throw Error(
      Concat("tables nest deeper than the limit of ", kMaxPropNesting, ", or one holds itself"));
}

void CopyContents(lua_State* lua, int from, int to) {
  for (lua_pushnil(lua); lua_next(lua, from) != 0; lua_rawset(lua, to)) {
    lua_pushvalue(lua, -2);
    lua_insert(lua, -2);
  }
}

}  // namespace

std::optional<lua_Integer> IntegerKeyAt(lua_State* lua, int index) {
  int is_integer = 0;
  const lua_Integer key =
      lua_type(lua, index) == LUA_TNUMBER ? lua_tointegerx(lua, index, &is_integer) : 0;
  return is_integer != 0 ? std::optional(key) : std::nullopt;
}

void RefuseKey(lua_State* lua, int index) {
  const std::string key =
      lua_type(lua, index) == LUA_TNUMBER
          ? Concat("the number ", luaL_tolstring(lua, index, nullptr))
          : Concat("a ", lua_isuserdata(lua, index) != 0 ? "handle" : luaL_typename(lua, index));
  throw Error(
      Concat("a saved table is a list from 1 with no gaps, or has only text for keys; this has ",
             key, " for a key, so write tostring(key)"));
}

void ScriptValues::RequireCall(lua_State* lua) const {
  if (!is_in_call) {
    throw Error(
        "the world can be used only in a command, a timer or a hook; to set something up, use "
        "shard.on(\"start\", function() ... end)");
  }
  machine_.budget->Check(lua);
}

void ScriptValues::EndCall(lua_State* lua) {
  constexpr std::size_t kMostKept = 64;
  for (const auto& [table, contents] : std::exchange(borrowed_, {})) {
    table.Push(lua);
    lua_pushnil(lua);
    lua_setmetatable(lua, -2);
    contents.Push(lua);
    CopyContents(lua, lua_gettop(lua), lua_gettop(lua) - 1);
    lua_pop(lua, 2);
  }
  const std::size_t count = view_of_table_.size();
  view_of_table_.clear();
  views.Clear();
  if (count > kMostKept) {
    view_of_table_ = {};
    lua_newtable(lua);
    tables_ = Anchor(lua);
    return;
  }
  tables_.Push(lua);
  for (std::size_t table = 1; table <= count; ++table) {
    lua_pushnil(lua);
    lua_rawseti(lua, -2, static_cast<lua_Integer>(table));
  }
  lua_pop(lua, 1);
}

// --- From the world to Lua ---

void ScriptValues::PushHandle(lua_State* lua, Ref<Entity> object) {
  const ObjectId id = object.Id();
  if (object && &object->GetDatabase() != &world_)
    throw Error(Concat("a script is given ", id, ", which is of another world"));
  const auto key = static_cast<lua_Integer>(std::hash<Ref<Entity>>()(object));
  handles_.Push(lua);
  if (lua_rawgeti(lua, -1, key) == LUA_TNIL) {
    lua_pop(lua, 1);
    ::new (lua_newuserdatauv(lua, sizeof(Ref<Entity>), 0)) Ref<Entity>();
    of_handles_.Push(lua);
    lua_setmetatable(lua, -2);
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, -3, key);
  }
  auto& held = *static_cast<Ref<Entity>*>(lua_touserdata(lua, -1));
  if (!held) held = object;
  lua_remove(lua, -2);
}

void ScriptValues::PushObject(lua_State* lua, Ref<Entity> object) {
  object ? PushHandle(lua, object) : lua_pushnil(lua);
}

// A nil in a list would end it early, so there a deleted object stays a handle.
void ScriptValues::PushScalar(lua_State* lua, const Prop& value, bool is_in_list) {
  switch (value.GetKind()) {
    case Prop::Kind::kBool:
      return lua_pushboolean(lua, value.Bool() ? 1 : 0);
    case Prop::Kind::kInteger:
      return lua_pushinteger(lua, value.Integer());
    case Prop::Kind::kReal:
      return lua_pushnumber(lua, value.Number());
    case Prop::Kind::kText:
      return PushText(lua, value.Text());
    case Prop::Kind::kLink:
      return is_in_list ? PushHandle(lua, value.Link()) : PushObject(lua, value.Link());
    default:
      return lua_pushnil(lua);
  }
}

// NOLINTBEGIN(misc-no-recursion): Lua's stack bounds the first, and kMaxPropNesting the others.

void ScriptValues::PushCopy(lua_State* lua, const Prop& value) {
  luaL_checkstack(lua, 6, "a value nests too deep");
  if (!IsContainer(value)) return PushScalar(lua, value, false);
  machine_.budget->Charge(lua, kBytesOfValue);
  lua_newtable(lua);
  if (IsList(value)) {
    lua_Integer position = 0;
    for (const Prop& element : value.Elements()) {
      IsContainer(element) ? PushCopy(lua, element) : PushScalar(lua, element, true);
      lua_rawseti(lua, -2, ++position);
      machine_.budget->Charge(lua, kBytesOfValue);
    }
    return;
  }
  for (const auto& [key, part] : value.Entries()) {
    PushText(lua, key);
    PushCopy(lua, part);
    lua_rawset(lua, -3);
  }
}

// --- From Lua to the world ---

// A copy of a view costs nothing now, but all of it is going to be saved.
void ScriptValues::Weigh(lua_State* lua, const Prop& value, int depth) {
  const bool is_text = value.GetKind() == Prop::Kind::kText;
  machine_.budget->Charge(lua, kBytesOfValue + (is_text ? value.Text().size() : 0));
  if (!IsContainer(value)) return;
  if (depth >= kMaxPropNesting) RefuseDepth();
  if (IsList(value)) {
    for (const Prop& element : value.Elements()) Weigh(lua, element, depth + 1);
    return;
  }
  for (const auto& [key, part] : value.Entries()) {
    machine_.budget->Charge(lua, key.size());
    Weigh(lua, part, depth + 1);
  }
}

Prop ScriptValues::ToProp(lua_State* lua, int index, int depth) {
  switch (lua_type(lua, index)) {
    case LUA_TNONE:
    case LUA_TNIL:
      return {};
    case LUA_TBOOLEAN:
      return lua_toboolean(lua, index) != 0;
    case LUA_TNUMBER:
      if (lua_isinteger(lua, index) != 0) return lua_tointeger(lua, index);
      return lua_tonumber(lua, index);
    case LUA_TSTRING:
      machine_.budget->Charge(lua, lua_rawlen(lua, index));
      return TextAt(lua, index);
    case LUA_TTABLE:
      return TableToProp(lua, index, depth);
    default:
      if (const std::optional<Ref<Entity>> object = HandleAt(lua, index)) return *object;
      throw Error(Concat("a ", luaL_typename(lua, index),
                         " cannot be saved; props hold bools, numbers, text, objects and tables of "
                         "those, so store a name, and look it up when it is needed"));
  }
}

Prop ScriptValues::TableToProp(lua_State* lua, int index, int depth) {
  if (View* const view = ViewAt(lua, index)) {
    Prop value = views.ValueOf(*view);
    Weigh(lua, value, depth);
    return value;
  }
  if (depth >= kMaxPropNesting) RefuseDepth();
  luaL_checkstack(lua, 6, nullptr);
  if (luaL_getmetafield(lua, index, "__contents") == LUA_TTABLE) {  // It is frozen.
    Prop contents = TableToProp(lua, lua_gettop(lua), depth + 1);
    lua_pop(lua, 1);
    return contents;
  }
  if (lua_getmetatable(lua, index) != 0)
    throw Error("a table with a metatable cannot be saved, since it would come back without that");

  // A table with gaps can claim any length.
  const std::size_t length = std::min<std::size_t>(lua_rawlen(lua, index), INT32_MAX);
  machine_.budget->Charge(lua, sizeof(Prop) * (length + 1));
  std::vector<Prop> elements(length);
  std::vector<Prop::Entry> entries;
  std::size_t count = 0;
  for (lua_pushnil(lua); lua_next(lua, index) != 0; lua_pop(lua, 1), ++count) {
    const lua_Integer position = IntegerKeyAt(lua, -2).value_or(0);
    if (position >= 1 && position <= std::ssize(elements)) {
      elements[static_cast<std::size_t>(position - 1)] = ToProp(lua, lua_gettop(lua), depth + 1);
    } else if (lua_type(lua, -2) == LUA_TSTRING) {
      machine_.budget->Charge(lua, kBytesOfValue + lua_rawlen(lua, -2));
      entries.push_back({std::string(TextAt(lua, -2)), ToProp(lua, lua_gettop(lua), depth + 1)});
    } else {
      RefuseKey(lua, lua_gettop(lua) - 1);
    }
  }
  if (!elements.empty()) {
    if (entries.empty() && count == elements.size()) return Prop::List(std::move(elements));
    lua_pushinteger(lua, std::ssize(elements));
    RefuseKey(lua, lua_gettop(lua));
  }
  std::ranges::sort(entries, {}, &Prop::Entry::key);  // Lua's own order differs from run to run.
  Prop map = Prop::Map();
  for (Prop::Entry& entry : entries) PutProp(map, {&entry.key, 1}, std::move(entry.value));
  return map;
}

// It may be one of the game's own, which must have it back when the call ends.
void ScriptValues::KeepContentsOf(lua_State* lua, int index) {
  lua_pushvalue(lua, index);
  Anchor table(lua);
  lua_newtable(lua);
  CopyContents(lua, index, lua_gettop(lua));
  borrowed_.emplace_back(std::move(table), Anchor(lua));
}

// The table has just been stored there. A frozen one is a constant, and stays what it is.
void ScriptValues::Adopt(lua_State* lua, int index, View& whole, const std::string& key) {
  if (lua_type(lua, index) != LUA_TTABLE) return;
  if (View* const view = ViewAt(lua, index)) {
    views.Attach(*view, whole, key);
    return;
  }
  luaL_checkstack(lua, 6, nullptr);
  if (lua_getmetatable(lua, index) != 0) return lua_pop(lua, 1);
  View& view = views.OfNothing();
  if (!views.Attach(view, whole, key)) return;
  if (machine_.IsStateOfGame()) KeepContentsOf(lua, index);
  for (lua_pushnil(lua); lua_next(lua, index) != 0; lua_pop(lua, 1)) {
    const std::optional<lua_Integer> position = IntegerKeyAt(lua, -2);
    if (lua_type(lua, -1) == LUA_TTABLE)
      Adopt(lua, lua_gettop(lua), view, position ? Concat(*position - 1) : Concat(TextAt(lua, -2)));
    lua_pushvalue(lua, -2);
    lua_pushnil(lua);
    lua_rawset(lua, index);
  }
  MakeTableOf(lua, index, view);
}

// NOLINTEND(misc-no-recursion)

void ScriptValues::Store(lua_State* lua, View& whole, const std::string& key, int index) {
  views.Write(whole, key, ToProp(lua, index, Views::DepthOf(whole)));
  Adopt(lua, index, whole, key);
}

std::optional<Ref<Entity>> ScriptValues::HandleAt(lua_State* lua, int index) const {
  if (lua_type(lua, index) != LUA_TUSERDATA || lua_getmetatable(lua, index) == 0)
    return std::nullopt;
  const bool is_handle = lua_topointer(lua, -1) == address_of_handles_;
  lua_pop(lua, 1);
  if (!is_handle) return std::nullopt;
  return *static_cast<const Ref<Entity>*>(lua_touserdata(lua, index));
}

// --- Views ---

void ScriptValues::MakeTableOf(lua_State* lua, int table, View& view) {
  machine_.budget->Charge(lua, kBytesOfView);
  const int number = static_cast<int>(view_of_table_.size()) + 1;
  tables_.Push(lua);
  lua_pushvalue(lua, table);
  lua_rawseti(lua, -2, number);
  lua_pop(lua, 1);
  view.table = number;
  view_of_table_[lua_topointer(lua, table)] = &view;
  of_views_.Push(lua);
  lua_setmetatable(lua, table);
}

View* ScriptValues::ViewAt(lua_State* lua, int index) const {
  const auto found = view_of_table_.find(lua_topointer(lua, index));
  return found == view_of_table_.end() ? nullptr : found->second;
}

View& ScriptValues::RequireView(lua_State* lua, int index) const {
  RequireCall(lua);
  View* const view = ViewAt(lua, index);
  if (view == nullptr) throw Error("this table is from an earlier call; keep its object instead");
  return *view;
}

void ScriptValues::PushPart(lua_State* lua, View& whole, const std::string& key, const Prop& value,
                            bool is_in_list) {
  if (!IsContainer(value)) return PushScalar(lua, value, is_in_list);
  View& part = views.OfPart(whole, key);
  if (part.table == 0) {
    lua_newtable(lua);
    return MakeTableOf(lua, lua_gettop(lua), part);
  }
  tables_.Push(lua);
  lua_rawgeti(lua, -1, part.table);
  lua_remove(lua, -2);
}

}  // namespace shardkeep::detail
