// Makes the globals that scripts see. The rules are in Lua, in ../sandbox.
#pragma once

#include "lua/script_set.h"

namespace shardkeep::detail {

// The table on top of the stack has globals to add to the safe parts of Lua's own libraries. The
// state's own globals stay as they are, but not the methods of its strings.
void MakeSandbox(lua_State* lua, bool is_state_of_game, ScriptSet& set);

// Pushes the function of a file, whose globals are the table that it pops.
void Compile(lua_State* lua, const std::string& name, std::string_view source);

// Gives text the methods of a set's own `string` table, and puts the old ones back when it is
// destroyed. They belong to the whole state, which may be the game's. It must be outside Protect.
class StringMethods {
 public:
  StringMethods(Machine& machine, const ScriptSet* set);  // With null, it only puts them back.
  StringMethods(const StringMethods&) = delete;
  StringMethods& operator=(const StringMethods&) = delete;
  ~StringMethods();

 private:
  lua_State* lua_;
  int top_;
};

}  // namespace shardkeep::detail
