// What stands behind Scripts: it loads a set of scripts, and runs each call as a transaction under
// a budget. A call that a script causes, through a hook of the game's, nests in its caller's of
// both.
#pragma once

#include <set>

#include "lua/script_set.h"
#include "lua/values.h"
#include "lua/world_functions.h"

namespace shardkeep::detail {

class ScriptEngine {
 public:
  ScriptEngine(World& world, ScriptOptions options);
  ScriptEngine(const ScriptEngine&) = delete;
  ScriptEngine& operator=(const ScriptEngine&) = delete;
  ~ScriptEngine();

  // As those of Scripts and ScriptRunner.
  void AddFunction(const std::string& name, ScriptFunction function);
  std::string Load(const ScriptRunner::Setting& setting);
  ScriptReply RunCommand(const std::string& name, Ref<Mobile> character,
                         std::span<const std::string_view> arguments);
  std::string RunAdminCommand(const std::string& name, const std::vector<std::string>& arguments);
  void Fire(std::string_view event, std::span<const Prop> arguments);
  std::string RunOnce(const std::string& name, const std::string& source);

  [[nodiscard]] const ScriptSet& Loaded() const { return *loaded_; }

  std::set<std::string, std::less<>> events = {"login", "logout", "start"};
  std::set<std::string> shared_globals;
  std::set<std::string> reserved_commands;
  WorldRules rules;
  std::function<void(const std::string&)> log;  // For print. If it is null, that is a notice.

 private:
  // These are in engine_loading.cpp.
  void AddDefiningFunctions(lua_State* lua);
  static ScriptSet::Handler HandlerAt(lua_State* lua, int index, std::string_view defined_by);
  void DefineCommand(lua_State* lua, bool is_for_admin);
  void Declare(lua_State* lua, Declaration::Kind kind);
  void MakeDeclarations(const ScriptSet& set);
  void RunStartHooks();
  void ReleaseTimers();
  void PushExtras(lua_State* lua) const;
  void RunFiles(lua_State* lua, const std::map<std::string, std::string>& sources);
  void Seal(lua_State* lua);

  Anchor Bind(lua_State* lua, const std::string& name, ScriptFunction function);
  int Print(lua_State* lua);
  int ProtectedCall(lua_State* lua);

  void Call(const TransactionInfo& info, const Machine::Body& body);
  void CallOutermost(const Machine::Body& body);
  void RunHandler(lua_State* lua, const ScriptSet::Handler& handler,
                  std::span<const Prop> arguments, int results);
  void FireTimer(Ref<GameObject> owner, std::string_view name);
  void NamingRefusal(const std::function<void()>& run) const;
  std::string Printing(const std::function<void()>& run);

  World& world_;
  const ScriptOptions options_;
  Machine machine_{options_.state};
  ScriptValues values_{world_, machine_};
  std::map<std::string, Anchor> shard_functions_;
  std::map<std::string, Anchor> game_functions_;
  std::map<std::string, Anchor> global_functions_;
  std::unique_ptr<ScriptSet> loaded_ = std::make_unique<ScriptSet>();
  ScriptLimits limits_;
  std::vector<Declaration> declared_;  // The world has these.
  bool has_loaded_ = false;

  ScriptSet* loading_ = nullptr;                     // While its files run,
  std::vector<std::string> admin_commands_of_game_;  // and the names that they cannot have.
  std::string* printed_ = nullptr;                   // While an operator waits for the output.
};

}  // namespace shardkeep::detail
