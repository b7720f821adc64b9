// How a set of scripts is loaded. Its files may only define things, so a load that fails has
// changed nothing, and the old set stays.
#include "admin/game_commands.h"
#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/words.h"
#include "config/script_files.h"
#include "engine/transactions.h"
#include "lua/engine.h"
#include "lua/sandbox.h"
#include "world/saved_names.h"
#include "world/timer_control.h"

namespace shardkeep::detail {
namespace {

void PushTableOf(lua_State* lua, const std::map<std::string, Anchor>& functions) {
  lua_newtable(lua);
  for (const auto& [name, function] : functions) {
    function.Push(lua);
    lua_setfield(lua, -2, name.c_str());
  }
}

void Define(ScriptSet::Handlers& handlers, std::string_view what, const std::string& name,
            ScriptSet::Handler handler) {
  const auto [other, is_new] = handlers.try_emplace(name, std::move(handler));
  if (is_new) return;
  const std::string& place = other->second.place;
  throw Error(Concat("the ", what, " \"", Printable(name), "\" is defined already, at ",
                     place.substr(0, place.rfind(':'))));
}

std::string Counted(std::size_t count, std::string_view noun) {
  return Concat(count, " ", noun, count == 1 ? "" : "s");
}

}  // namespace

ScriptSet::Handler ScriptEngine::HandlerAt(lua_State* lua, int index, std::string_view defined_by) {
  bool fits = lua_gettop(lua) == index && lua_isfunction(lua, index);
  for (int text = 1; text < index; ++text) fits = fits && lua_type(lua, text) == LUA_TSTRING;
  if (!fits) throw Error(Concat("write it as ", defined_by));
  return {Anchor(lua), PlaceInScript(lua)};
}

void ScriptEngine::DefineCommand(lua_State* lua, bool is_for_admin) {
  ScriptSet::Handler handler =
      HandlerAt(lua, 3,
                is_for_admin ? R"(shard.admin_command("name", "USAGE", function(...) end))"
                             : R"(shard.command("name", "USAGE", function(player, ...) end))");
  const std::string name(TextAt(lua, 1));
  handler.usage = TextAt(lua, 2);
  const std::string_view what = is_for_admin ? "admin command" : "command";
  if (!IsCommandName(name) || name.starts_with('-') || !IsPrintable(name))
    throw Error(Concat("the ", what, " \"", Printable(name), "\" must be one word in lower case"));
  if (is_for_admin ? std::ranges::count(admin_commands_of_game_, name) > 0
                   : reserved_commands.contains(name))
    throw Error(Concat("the game has a ", what, " \"", name, "\" of its own"));
  if (!is_for_admin) loading_->usages.emplace(name, handler.usage);
  Define(is_for_admin ? loading_->admin_commands : loading_->commands, what, name,
         std::move(handler));
}

void ScriptEngine::Declare(lua_State* lua, Declaration::Kind kind) {
  const bool is_index = kind == Declaration::Kind::kIndex;
  const bool is_unique = is_index && lua_type(lua, 4) == LUA_TSTRING && TextAt(lua, 4) == "unique";
  bool fits = lua_gettop(lua) == (is_unique ? 4 : 3);
  for (int text = 1; text <= 3; ++text) fits = fits && lua_type(lua, text) == LUA_TSTRING;
  if (!fits) {
    throw Error(
        is_index
            ? R"(write it as shard.index("fame", "Mobile", "props.fame"), perhaps with "unique")"
            : R"(write it as shard.conserve("tokens", "Mobile", "props.tokens"))");
  }
  const Declaration declared{kind, std::string(TextAt(lua, 1)),
                             &ClassNamed(world_, std::string(TextAt(lua, 2))),
                             std::string(TextAt(lua, 3)), is_unique};
  static_cast<void>(FieldsOf(world_).KeysOf(*declared.type, declared.path));
  if (has_loaded_ && std::ranges::count(declared_, declared) == 0) {
    throw Error(
        declared.Title() +
        " is new, and to make it would stall the game; that takes a restart, or admin deploy");
  }
  loading_->declarations.push_back(declared);
}

void ScriptEngine::MakeDeclarations(const ScriptSet& set) {
  for (const Declaration& declaration : set.declarations) {
    if (std::ranges::count(declared_, declaration) > 0) continue;
    try {
      declaration.MakeIn(world_);
    } catch (const Error& error) {
      throw Error(Concat(declaration.Title(), ": ", error.what()));
    }
    declared_.push_back(declaration);
  }
}

void ScriptEngine::RunStartHooks() {
  if (!loaded_->hooks.contains("start")) return;
  world_.Transact({.action = "start scripts"}, [&] {
    NamingRefusal([&] { Fire("start", {}); });
    static_cast<void>(TransactionsOf(world_).RehearseCommit());  // The caller's may be open.
  });
}

// The new scripts may have mended what made them fail.
void ScriptEngine::ReleaseTimers() {
  TimerControl timers(world_);
  for (const HeldTimer& held : timers.Held()) {
    if (held.name.starts_with(saved::kScriptTimer) && held.cause != kHeldByOperator)
      timers.Release(held);
  }
}

void ScriptEngine::AddDefiningFunctions(lua_State* lua) {
  const auto add = [&](const char* name, std::function<void(lua_State*)> define) {
    machine_.PushNative(lua, [this, name, define = std::move(define)](lua_State* caller) {
      if (loading_ == nullptr) {
        throw Error(Concat("shard.", name,
                           " is for the top of a file in the scripts' directory, since a later one "
                           "would be gone after a restart"));
      }
      define(caller);
      return 0;
    });
    shard_functions_[name] = Anchor(lua);
  };
  add("command", [this](lua_State* caller) { DefineCommand(caller, false); });
  add("admin_command", [this](lua_State* caller) { DefineCommand(caller, true); });
  add("index", [this](lua_State* caller) { Declare(caller, Declaration::Kind::kIndex); });
  add("conserve", [this](lua_State* caller) { Declare(caller, Declaration::Kind::kTotal); });
  add("timer", [this](lua_State* caller) {
    ScriptSet::Handler handler =
        HandlerAt(caller, 2, R"(shard.timer("name", function(owner) end))");
    Define(loading_->timers, "timer", std::string(TextAt(caller, 1)), std::move(handler));
  });
  add("on", [this](lua_State* caller) {
    ScriptSet::Handler handler = HandlerAt(caller, 2, R"(shard.on("login", function(...) end))");
    const std::string_view event = TextAt(caller, 1);
    if (!events.contains(event)) {
      throw Error(
          Concat("this game has no event \"", Printable(event), "\"; it has ", Join(events, ", ")));
    }
    loading_->hooks.emplace(event, std::move(handler));
  });
}

void ScriptEngine::PushExtras(lua_State* lua) const {
  PushTableOf(lua, global_functions_);
  PushTableOf(lua, shard_functions_);
  lua_setfield(lua, -2, "shard");
  PushTableOf(lua, game_functions_);
  lua_setfield(lua, -2, "game");
  for (const std::string& name : shared_globals) {
    if (lua_getglobal(lua, name.c_str()) == LUA_TNIL)
      throw Error(Concat("the game shares the global ", name, ", which its lua_State lacks"));
    lua_setfield(lua, -2, name.c_str());
  }
}

void ScriptEngine::RunFiles(lua_State* lua, const std::map<std::string, std::string>& sources) {
  for (const auto& [name, source] : sources) {
    loading_->globals.Push(lua);
    Compile(lua, name, source);
    lua_call(lua, 0, 0);
  }
}

void ScriptEngine::Seal(lua_State* lua) {
  ScriptSet& set = *loading_;
  set.seal.Push(lua);
  lua_newtable(lua);
  const auto add_roots = [&](const auto& handlers) {
    for (const auto& [name, handler] : handlers) {
      handler.function.Push(lua);
      lua_rawseti(lua, -2, static_cast<lua_Integer>(lua_rawlen(lua, -2)) + 1);
    }
  };
  for (const auto* handlers : {&set.commands, &set.admin_commands, &set.timers})
    add_roots(*handlers);
  add_roots(set.hooks);
  lua_call(lua, 1, 1);
  if (!lua_isnil(lua, -1)) set.check_locals = Anchor(lua);
}

std::string ScriptEngine::Load(const ScriptRunner::Setting& setting) {
  constexpr std::chrono::seconds kLeastTimeToLoad{2};
  if (values_.is_in_call || loading_ != nullptr) throw Error("a script cannot load the scripts");
  std::map<std::string, std::string> sources;
  if (!setting.directory.empty()) sources = ReadScriptsIn(setting.directory);
  admin_commands_of_game_ = setting.admin_commands;

  auto set = std::make_unique<ScriptSet>();
  {
    loading_ = set.get();
    const AtScopeExit end([this] { loading_ = nullptr; });
    const StringMethods of_game(machine_, nullptr);  // Opening the string library replaces them.
    machine_.Protect([&](lua_State* lua) {
      PushExtras(lua);
      MakeSandbox(lua, machine_.IsStateOfGame(), *set);
    });
    const StringMethods methods(machine_, set.get());
    const Machine::Limited limited(
        machine_, {std::max<std::chrono::milliseconds>(setting.limits.time, kLeastTimeToLoad),
                   setting.limits.memory});
    machine_.Protect([&](lua_State* lua) {
      RunFiles(lua, sources);
      Seal(lua);
    });
  }

  MakeDeclarations(*set);
  std::swap(loaded_, set);
  const ScriptLimits old_limits = std::exchange(limits_, setting.limits);
  try {
    if (setting.runs_start_hooks) RunStartHooks();
  } catch (...) {
    std::swap(loaded_, set);
    limits_ = old_limits;
    throw;
  }
  has_loaded_ = true;
  ReleaseTimers();
  return Concat("loaded ", Counted(sources.size(), "script"), " from ", setting.directory,
                ", with ", Counted(loaded_->commands.size(), "command"));
}

}  // namespace shardkeep::detail
