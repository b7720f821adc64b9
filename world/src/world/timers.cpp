#include "engine/operations.h"
#include "world/indexes.h"
#include "world/timer_control.h"

namespace shardkeep {

World& GameObject::GetWorld() const {
  auto* const world = dynamic_cast<World*>(&GetDatabase());
  if (world == nullptr)
    throw Error(std::string(TypeName()) + " needs a World, but is in a plain Database");
  return *world;
}

void GameObject::StartTimer(std::string_view name, std::chrono::milliseconds delay) {
  Start({std::string(name), GetDatabase().Now() + delay});
}

void GameObject::StartTimer(std::string_view name, WallTime due) {
  Start({std::string(name), due});
}

void GameObject::Start(detail::Timer timer) {
  StopTimer(timer.name);
  detail::TimerQueues& queues = GetWorld().indexes_->timers;
  timer.order = queues.next_order++;
  if (!IsDormant() && RefTo<Entity>(*this).Get() == this) queues.Add(Id(), timer);
  rare_.values.AddTimer(std::move(timer));
}

void GameObject::StopTimer(std::string_view name) {
  const detail::Timer* const timer = rare_.values.TimerNamed(name);
  if (timer == nullptr) return;
  GetWorld().indexes_->timers.Remove(Id(), *timer);
  rare_.values.RemoveTimer(name);
}

std::optional<std::chrono::milliseconds> GameObject::TimeLeft(std::string_view name) const {
  const detail::Timer* const timer = rare_.values.TimerNamed(name);
  if (timer == nullptr) return std::nullopt;
  const auto* const wall = std::get_if<WallTime>(&timer->due);
  return wall != nullptr ? *wall - GetDatabase().WallNow()
                         : std::get<WorldTime>(timer->due) - GetDatabase().Now();
}

void World::RunTimers(std::optional<std::chrono::milliseconds> budget) {
  if (detail::IsInTransaction(*this)) {
    throw Error(
        "RunTimers cannot be called inside a transaction, where one bad timer would undo them all; "
        "it makes each a transaction of its own");
  }
  detail::TimerControl(*this).RunDue(budget.value_or(indexes_->timer_rules.budget));
}

}  // namespace shardkeep
