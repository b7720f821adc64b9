#pragma once

#include "host/action_runner.h"
#include "host/confirmer.h"

namespace shardkeep::detail {

// What Host::WhenConfirmed has been given at one level, in order. The game thread's.
class ConfirmedCallbacks final : private Confirmer::Listener {
 public:
  ConfirmedCallbacks(Confirmation level, Confirmer& confirmer, ActionRunner& actions)
      : level_(level), confirmer_(confirmer), actions_(actions) {
    confirmer_.Listen(*this);
  }
  ConfirmedCallbacks(const ConfirmedCallbacks&) = delete;
  ConfirmedCallbacks& operator=(const ConfirmedCallbacks&) = delete;
  ~ConfirmedCallbacks() override { confirmer_.StopListening(*this); }

  // For the world as it is now.
  void Add(std::function<void()> callback) {
    waiting_.push_back({confirmer_.Issue(level_), std::move(callback)});
  }

 private:
  struct Waiting {
    Confirmer::Ticket ticket;
    std::function<void()> callback;
  };

  void OnConfirmed() override {
    while (!waiting_.empty() && confirmer_.IsConfirmed(waiting_.front().ticket)) {
      const std::function<void()> callback = std::move(waiting_.front().callback);
      waiting_.pop_front();
      actions_.Run({"WhenConfirmed"}, callback);
    }
  }

  Confirmation level_;
  Confirmer& confirmer_;
  ActionRunner& actions_;
  std::deque<Waiting> waiting_;
};

}  // namespace shardkeep::detail
