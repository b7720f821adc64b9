// How much of the game thread's time each action has taken, for `admin status`. The game thread's.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>

namespace shardkeep::detail {

struct ActionTime {
  std::uint64_t count = 0;
  std::chrono::nanoseconds total{};
  std::chrono::nanoseconds longest{};
};
using TimesByAction = std::map<std::string, ActionTime, std::less<>>;

class ActionTimes {
 public:
  // A callback adds to the time of the action that has left it, but not to its count.
  void Add(std::string_view action, std::chrono::nanoseconds time, bool is_callback = false) {
    constexpr std::size_t kMostActions = 200;  // A game may make names up.
    auto found = by_action_.find(action);
    if (found == by_action_.end())
      found = by_action_
                  .try_emplace(std::string(by_action_.size() < kMostActions ? action : "(others)"))
                  .first;
    ActionTime& times = found->second;
    times.count += is_callback ? 0 : 1;
    times.total += time;
    times.longest = std::max(times.longest, time);
    total_ += time;
  }

  [[nodiscard]] const TimesByAction& ByAction() const { return by_action_; }
  [[nodiscard]] std::chrono::nanoseconds Total() const { return total_; }

 private:
  TimesByAction by_action_;
  std::chrono::nanoseconds total_{};
};

}  // namespace shardkeep::detail
