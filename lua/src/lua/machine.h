// Runs Lua for a world, and carries errors across the border in both directions.
//
// Lua is built as C++, so its errors are exceptions and run destructors. But it takes any other
// exception for one of its own, and loses it. So these hold:
//
//   - Every use of the Lua API that can fail is inside Protect.
//   - Every C++ function that Lua calls is a Native. What it throws becomes a Lua error, and is
//     kept, so that Protect can throw the same again.
//   - No destructor inside Protect uses the stack, which is not its own while an error passes.
#pragma once

#include <shardkeep/world/world.h>

#include <deque>

#include "lua/budget.h"

namespace shardkeep::detail {

// A Lua value that C++ holds on to. It must not outlive its Machine.
class Anchor {
 public:
  Anchor() = default;
  explicit Anchor(lua_State* lua);  // Takes the value on top of the stack.
  Anchor(Anchor&& other) noexcept { *this = std::move(other); }
  Anchor& operator=(Anchor&& other) noexcept;
  ~Anchor();

  void Push(lua_State* lua) const { lua_rawgeti(lua, LUA_REGISTRYINDEX, reference_); }
  explicit operator bool() const { return reference_ != LUA_NOREF; }

 private:
  lua_State* main_thread_ = nullptr;
  int reference_ = LUA_NOREF;
};

// Good while the value is on the stack. It must be a string or a number.
std::string_view TextAt(lua_State* lua, int index);
void PushText(lua_State* lua, std::string_view text);

class Machine {
 public:
  using Native = std::function<int(lua_State*)>;
  using Body = std::function<void(lua_State*)>;

  // Gives it a budget, until this is destroyed.
  class Limited {
   public:
    Limited(Machine& machine, const ScriptLimits& limits)
        : machine_(machine), budget_(machine.thread_, limits) {
      machine_.budget = &budget_;
    }
    ~Limited() { machine_.budget = nullptr; }

   private:
    Machine& machine_;
    Budget budget_;
  };

  // With a null state, it makes one.
  explicit Machine(lua_State* state);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  // Runs `body` with an empty stack. If Lua raises an error, it throws.
  void Protect(const Body& body);

  // For a script's own pcall: calls the function at the bottom of the stack with the rest. Returns
  // false, with the error on the stack, if that failed. What no script may catch goes on.
  bool TryCall(lua_State* lua);

  // The function lasts as long as this does. A Lua value of it that outlives this raises an error.
  void PushNative(lua_State* lua, Native native);

  [[nodiscard]] lua_State* Thread() const { return thread_; }
  [[nodiscard]] bool IsStateOfGame() const { return own_state_ == nullptr; }

  // Of the latest CommandError that a script has met.
  [[nodiscard]] const std::string& PlaceOfRefusal() const { return place_of_refusal_; }

 private:
  std::unique_ptr<lua_State, void (*)(lua_State*)> own_state_;  // Before each Anchor.

 public:
  Budget* budget = nullptr;  // While a script runs.
  Anchor some_text;          // To push it cannot fail.

 private:
  struct Bound {
    Machine* machine;
    Native native;
  };

  static int CallNative(lua_State* lua);
  void Keep(lua_State* lua);
  [[nodiscard]] bool IsErrorOf(const std::exception_ptr& thrown, lua_State* lua) const;
  void RequireErrorsAsExceptions();

  lua_State* thread_;
  Anchor thread_anchor_;
  Anchor token_;  // A userdata that says whether this still exists.
  bool* exists_ = nullptr;
  std::deque<Bound> natives_;

  // The exception behind the latest error that a Native has raised, and that error.
  std::exception_ptr thrown_;
  std::string error_of_thrown_;
  std::string place_of_refusal_;
  bool is_uncatchable_ = false;
};

}  // namespace shardkeep::detail
