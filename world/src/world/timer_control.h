// What a host does with a World's timers beyond World::RunTimers: it fires each under its own
// guard, within a budget, and holds those that fail.
//
// A *held* timer stays in its owner, and is saved, but does not fire. The hold itself is not saved.
#pragma once

#include <shardkeep/world/world.h>

namespace shardkeep::detail {

struct TimerKey;

struct HeldTimer {
  Ref<GameObject> owner;
  std::string name;
  std::string cause;
};

class TimerControl {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // Calls `fire`. If that failed and was undone, returns why, and the timer is then held.
  using Guard = std::function<std::optional<std::string>(
      const GameObject& owner, const std::string& name, const std::function<void()>& fire)>;

  explicit TimerControl(World& world) : world_(world) {}

  // Fires those that are due, the longest overdue first, and at least one. Those that are left at
  // the deadline, and those that are started meanwhile, wait for the next call.
  void RunDue(WallTime wall_now, Deadline deadline, const Guard& guard);

  // Holds every timer that `owner` has now, and returns how many that is.
  std::size_t HoldAllOf(const GameObject& owner, const std::string& cause);

  // Lets it fire when it is due, which is usually at once.
  void Release(const HeldTimer& held);

  [[nodiscard]] std::vector<HeldTimer> Held() const;  // In the order that they were started.
  [[nodiscard]] std::size_t HeldCount() const;

 private:
  void Fire(const TimerKey& key, const Guard& guard);
  [[nodiscard]] const Timer* Find(const TimerKey& key) const;

  World& world_;
};

}  // namespace shardkeep::detail
