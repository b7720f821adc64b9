#include "world/indexes.h"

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
  detail::TimerQueues& queues = indexes_->timers;
  const std::array now = {Now().time_since_epoch(), wall_now.time_since_epoch()};
  std::vector<detail::QueuedTimer> due;
  for (std::size_t clock = 0; clock < now.size(); ++clock) {
    for (const detail::QueuedTimer& timer : queues.by_clock.at(clock)) {
      if (timer.due > now.at(clock)) break;
      due.push_back({timer.due - now.at(clock), timer.order, timer.owner});
    }
  }
  std::sort(due.begin(), due.end());
  for (const detail::QueuedTimer& queued : due) {
    // An earlier timer's hook may have deleted the owner, or stopped this timer.
    const GameObject* const owner = Find<GameObject>(queued.owner).Get();
    if (owner == nullptr || !owner->timers_) continue;
    const auto timer =
        std::find_if(owner->timers_->begin(), owner->timers_->end(),
                     [&](const detail::Timer& t) { return t.order == queued.order; });
    if (timer == owner->timers_->end()) continue;
    const std::string name = timer->name;
    const Editor<GameObject> edit(*owner);
    edit->StopTimer(name);
    edit->OnTimer(name);
  }
}

}  // namespace shardkeep
