#include "world/timer_control.h"

#include "world/indexes.h"

namespace shardkeep::detail {
namespace {

// Walks the due timers of one clock. Hooks change the queue meanwhile, so it keeps its place by
// value.
class DueTimers {
 public:
  DueTimers(const TimerQueues::Queue& queue, std::chrono::milliseconds now,
            std::uint64_t first_new_order)
      : queue_(queue), now_(now), first_new_order_(first_new_order) {}

  // With its due time counted from now, so that the two clocks' timers can be compared.
  [[nodiscard]] std::optional<TimerQueues::Entry> Peek() {
    auto next = queue_.upper_bound(passed_);
    for (; next != queue_.end() && next->due <= now_; ++next) {
      if (next->key.order < first_new_order_)
        return TimerQueues::Entry{next->due - now_, next->key};
      passed_ = *next;
    }
    return std::nullopt;
  }
  void Pass(const TimerQueues::Entry& peeked) { passed_ = {peeked.due + now_, peeked.key}; }

 private:
  const TimerQueues::Queue& queue_;
  std::chrono::milliseconds now_;
  std::uint64_t first_new_order_;
  TimerQueues::Entry passed_{std::chrono::milliseconds::min(), {}};  // At first, before them all.
};

}  // namespace

void TimerControl::RunDue(WallTime wall_now, Deadline deadline, const Guard& guard) {
  TimerQueues& queues = world_.indexes_->timers;
  queues.ForgetHoldsOfRemoved();
  DueTimers in_world_time(queues.ByClock()[0], world_.Now().time_since_epoch(), queues.next_order);
  DueTimers in_wall_time(queues.ByClock()[1], wall_now.time_since_epoch(), queues.next_order);
  do {
    const std::optional<TimerQueues::Entry> world = in_world_time.Peek();
    const std::optional<TimerQueues::Entry> wall = in_wall_time.Peek();
    if (world && (!wall || *world < *wall)) {
      in_world_time.Pass(*world);
      Fire(world->key, guard);
    } else if (wall) {
      in_wall_time.Pass(*wall);
      Fire(wall->key, guard);
    } else {
      return;
    }
  } while (deadline == Deadline::max() || std::chrono::steady_clock::now() < deadline);
}

const Timer* TimerControl::Find(const TimerKey& key) const {
  const GameObject* const owner = world_.Find<GameObject>(key.owner).Get();
  if (owner == nullptr) return nullptr;
  const std::span<const Timer> timers = owner->rare_.values.Timers();
  const auto timer = std::ranges::find(timers, key.order, &Timer::order);
  return timer == timers.end() ? nullptr : &*timer;
}

void TimerControl::Fire(const TimerKey& key, const Guard& guard) {
  const Timer* const timer = Find(key);
  if (timer == nullptr) return;  // It was changed behind the queue's back.
  const std::string name = timer->name;
  const GameObject& owner = *world_.Find<GameObject>(key.owner);
  const std::optional<std::string> failure = guard(owner, name, [&] {
    const Editor<GameObject> edit(owner);
    edit->StopTimer(name);
    edit->OnTimer(name);
  });
  const Timer* const restored = failure ? Find(key) : nullptr;
  if (restored != nullptr) world_.indexes_->timers.SetHold(key.owner, *restored, *failure);
}

std::size_t TimerControl::HoldAllOf(const GameObject& owner, const std::string& cause) {
  if (owner.IsDormant()) return 0;
  const std::span<const Timer> timers = owner.rare_.values.Timers();
  for (const Timer& timer : timers) world_.indexes_->timers.SetHold(owner.Id(), timer, cause);
  return timers.size();
}

void TimerControl::Release(const HeldTimer& held) {
  if (!held.owner) return;
  for (const Timer& timer : held.owner->rare_.values.Timers()) {
    if (timer.name == held.name) world_.indexes_->timers.ClearHold(held.owner.Id(), timer);
  }
}

std::vector<HeldTimer> TimerControl::Held() const {
  std::vector<HeldTimer> held;
  for (const auto& [key, hold] : world_.indexes_->timers.Holds()) {
    if (const Timer* const timer = Find(key))
      held.push_back({world_.Find<GameObject>(key.owner), timer->name, hold.cause});
  }
  return held;
}

std::size_t TimerControl::HeldCount() const { return world_.indexes_->timers.HeldCount(); }

}  // namespace shardkeep::detail
