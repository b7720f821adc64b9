#include "lua/sandbox.h"

#include "base/concat.h"

namespace shardkeep::detail {
namespace {

struct SandboxFile {
  const char* name;
  std::string_view source;
};

// Each is run with a table that has what those before it have returned.
constexpr std::array kSandboxFiles = {
#include "sandbox_files.inc"
};

int CallInner(lua_State* lua) {
  lua_pushvalue(lua, lua_upvalueindex(1));
  lua_insert(lua, 1);
  lua_call(lua, lua_gettop(lua) - 1, LUA_MULTRET);
  return lua_gettop(lua);
}

// `return f(x)` drops the caller's frame if f is in Lua, and then an error in f would have no line.
int AsBuiltIn(lua_State* lua) {
  lua_settop(lua, 1);
  lua_pushcclosure(lua, CallInner, 1);
  return 1;
}

// Pushes a new table of globals with all of Lua's libraries that the sandbox draws on. The base
// library fills the state's own, so that is swapped meanwhile.
void PushLibraries(lua_State* lua) {
  lua_rawgeti(lua, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  const Anchor own_globals(lua);
  lua_newtable(lua);
  lua_rawseti(lua, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  lua_pushcfunction(lua, luaopen_base);
  const int status = lua_pcall(lua, 0, 1, 0);
  own_globals.Push(lua);
  lua_rawseti(lua, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
  if (status != LUA_OK) lua_error(lua);

  constexpr std::array<luaL_Reg, 5> kLibraries = {{{"debug", luaopen_debug},
                                                   {"math", luaopen_math},
                                                   {"string", luaopen_string},
                                                   {"table", luaopen_table},
                                                   {"utf8", luaopen_utf8}}};
  for (const auto& [name, open] : kLibraries) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
    lua_setfield(lua, -2, name);
  }
}

void LoadText(lua_State* lua, const std::string& chunk, std::string_view source) {
  if (luaL_loadbufferx(lua, source.data(), source.size(), chunk.c_str(), "t") != LUA_OK)
    throw Error(std::string(TextAt(lua, -1)));
  lua_insert(lua, -2);
  lua_setupvalue(lua, -2, 1);
}

}  // namespace

void MakeSandbox(lua_State* lua, bool is_state_of_game, ScriptSet& set) {
  const int extras = lua_gettop(lua);
  lua_newtable(lua);
  const int parts = lua_gettop(lua);
  if (is_state_of_game) {
    lua_pushglobaltable(lua);
    lua_setfield(lua, parts, "globals_of_game");
    lua_pushliteral(lua, "");
    if (luaL_getmetafield(lua, -1, "__index") != LUA_TNIL)
      lua_setfield(lua, parts, "string_methods_of_game");
  }
  PushLibraries(lua);
  const int libraries = lua_gettop(lua);
  lua_pushvalue(lua, extras);
  lua_setfield(lua, parts, "extras");
  lua_pushcfunction(lua, AsBuiltIn);
  lua_setfield(lua, parts, "as_built_in");
  for (const auto& [name, source] : kSandboxFiles) {
    lua_pushvalue(lua, libraries);
    LoadText(lua, Concat("=", kSandboxChunk), source);
    lua_pushvalue(lua, parts);
    lua_call(lua, 1, 1);
    lua_setfield(lua, parts, name);
  }
  lua_getfield(lua, parts, "environment");
  for (const auto& [name, anchor] :
       {std::pair("globals", &set.globals), std::pair("string_metatable", &set.string_metatable),
        std::pair("seal", &set.seal)}) {
    lua_getfield(lua, -1, name);
    *anchor = Anchor(lua);
  }
}

void Compile(lua_State* lua, const std::string& name, std::string_view source) {
  LoadText(lua, "@" + name, source);
}

// It keeps a string and the old metatable on the stack, so that putting that back cannot fail.
StringMethods::StringMethods(Machine& machine, const ScriptSet* set)
    : lua_(machine.Thread()), top_(lua_gettop(lua_)) {
  if (lua_checkstack(lua_, 3) == 0) throw std::bad_alloc();
  machine.some_text.Push(lua_);
  if (lua_getmetatable(lua_, -1) == 0) lua_pushnil(lua_);
  if (set == nullptr || !set->string_metatable) return;
  set->string_metatable.Push(lua_);
  lua_setmetatable(lua_, top_ + 1);
}

StringMethods::~StringMethods() {
  lua_settop(lua_, top_ + 2);
  lua_setmetatable(lua_, top_ + 1);
  lua_settop(lua_, top_);
}

}  // namespace shardkeep::detail
