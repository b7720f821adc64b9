// Holds one call of a script to its limits.
//
// A hook looks at the clock every few instructions, and the state's allocator is wrapped to count
// bytes. Once the budget is spent, every further instruction raises the same error, so no script
// can catch it and go on.
#pragma once

#include <shardkeep/host/script_runner.h>

#include <lua.hpp>
#include <optional>

namespace shardkeep::detail {

// "quest.lua:12: ", for the innermost running line of a script; empty if there is none.
std::string PlaceInScript(lua_State* lua);

// The name of the chunks that are the library's own.
inline constexpr std::string_view kSandboxChunk = "shardkeep";

class Budget {
 public:
  // It is in force for `thread`, and those made from it, until it is destroyed.
  Budget(lua_State* thread, const ScriptLimits& limits);
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;
  ~Budget();

  // Each may raise a Lua error. The second is for memory that Lua does not allocate.
  void Check(lua_State* lua);
  void Charge(lua_State* lua, std::size_t bytes);

  // The error, with its place. It is empty until the budget is spent.
  [[nodiscard]] const std::string& Overrun() const { return overrun_; }

 private:
  using Clock = std::chrono::steady_clock;

  static void* Allocate(void* budget, void* block, std::size_t old_size, std::size_t size);
  static void OnHook(lua_State* lua, lua_Debug* event);
  void HookEvery(int instructions);
  [[nodiscard]] bool IsOutOfTime();
  [[nodiscard]] bool IsOverInMemory() const { return bytes_ > most_bytes_; }
  void NoteLackOfMemory(lua_State* lua);

  lua_State* thread_;
  ScriptLimits limits_;
  void* outer_data_ = nullptr;
  lua_Alloc outer_allocator_;
  std::int64_t most_bytes_;
  std::int64_t bytes_ = 0;  // More than at the start.
  int instructions_between_checks_ = 100;

  // The processor's clock is slow to read, so a short call never does.
  Clock::time_point next_look_;
  std::optional<std::chrono::nanoseconds> processor_time_at_first_look_;
  std::string overrun_;
};

}  // namespace shardkeep::detail
