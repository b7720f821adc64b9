#include "lua/engine.h"

#include <shardkeep/host/replies.h>

#include "admin/game_commands.h"
#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/words.h"
#include "engine/operations.h"
#include "lua/sandbox.h"
#include "world/timer_control.h"

namespace shardkeep::detail {
namespace {

class ArgumentError : public Error {
 public:
  using Error::Error;
};

// Nil is no text. Anything else that is not text is a slip, which a player must not be shown.
std::string TextReturned(lua_State* lua, int index, const ScriptSet::Handler& handler) {
  if (lua_isnil(lua, index)) return "";
  if (lua_isstring(lua, index) != 0) return std::string(TextAt(lua, index));
  throw Error(Concat(handler.place, "this function has returned a ", luaL_typename(lua, index),
                     " where its reply belongs; return text or nothing, or call shard.refuse"));
}

}  // namespace

void ThrowAboutArgument(std::size_t position, const Error& error) {
  throw ArgumentError(Concat("argument ", position + 1, ": ", error.what()));
}

ScriptEngine::ScriptEngine(World& world, ScriptOptions options)
    : world_(world), options_(std::move(options)) {
  rules.is_timer = [this](const std::string& name) { return loaded_->timers.contains(name); };
  machine_.Protect([&](lua_State* lua) {
    for (auto& [name, function] : WorldFunctions(world_, options_, rules))
      shard_functions_[name] = Bind(lua, "shard." + name, std::move(function));
    AddDefiningFunctions(lua);
    machine_.PushNative(lua, std::bind_front(&ScriptEngine::Print, this));
    global_functions_["print"] = Anchor(lua);
    machine_.PushNative(lua, std::bind_front(&ScriptEngine::ProtectedCall, this));
    global_functions_["pcall"] = Anchor(lua);
  });
  TimerControl(world_).SetScriptHook(std::bind_front(&ScriptEngine::FireTimer, this));
}

ScriptEngine::~ScriptEngine() { TimerControl(world_).SetScriptHook(nullptr); }

void ScriptEngine::AddFunction(const std::string& name, ScriptFunction function) {
  if (game_functions_.contains(name))
    throw Error(Concat("the game adds the function ", Printable(name), " twice"));
  machine_.Protect([&](lua_State* lua) {
    game_functions_[name] = Bind(lua, "game." + name, std::move(function));
  });
}

Anchor ScriptEngine::Bind(lua_State* lua, const std::string& name, ScriptFunction function) {
  machine_.PushNative(lua, [this, name, function = std::move(function)](lua_State* caller) {
    constexpr std::size_t kBytesOfChange = 256;
    values_.RequireCall(caller);
    while (lua_gettop(caller) > 0 && lua_isnil(caller, -1)) lua_pop(caller, 1);
    std::vector<Prop> arguments;
    arguments.reserve(static_cast<std::size_t>(lua_gettop(caller)));
    for (int index = 1; index <= lua_gettop(caller); ++index)
      arguments.push_back(values_.ToProp(caller, index));
    const std::uint64_t changes = world_.ChangeCount();
    Prop result;
    try {
      result = function(arguments);
    } catch (const ArgumentError& error) {
      throw Error(Concat(name, ": ", error.what()));
    }
    if (world_.ChangeCount() != changes) machine_.budget->Charge(caller, kBytesOfChange);
    values_.views.ForgetFields();  // The game may hold an Editor, and change through that.
    values_.PushCopy(caller, result);
    return 1;
  });
  return Anchor(lua);
}

int ScriptEngine::Print(lua_State* lua) {
  std::string line;
  for (int index = 1; index <= lua_gettop(lua); ++index) {
    luaL_tolstring(lua, index, nullptr);
    if (machine_.budget != nullptr) machine_.budget->Charge(lua, lua_rawlen(lua, -1) + 1);
    line += Concat(index > 1 ? " " : "", TextAt(lua, -1));
    lua_pop(lua, 1);
  }
  if (printed_ != nullptr) {
    *printed_ += line + "\n";
  } else if (log) {
    log(PlaceInScript(lua) + line);
  } else {
    Notify(world_, PlaceInScript(lua) + Printable(line));
  }
  return 0;
}

// What the function had done before its error is undone, as if the error had not been caught.
int ScriptEngine::ProtectedCall(lua_State* lua) {
  struct HasFailed : std::exception {};
  luaL_checkany(lua, 1);
  bool has_worked = true;
  try {
    if (values_.is_in_call) {
      const std::size_t mark = values_.views.Mark();
      world_.Transact({.action = "pcall"}, [&] {
        if (machine_.TryCall(lua)) return;
        values_.views.BeforeUndoTo(mark);
        throw HasFailed();
      });
    } else {
      has_worked = machine_.TryCall(lua);
    }
  } catch (const HasFailed&) {
    values_.views.ForgetFields();
    has_worked = false;
  }
  luaL_checkstack(lua, 1, nullptr);
  lua_pushboolean(lua, has_worked ? 1 : 0);
  lua_insert(lua, 1);
  return lua_gettop(lua);
}

void ScriptEngine::Call(const TransactionInfo& info, const Machine::Body& body) {
  if (loading_ != nullptr) throw Error("no script can be called while scripts load");
  world_.Transact(info, [&] {
    if (!values_.is_in_call) return CallOutermost(body);
    const std::size_t mark = values_.views.Mark();
    try {
      machine_.Protect(body);
    } catch (...) {
      values_.views.BeforeUndoTo(mark);
      throw;
    }
  });
}

void ScriptEngine::CallOutermost(const Machine::Body& body) {
  std::exception_ptr failure;
  try {
    const StringMethods methods(machine_, loaded_.get());
    const Machine::Limited limited(machine_, limits_);
    values_.is_in_call = true;
    machine_.Protect(body);
  } catch (...) {
    failure = std::current_exception();
  }
  values_.is_in_call = false;
  machine_.Protect([&](lua_State* lua) {
    values_.EndCall(lua);
    if (!loaded_->check_locals) return;
    loaded_->check_locals.Push(lua);
    lua_call(lua, 0, 1);
    if (!failure && !lua_isnil(lua, -1)) throw Error(std::string(TextAt(lua, -1)));
  });
  if (failure) std::rethrow_exception(failure);
}

void ScriptEngine::RunHandler(lua_State* lua, const ScriptSet::Handler& handler,
                              std::span<const Prop> arguments, int results) {
  handler.function.Push(lua);
  for (const Prop& argument : arguments) values_.PushCopy(lua, argument);
  lua_call(lua, static_cast<int>(arguments.size()), results);
}

ScriptReply ScriptEngine::RunCommand(const std::string& name, Ref<Mobile> character,
                                     std::span<const std::string_view> arguments) {
  const auto found = loaded_->commands.find(name);
  if (found == loaded_->commands.end()) throw CommandError("unknown command " + name);
  const ScriptSet::Handler& command = found->second;
  if (!FitsUsage(arguments.size(), command.usage))
    throw CommandError(std::string(Trim(Concat("usage: ", name, " ", command.usage))));
  std::vector<Prop> values = {character};
  values.insert(values.end(), arguments.begin(), arguments.end());
  ScriptReply reply;
  Call({name, character}, [&](lua_State* lua) {
    RunHandler(lua, command, values, 2);
    reply.text = TextReturned(lua, 1, command);
    if (lua_isnil(lua, 2) || lua_type(lua, 2) == LUA_TNUMBER) return;  // As after gsub.
    if (!lua_istable(lua, 2))
      throw Error(command.place + "this function's second result is not a list of lines");
    for (lua_Integer line = 1; lua_geti(lua, 2, line) != LUA_TNIL; ++line, lua_pop(lua, 1)) {
      reply.lines.push_back(TextReturned(lua, 3, command));
      machine_.budget->Charge(lua, sizeof(std::string) + reply.lines.back().size());
    }
  });
  return reply;
}

// For a call that no player has made. Whoever reads of its refusal needs the line.
void ScriptEngine::NamingRefusal(const std::function<void()>& run) const {
  try {
    run();
  } catch (const CommandError& refusal) {
    throw Error(machine_.PlaceOfRefusal() + refusal.what());
  }
}

std::string ScriptEngine::Printing(const std::function<void()>& run) {
  std::string printed;
  const AtScopeExit restore(
      [this, outer = std::exchange(printed_, &printed)] { printed_ = outer; });
  NamingRefusal(run);
  return printed;
}

std::string ScriptEngine::RunAdminCommand(const std::string& name,
                                          const std::vector<std::string>& arguments) {
  const ScriptSet::Handler& command = loaded_->admin_commands.at(name);
  const std::vector<Prop> values(arguments.begin(), arguments.end());
  return Printing([&] {
    Call({name}, [&](lua_State* lua) {
      RunHandler(lua, command, values, 1);
      *printed_ += TextReturned(lua, 1, command);
    });
  });
}

// Its globals are its own, since they plainly end with it. Behind them are those of the others.
std::string ScriptEngine::RunOnce(const std::string& name, const std::string& source) {
  return Printing([&] {
    Call({"script"}, [&](lua_State* lua) {
      lua_newtable(lua);
      lua_newtable(lua);
      loaded_->globals.Push(lua);
      lua_setfield(lua, -2, "__index");
      lua_setmetatable(lua, -2);
      Compile(lua, name, source);
      lua_call(lua, 0, 1);
      if (!lua_isnil(lua, 1)) *printed_ += luaL_tolstring(lua, 1, nullptr);
    });
  });
}

void ScriptEngine::Fire(std::string_view event, std::span<const Prop> arguments) {
  if (!events.contains(event))
    throw Error(Concat("the event \"", Printable(event), "\" is fired with no AddEvent"));
  const auto hooks = loaded_->hooks.equal_range(event);
  if (hooks.first == hooks.second) return;
  const bool has_actor = !arguments.empty() && arguments[0].GetKind() == Prop::Kind::kLink;
  Call({event, has_actor ? arguments[0].Link() : nullptr}, [&](lua_State* lua) {
    for (auto hook = hooks.first; hook != hooks.second; ++hook)
      RunHandler(lua, hook->second, arguments, 0);
  });
}

void ScriptEngine::FireTimer(Ref<GameObject> owner, std::string_view name) {
  const auto timer = loaded_->timers.find(name);
  if (timer == loaded_->timers.end())
    throw Error(Concat("no script defines the timer \"", Printable(name), "\""));
  const Prop argument = owner;
  NamingRefusal([&] {
    Call({name, owner}, [&](lua_State* lua) { RunHandler(lua, timer->second, {&argument, 1}, 0); });
  });
}

}  // namespace shardkeep::detail
