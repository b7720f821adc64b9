#pragma once

#include <utility>

namespace shardkeep::detail {

// Runs an action, which must not throw, however its scope is left.
template <class Action>
class AtScopeExit {
 public:
  explicit AtScopeExit(Action action) : action_(std::move(action)) {}
  AtScopeExit(const AtScopeExit&) = delete;
  AtScopeExit& operator=(const AtScopeExit&) = delete;
  ~AtScopeExit() { action_(); }

 private:
  Action action_;
};

}  // namespace shardkeep::detail
