#include "lua/budget.h"

#include <ctime>
#include <utility>

#include "base/concat.h"
#include "base/time_text.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

constexpr std::int64_t kLargeBlock = 1'000'000;
constexpr std::chrono::microseconds kBetweenLooks{500};

// A busy machine must not undo a script that is quick.
std::chrono::nanoseconds ProcessorTimeOfThread() {
  std::timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

std::string PlaceInScript(lua_State* lua) {
  constexpr int kMostLevels = 200;  // To find one takes a pass over those before it.
  lua_Debug frame;
  for (int level = 0; level < kMostLevels && lua_getstack(lua, level, &frame) != 0; ++level) {
    lua_getinfo(lua, "Sl", &frame);
    if (frame.currentline > 0 && frame.short_src != kSandboxChunk)
      return Concat(frame.short_src, ":", frame.currentline, ": ");
  }
  return "";
}

Budget::Budget(lua_State* thread, const ScriptLimits& limits)
    : thread_(thread),
      limits_(limits),
      outer_allocator_(lua_getallocf(thread, &outer_data_)),
      most_bytes_(static_cast<std::int64_t>(std::min<std::uint64_t>(limits.memory, INT64_MAX / 2))),
      next_look_(Clock::now() + kBetweenLooks) {
  lua_setallocf(thread_, Allocate, this);
  HookEvery(instructions_between_checks_);
}

Budget::~Budget() {
  lua_sethook(thread_, nullptr, 0, 0);
  lua_setallocf(thread_, outer_allocator_, outer_data_);
}

void Budget::HookEvery(int instructions) {
  lua_sethook(thread_, OnHook, LUA_MASKCOUNT, instructions);
}

// To refuse memory raises an error that has no place. So a request is granted, and the hook raises
// the error at the next instruction. Only one that is itself beyond the limit is refused. That is
// larger than any Lua stack, so the stack is not being moved, and can be read for the place.
void* Budget::Allocate(void* budget, void* block, std::size_t old_size, std::size_t size) {
  constexpr std::int64_t kLargerThanAnyStack = 32 * LUAI_MAXSTACK;
  Budget& self = *static_cast<Budget*>(budget);
  if (size > static_cast<std::size_t>(std::max(self.most_bytes_, kLargerThanAnyStack))) {
    if (block == nullptr || size > old_size) {
      self.NoteLackOfMemory(self.thread_);
      return nullptr;
    }
  }
  void* const moved = self.outer_allocator_(self.outer_data_, block, old_size, size);
  if (moved == nullptr && size != 0) return nullptr;
  const auto growth = static_cast<std::int64_t>(size - (block != nullptr ? old_size : 0));
  self.bytes_ += growth;
  // One instruction on a large string can take long.
  if (growth >= kLargeBlock) self.instructions_between_checks_ = 1;
  if (growth >= kLargeBlock || (growth > 0 && self.IsOverInMemory())) self.HookEvery(1);
  return moved;
}

void Budget::OnHook(lua_State* lua, lua_Debug* /*event*/) {
  void* budget = nullptr;
  if (lua_getallocf(lua, &budget) == Allocate) static_cast<Budget*>(budget)->Check(lua);
}

bool Budget::IsOutOfTime() {
  const Clock::time_point now = Clock::now();
  if (now < next_look_) return false;
  next_look_ = now + kBetweenLooks;
  const std::chrono::nanoseconds used = ProcessorTimeOfThread();
  processor_time_at_first_look_ = processor_time_at_first_look_.value_or(used);
  return used - *processor_time_at_first_look_ >= limits_.time;
}

void Budget::NoteLackOfMemory(lua_State* lua) {
  if (!overrun_.empty()) return;
  overrun_ = Concat(PlaceInScript(lua), "the script has taken more than ",
                    FormatBytes(limits_.memory), " of memory; see scripts.memory_limit");
  HookEvery(1);
}

void Budget::Check(lua_State* lua) {
  if (overrun_.empty() && IsOverInMemory()) {
    lua_gc(lua, LUA_GCCOLLECT);
    HookEvery(instructions_between_checks_);
    if (IsOverInMemory()) NoteLackOfMemory(lua);
  }
  if (overrun_.empty() && IsOutOfTime()) {
    overrun_ = Concat(PlaceInScript(lua), "the script has run for more than ",
                      FormatDuration(limits_.time), "; see scripts.time_limit");
    HookEvery(1);
  }
  if (overrun_.empty()) return;
  lua_pushlstring(lua, overrun_.data(), overrun_.size());
  lua_error(lua);
}

void Budget::Charge(lua_State* lua, std::size_t bytes) {
  constexpr std::int64_t kBetweenChecks = 1 << 14;
  const std::int64_t before = std::exchange(bytes_, bytes_ + static_cast<std::int64_t>(bytes));
  if (IsOverInMemory() || before / kBetweenChecks != bytes_ / kBetweenChecks) Check(lua);
}

}  // namespace shardkeep::detail
