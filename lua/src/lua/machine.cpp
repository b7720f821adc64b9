#include "lua/machine.h"

#include <shardkeep/host/replies.h>

#include "base/at_scope_exit.h"
#include "base/concat.h"
#include "base/words.h"

static_assert(LUA_VERSION_NUM == 504, "Shardkeep's scripts need Lua 5.4");
static_assert(sizeof(lua_Integer) == sizeof(std::int64_t), "integers must stay exact");

namespace shardkeep::detail {
namespace {

// The length of the "quest.lua:12: " that starts `message`, or 0.
std::size_t LengthOfPlace(std::string_view message) {
  const std::size_t end = message.find(": ");
  const std::size_t colon = message.substr(0, end).rfind(':');
  if (end == std::string_view::npos || colon == std::string_view::npos) return 0;
  const std::string file = Lowercase(message.substr(0, colon));
  const bool is_script = file.ends_with(".lua") || file == kSandboxChunk;
  return is_script && ParseInteger<int>(message.substr(colon + 1, end - colon - 1)) ? end + 2 : 0;
}

// A message handler. Lua itself gives no place for assert, nor for an error that is not text.
int AddPlace(lua_State* lua) {
  std::string_view message = "an error with no message";
  if (lua_isstring(lua, 1) != 0) message = TextAt(lua, 1);
  if (message.starts_with(Concat(kSandboxChunk, ":")))
    message.remove_prefix(LengthOfPlace(message));
  PushText(lua, Concat(LengthOfPlace(message) == 0 ? PlaceInScript(lua) : "", message));
  return 1;
}

// A script that catches an error may have thrown a table, and wants that back.
int AddPlaceToText(lua_State* lua) { return lua_type(lua, 1) == LUA_TSTRING ? AddPlace(lua) : 1; }

int RunBody(lua_State* lua) {
  const auto& body = *static_cast<const std::function<void()>*>(lua_touserdata(lua, 1));
  lua_settop(lua, 0);
  body();
  return 0;
}

lua_State* NewState() {
  lua_State* const state = luaL_newstate();
  if (state == nullptr) throw std::bad_alloc();
  return state;
}

}  // namespace

Anchor::Anchor(lua_State* lua) : reference_(luaL_ref(lua, LUA_REGISTRYINDEX)) {
  lua_rawgeti(lua, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  main_thread_ = lua_tothread(lua, -1);
  lua_pop(lua, 1);
}

Anchor& Anchor::operator=(Anchor&& other) noexcept {
  std::swap(main_thread_, other.main_thread_);
  std::swap(reference_, other.reference_);
  return *this;
}

Anchor::~Anchor() {
  if (main_thread_ != nullptr && lua_checkstack(main_thread_, 2) != 0)
    luaL_unref(main_thread_, LUA_REGISTRYINDEX, reference_);
}

std::string_view TextAt(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* const text = luaL_checklstring(lua, index, &size);
  return {text, size};
}

void PushText(lua_State* lua, std::string_view text) {
  lua_pushlstring(lua, text.data(), text.size());
}

// Scripts have a thread of their own, so that their hook leaves the game's alone.
Machine::Machine(lua_State* state)
    : own_state_(state == nullptr ? NewState() : nullptr, lua_close),
      thread_(state == nullptr ? own_state_.get() : state) {
  RequireErrorsAsExceptions();
  lua_State* thread = nullptr;
  Protect([&](lua_State* lua) {
    thread = lua_newthread(lua);
    lua_sethook(thread, nullptr, 0, 0);
    thread_anchor_ = Anchor(lua);
    exists_ = ::new (lua_newuserdatauv(lua, sizeof(bool), 0)) bool(true);
    token_ = Anchor(lua);
    lua_pushliteral(lua, "");
    some_text = Anchor(lua);
  });
  thread_ = thread;
}

Machine::~Machine() { *exists_ = false; }

// Debian's two builds of Lua have the same symbols, so a game can link the wrong one unawares.
void Machine::RequireErrorsAsExceptions() {
  bool has_unwound = false;
  const lua_CFunction fail = [](lua_State* lua) {
    const AtScopeExit note([flag = static_cast<bool*>(lua_touserdata(lua, 1))] { *flag = true; });
    return lua_error(lua);
  };
  if (lua_checkstack(thread_, 2) == 0) throw std::bad_alloc();
  lua_pushcfunction(thread_, fail);
  lua_pushlightuserdata(thread_, &has_unwound);
  lua_pcall(thread_, 1, 0, 0);
  lua_pop(thread_, 1);
  if (!has_unwound) {
    throw Error(
        "this program links a Lua that was built as C, whose errors would skip destructors; link "
        "lua5.4-c++ in the place of lua5.4");
  }
}

void Machine::Protect(const Body& body) {
  lua_State* const lua = thread_;
  if (lua_checkstack(lua, 3) == 0) throw Error("scripts call each other too deeply");
  const int top = lua_gettop(lua);
  const AtScopeExit restore([&] { lua_settop(lua, top); });
  std::exception_ptr from_body;
  std::function<void()> guarded = [&] {
    try {
      body(lua);
    } catch (void*) {  // NOLINT(misc-throw-by-value-catch-by-reference): Lua throws a pointer.
      throw;
    } catch (...) {
      from_body = std::current_exception();
    }
  };
  lua_pushcfunction(lua, AddPlace);
  lua_pushcfunction(lua, RunBody);
  lua_pushlightuserdata(lua, &guarded);
  const bool has_failed = lua_pcall(lua, 1, 0, top + 1) != LUA_OK;

  const std::exception_ptr thrown = std::exchange(thrown_, nullptr);
  if (std::exchange(is_uncatchable_, false)) std::rethrow_exception(thrown);
  if (budget != nullptr && !budget->Overrun().empty()) throw Error(budget->Overrun());
  if (from_body) std::rethrow_exception(from_body);
  if (!has_failed) return;
  if (IsErrorOf(thrown, lua)) std::rethrow_exception(thrown);
  throw Error(std::string(lua_type(lua, -1) == LUA_TSTRING ? TextAt(lua, -1) : ""));
}

bool Machine::TryCall(lua_State* lua) {
  lua_pushcfunction(lua, AddPlaceToText);
  lua_insert(lua, 1);
  const bool has_failed = lua_pcall(lua, lua_gettop(lua) - 2, LUA_MULTRET, 1) != LUA_OK;
  lua_remove(lua, 1);
  if (is_uncatchable_) lua_error(lua);
  if (budget != nullptr) budget->Check(lua);
  if (has_failed && IsErrorOf(thrown_, lua)) {  // A script may pass it on to a player.
    lua_pop(lua, 1);
    PushText(lua, error_of_thrown_);
  }
  return !has_failed;
}

// Whether the error on top of the stack is the one that was raised for that, perhaps with a place.
bool Machine::IsErrorOf(const std::exception_ptr& thrown, lua_State* lua) const {
  if (!thrown || lua_type(lua, -1) != LUA_TSTRING) return false;
  const std::string_view message = TextAt(lua, -1);
  return message == error_of_thrown_ || message.substr(LengthOfPlace(message)) == error_of_thrown_;
}

void Machine::PushNative(lua_State* lua, Native native) {
  token_.Push(lua);
  lua_pushlightuserdata(lua, &natives_.emplace_back(Bound{this, std::move(native)}));
  lua_pushcclosure(lua, CallNative, 2);
}

// For the exception being handled. A refusal is for a player, and so has no place. One of a type
// that is not known is the server's way to undo an action.
void Machine::Keep(lua_State* lua) {
  if (is_uncatchable_) return;
  try {
    throw;
  } catch (const CommandError& refusal) {
    thrown_ = std::current_exception();
    error_of_thrown_ = refusal.what();
    place_of_refusal_ = PlaceInScript(lua);
  } catch (const std::exception& error) {
    thrown_ = nullptr;
    const bool has_place = LengthOfPlace(error.what()) != 0;
    error_of_thrown_ = Concat(has_place ? "" : PlaceInScript(lua), error.what());
  } catch (...) {
    thrown_ = std::current_exception();
    error_of_thrown_ = "the game has thrown";
    is_uncatchable_ = true;
  }
}

int Machine::CallNative(lua_State* lua) {
  if (!*static_cast<const bool*>(lua_touserdata(lua, lua_upvalueindex(1)))) {
    lua_pushliteral(lua, "the scripts that this belongs to are gone");
    return lua_error(lua);
  }
  const auto& [machine, native] = *static_cast<Bound*>(lua_touserdata(lua, lua_upvalueindex(2)));
  try {
    return native(lua);
  } catch (void*) {  // NOLINT(misc-throw-by-value-catch-by-reference)
    throw;
  } catch (...) {
    machine->Keep(lua);
  }
  lua_settop(lua, 0);
  PushText(lua, machine->error_of_thrown_);
  return lua_error(lua);
}

}  // namespace shardkeep::detail
