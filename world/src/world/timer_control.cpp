#include "world/timer_control.h"

#include <numeric>

#include "base/current_exception.h"
#include "engine/ledger_notes.h"
#include "engine/operations.h"
#include "world/indexes.h"
#include "world/title.h"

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

void TimerControl::SetRules(TimerRules rules) { world_.indexes_->timer_rules = std::move(rules); }

void TimerControl::SetScriptHook(ScriptTimerHook hook) {
  if (hook && world_.indexes_->on_script_timer) throw Error("this world has its Scripts already");
  world_.indexes_->on_script_timer = std::move(hook);
}

void TimerControl::RunDue(std::chrono::milliseconds budget) {
  const auto time_spent = [start = std::chrono::steady_clock::now()] {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  };
  TimerQueues& queues = world_.indexes_->timers;
  queues.ForgetHoldsOfRemoved();
  DueTimers in_world_time(queues.ByClock()[0], world_.Now().time_since_epoch(), queues.next_order);
  DueTimers in_wall_time(queues.ByClock()[1], world_.WallNow().time_since_epoch(),
                         queues.next_order);
  do {
    if (IsLedgerBehind(world_)) return;
    const std::optional<TimerQueues::Entry> world = in_world_time.Peek();
    const std::optional<TimerQueues::Entry> wall = in_wall_time.Peek();
    if (world && (!wall || *world < *wall)) {
      in_world_time.Pass(*world);
      Fire(world->key);
    } else if (wall) {
      in_wall_time.Pass(*wall);
      Fire(wall->key);
    } else {
      return;
    }
  } while (time_spent() < budget);
}

const Timer* TimerControl::Find(const TimerKey& key) const {
  const GameObject* const owner = world_.Find<GameObject>(key.owner).Get();
  if (owner == nullptr) return nullptr;
  // They lie in the order of their starting, unless a revert has put some back.
  const TimerList& timers = owner->rare_.values.Timers();
  std::size_t low = 0;
  for (std::size_t high = timers.size(); low < high;) {
    const std::size_t middle = std::midpoint(low, high);
    if (timers[middle].order == key.order) return &timers[middle];
    if (timers[middle].order < key.order) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const auto timer = std::ranges::find(timers, key.order, &Timer::order);
  return timer == timers.end() ? nullptr : &*timer;
}

void TimerControl::Fire(const TimerKey& key) {
  const Timer* const timer = Find(key);
  if (timer == nullptr) return;  // It was changed behind the queue's back.
  const std::string name = timer->name;
  const std::string action = "timer " + name;
  const Ref<GameObject> owner = world_.Find<GameObject>(key.owner);
  try {
    Transact(world_, {action, owner}, {.is_timer = true}, [&] {
      owner.Edit()->StopTimer(name);
      if (!name.starts_with(saved::kScriptTimer)) return owner.Edit()->OnTimer(name);
      const ScriptTimerHook& hook = world_.indexes_->on_script_timer;
      if (!hook) throw Error("a script has started it, and this program runs no scripts");
      hook(owner, std::string_view(name).substr(saved::kScriptTimer.size()));
    });
  } catch (const CallbackError& error) {  // The timer itself has committed.
    Notify(world_, error.what());
  } catch (...) {
    if (HasFailedToUndo(world_)) throw;
    if (const Timer* const restored = Find(key))
      world_.indexes_->timers.SetHold(key.owner, *restored, CurrentExceptionText());
    Report({action, owner});
  }
}

void TimerControl::Report(const TransactionInfo& timer) const {
  if (const auto& on_failure = world_.indexes_->timer_rules.on_failure) return on_failure(timer);
  Notify(world_, Concat("undid ", Printable(timer.action), " of ", TitleOf(*timer.actor), ": ",
                        CurrentExceptionText(),
                        "\n  The timer is held until it is started again, or the world restarts."));
}

std::size_t TimerControl::HoldAllOf(const GameObject& owner, const std::string& cause) {
  if (owner.IsDormant()) return 0;
  const TimerList& timers = owner.rare_.values.Timers();
  for (const Timer& timer : timers) world_.indexes_->timers.SetHold(owner.Id(), timer, cause);
  return timers.size();
}

std::vector<Timer> TimerControl::TimersOf(Ref<GameObject> owner) {
  if (!owner) return {};
  const TimerList& timers = owner->rare_.values.Timers();
  return {timers.begin(), timers.end()};
}

void TimerControl::GiveTimeBack(Ref<GameObject> owner, std::chrono::milliseconds ago,
                                const std::function<bool(const std::string& name)>& has_fired,
                                std::span<const Timer> untouched) {
  constexpr std::chrono::milliseconds kUsefulTime = std::chrono::hours(1);
  for (const Timer& timer : TimersOf(owner)) {
    const auto is_the_same = [&](const Timer& other) {
      return other.name == timer.name && other.due == timer.due;
    };
    const std::chrono::milliseconds least =
        owner.As<Item>() || has_fired(timer.name) ? kUsefulTime : std::chrono::milliseconds(0);
    const std::chrono::milliseconds left = owner->TimeLeft(timer.name).value_or(least);
    if (left >= least || std::ranges::any_of(untouched, is_the_same)) continue;
    if (std::holds_alternative<WorldTime>(timer.due)) {
      owner.Edit()->StartTimer(timer.name, std::max(left + ago, least));
    } else if (least.count() > 0) {
      owner.Edit()->StartTimer(timer.name, world_.WallNow() + least);
    }
  }
}

void TimerControl::Hold(const HeldTimer& held) {
  if (!held.owner || held.owner->IsDormant()) return;
  if (const Timer* const timer = held.owner->rare_.values.TimerNamed(held.name))
    world_.indexes_->timers.SetHold(held.owner.Id(), *timer, held.cause);
}

void TimerControl::Release(const HeldTimer& held) {
  if (!held.owner) return;
  if (const Timer* const timer = held.owner->rare_.values.TimerNamed(held.name))
    world_.indexes_->timers.ClearHold(held.owner.Id(), *timer);
}

std::vector<HeldTimer> TimerControl::Held() const {
  std::vector<HeldTimer> held;
  for (const auto& [key, hold] : world_.indexes_->timers.Holds()) {
    if (const Timer* const timer = Find(key))
      held.push_back({world_.Find<GameObject>(key.owner), timer->name, hold.cause});
  }
  return held;
}

std::vector<TimerKey> TimerControl::Queued() const {
  std::vector<TimerKey> keys;
  for (const TimerQueues::Queue& queue : world_.indexes_->timers.ByClock()) {
    for (const TimerQueues::Entry& entry : queue) keys.push_back(entry.key);
  }
  return keys;
}

std::size_t TimerControl::HeldCount() const { return world_.indexes_->timers.HeldCount(); }

}  // namespace shardkeep::detail
