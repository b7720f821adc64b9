#include "world/timer_queues.h"

#include <algorithm>
#include <utility>

namespace shardkeep::detail {
namespace {

TimerQueues::Entry EntryOf(ObjectId owner, const Timer& timer) {
  return {std::visit([](auto time) { return time.time_since_epoch(); }, timer.due),
          {timer.order, owner}};
}

}  // namespace

void TimerQueues::Add(ObjectId owner, const Timer& timer) {
  next_order = std::max(next_order, timer.order + 1);
  const auto hold = holds_.find({timer.order, owner});
  if (hold == holds_.end()) {
    by_clock_.at(timer.due.index()).insert(EntryOf(owner, timer));
  } else if (!std::exchange(hold->second.is_present, true)) {
    ++held_count_;
  }
}

void TimerQueues::Remove(ObjectId owner, const Timer& timer) {
  const auto hold = holds_.find({timer.order, owner});
  if (hold == holds_.end()) {
    by_clock_.at(timer.due.index()).erase(EntryOf(owner, timer));
  } else if (std::exchange(hold->second.is_present, false)) {
    --held_count_;
    removed_.push_back(hold->first);
  }
}

void TimerQueues::SetHold(ObjectId owner, const Timer& timer, std::string cause) {
  Remove(owner, timer);
  holds_[{timer.order, owner}].cause = std::move(cause);
  Add(owner, timer);
}

void TimerQueues::ClearHold(ObjectId owner, const Timer& timer) {
  Remove(owner, timer);
  holds_.erase({timer.order, owner});
  Add(owner, timer);
}

void TimerQueues::ForgetHoldsOfRemoved() {
  for (const TimerKey& key : std::exchange(removed_, {})) {
    const auto hold = holds_.find(key);
    if (hold != holds_.end() && !hold->second.is_present) holds_.erase(hold);
  }
}

}  // namespace shardkeep::detail
