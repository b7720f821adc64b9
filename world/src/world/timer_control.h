// Fires a World's timers, each as a transaction and all within a budget, and holds those that fail.
//
// A *held* timer stays in its owner, and is saved, but does not fire. The hold itself is not saved.
#pragma once

#include <shardkeep/world/world.h>

#include "world/timer_queues.h"

namespace shardkeep::detail {

struct HeldTimer {
  Ref<GameObject> owner;
  std::string name;
  std::string cause;
};

inline constexpr std::chrono::milliseconds kDefaultTimerBudget{10};

inline constexpr const char* kHeldByOperator = "held by --hold-timers";

// What a host sets.
struct TimerRules {
  std::chrono::milliseconds budget = kDefaultTimerBudget;

  // Called while the exception of a timer that has been undone is being handled. If it is null,
  // that is a notice of the world's.
  std::function<void(const TransactionInfo& timer)> on_failure{};
};

using ScriptTimerHook = std::function<void(Ref<GameObject> owner, std::string_view name)>;

class TimerControl {
 public:
  explicit TimerControl(World& world) : world_(world) {}

  void SetRules(TimerRules rules);

  // It fires the timers that scripts have started, in the place of OnTimer. With none, they fail.
  // Throws if there is one already.
  void SetScriptHook(ScriptTimerHook hook);

  // As World::RunTimers. It fires at least one, if any is due and the ledger is not behind.
  void RunDue(std::chrono::milliseconds budget);

  // Holds every timer that `owner` has now, and returns how many that is.
  std::size_t HoldAllOf(const GameObject& owner, const std::string& cause);

  // For an object whose fields have been put back as they were `ago`. A timer of an item, or one
  // that `has_fired`, gets an hour at least, so that what has decayed can be picked up. Any other
  // that is overdue gets the time that it had. Those in `untouched` are left alone.
  void GiveTimeBack(Ref<GameObject> owner, std::chrono::milliseconds ago,
                    const std::function<bool(const std::string& name)>& has_fired,
                    std::span<const Timer> untouched = {});
  [[nodiscard]] static std::vector<Timer> TimersOf(Ref<GameObject> owner);

  // Does nothing if there is no such timer. Release lets it fire when it is due, which is usually
  // at once.
  void Hold(const HeldTimer& held);
  void Release(const HeldTimer& held);

  [[nodiscard]] std::vector<HeldTimer> Held() const;  // In the order that they were started.
  [[nodiscard]] std::size_t HeldCount() const;

  // The others, as they will fire: those of world time, and then those of real time.
  [[nodiscard]] std::vector<TimerKey> Queued() const;

 private:
  void Fire(const TimerKey& key);
  void Report(const TransactionInfo& timer) const;
  [[nodiscard]] const Timer* Find(const TimerKey& key) const;

  World& world_;
};

}  // namespace shardkeep::detail
