#pragma once

#include "host/action_runner.h"
#include "host/confirmer.h"

namespace shardkeep::detail {

// What Host::WhenConfirmed has been given at one level, in order. The game thread's.
class ConfirmedCallbacks {
 public:
  ConfirmedCallbacks(Confirmation level, Confirmer& confirmer, ActionRunner& actions)
      : level_(level), confirmer_(confirmer), actions_(actions) {}

  // For the world as it is now.
  void Add(std::function<void()> callback) {
    waiting_.push_back({confirmer_.Issue(level_), std::move(callback)});
  }

  [[nodiscard]] bool IsEmpty() const { return waiting_.empty(); }

  // With no transaction open, so that each commits or is undone by itself.
  void RunConfirmed() {
    while (const std::function<void()> callback = TakeConfirmed())
      actions_.Run({"WhenConfirmed"}, callback);
  }

  // They may still send. One that changes the world is undone, since that could not be saved.
  void RunAfterLastSnapshot(const Database& world) {
    while (const std::function<void()> callback = TakeConfirmed()) {
      actions_.Run({"WhenConfirmed"}, [&] {
        const std::uint64_t changes = world.ChangeCount();
        callback();
        if (world.ChangeCount() != changes)
          throw Error("it changes the world after its last snapshot; use WhenDurable for that");
      });
    }
  }

 private:
  struct Waiting {
    Confirmer::Ticket ticket;
    std::function<void()> callback;
  };

  std::function<void()> TakeConfirmed() {
    if (waiting_.empty() || !confirmer_.IsConfirmed(waiting_.front().ticket)) return nullptr;
    std::function<void()> callback = std::move(waiting_.front().callback);
    waiting_.pop_front();
    return callback;
  }

  Confirmation level_;
  Confirmer& confirmer_;
  ActionRunner& actions_;
  std::deque<Waiting> waiting_;
};

}  // namespace shardkeep::detail
