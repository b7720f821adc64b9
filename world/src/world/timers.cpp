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
  if (!timers_) timers_.emplace();
  timers_->push_back(std::move(timer));
}

void GameObject::StopTimer(std::string_view name) {
  if (!timers_) return;
  const auto timer = std::find_if(timers_->begin(), timers_->end(),
                                  [&](const detail::Timer& t) { return t.name == name; });
  if (timer == timers_->end()) return;
  GetWorld().indexes_->timers.Remove(Id(), *timer);
  timers_->erase(timer);
  if (timers_->empty()) timers_.reset();
}

std::optional<std::chrono::milliseconds> GameObject::TimeLeft(std::string_view name) const {
  if (!timers_) return std::nullopt;
  for (const detail::Timer& timer : *timers_) {
    if (timer.name != name) continue;
    const auto* const wall = std::get_if<WallTime>(&timer.due);
    return wall != nullptr ? *wall - WallNow()
                           : std::get<WorldTime>(timer.due) - GetDatabase().Now();
  }
  return std::nullopt;
}

void World::RunTimers(WallTime wall_now) {
  const auto unguarded = [](const GameObject&, const std::string&,
                            const std::function<void()>& fire) {
    fire();
    return std::nullopt;
  };
  detail::TimerControl(*this).RunDue(wall_now, detail::TimerControl::Deadline::max(), unguarded);
}

}  // namespace shardkeep
