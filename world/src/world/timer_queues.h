#pragma once

#include <shardkeep/world/game_object.h>

#include <map>
#include <set>

namespace shardkeep::detail {

// Names one timer. A copy of an object has timers of the same order, so the owner is part of it.
struct TimerKey {
  std::uint64_t order;
  ObjectId owner;

  friend auto operator<=>(const TimerKey&, const TimerKey&) = default;
};

// Where a World finds its timers. The timers themselves are saved in their owners.
class TimerQueues {
 public:
  struct Entry {
    std::chrono::milliseconds due;
    TimerKey key;

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };
  using Queue = std::set<Entry>;  // Soonest first. A tree, because it never stalls to grow.

  // Why a timer is held. An undo takes every timer of an object out and puts it back, so a hold
  // outlives its timer's removal, until ForgetHoldsOfRemoved.
  struct Hold {
    std::string cause;
    bool is_present = false;
  };

  void Add(ObjectId owner, const Timer& timer);
  void Remove(ObjectId owner, const Timer& timer);

  // A held timer is in no queue.
  void SetHold(ObjectId owner, const Timer& timer, std::string cause);
  void ClearHold(ObjectId owner, const Timer& timer);
  void ForgetHoldsOfRemoved();

  // In the order of Timer::due's alternatives.
  [[nodiscard]] const std::array<Queue, 2>& ByClock() const { return by_clock_; }
  [[nodiscard]] const std::map<TimerKey, Hold>& Holds() const { return holds_; }
  [[nodiscard]] std::size_t HeldCount() const { return held_count_; }

  std::uint64_t next_order = 0;

 private:
  std::array<Queue, 2> by_clock_;
  std::map<TimerKey, Hold> holds_;
  std::size_t held_count_ = 0;  // Of those that are present.
  std::vector<TimerKey> removed_;
};

}  // namespace shardkeep::detail
