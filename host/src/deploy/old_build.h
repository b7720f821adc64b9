#pragma once

#include "admin/admin_protocol.h"
#include "deploy/dialogue.h"
#include "net/child_process.h"

namespace shardkeep::detail {

class HostCore;

// The old build's side of the dialogue: one deploy, from its start until its answer. The game
// thread's.
class OldBuild {
 public:
  struct Plan {
    Launch launch;
    Offer offer;
    std::chrono::milliseconds timeout;
    std::chrono::milliseconds longest_pause;
  };

  // Starts the program.
  OldBuild(HostCore& host, Plan plan, Respond respond);

  // At the end of each tick, with no change half done. If the deploy works, this never returns.
  void Update();
  [[nodiscard]] bool HasEnded() const { return stage_ == Stage::kEnded; }

  void NoteReload() { has_reloaded_ = true; }
  void GiveUpForStop();

 private:
  using Clock = std::chrono::steady_clock;
  enum class Stage : std::uint8_t { kStarting, kLoading, kFinishing, kFailing, kEnded };

  OldBuild(HostCore& host, Plan plan, Respond respond, std::pair<int, int> channel_ends);

  void Take(const Channel::Message& message);
  void Greet(std::string_view hello);
  [[nodiscard]] std::string WhatIsAwaited();
  void TryToHandOver();
  bool AwaitReady(Bequest bequest, Clock::time_point deadline);
  [[noreturn]] void HandOver(Clock::time_point paused_at);
  void Await(const std::string& what);
  void Fail(std::string cause, std::chrono::milliseconds grace);
  void Tell(const std::string& progress) const;
  [[nodiscard]] std::string Cause() const;

  HostCore& host_;
  Plan plan_;
  Respond respond_;
  Stage stage_ = Stage::kStarting;
  Clock::time_point deadline_;
  int process_ = 0;
  bool has_reloaded_ = false;
  std::shared_ptr<std::optional<SnapshotResult>> audit_ =
      std::make_shared<std::optional<SnapshotResult>>();
  SnapshotNumber followed_{};
  std::optional<SnapshotNumber> to_follow_;  // The newest when nothing was left in the way.
  std::string awaited_ = "the new build to make its Host";
  Clock::time_point next_reminder_;
  std::string cause_;  // Of its failure. If it is empty, the child's ending is.
  ChildProcess child_;
  Channel channel_;
};

}  // namespace shardkeep::detail
