#pragma once

#include <shardkeep/server/game.h>

#include <set>

#include "host/host_core.h"
#include "net/event_loop.h"

namespace shardkeep::detail {

struct ServeOptions {
  HostOptions host;  // What the command line gives. The server adds the game's.
  std::optional<std::uint16_t> port;
  bool maintenance = false;
  bool offline = false;
  bool undoes_account_changes = false;
};

// A host with players. Everything here is the game thread's, which also runs the event loop:
// commands are handled as they arrive, between ticks.
class Server final : private Players {
 public:
  Server(const Game& its_game, ServeOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override;

  // Loads the world and serves it until it is stopped. Returns the exit status.
  int Run();

  // As ActionRunner::Run, for an action whose events must be confirmed at `level`. While that level
  // cannot be reached, any change that it makes is undone, unless it goes on from one that stands.
  enum class Part : bool { kFirst, kLater };
  std::optional<ActionFailure> ActConfirmed(const Action& action, Confirmation level,
                                            const std::function<void()>& body,
                                            Part part = Part::kFirst);

  void TellScriptsOfLogout(Ref<Mobile> character);

  // For an event that is sent now.
  [[nodiscard]] Confirmation EventConfirmation() const {
    return std::max(host.config.confirm, action_level_);
  }

  const Game& game;
  const ServeOptions flags;
  EventLoop loop;  // Before the host, whose threads post to it.
  Shard shard;
  HostCore host;
  BackgroundWorker password_worker{*host.mailbox};
  std::set<PlayerSession*> sessions;
  std::map<std::string, int> failed_logins;  // By peer and account, in this minute.

  // Those that await their second half, each as a log would name it.
  std::map<const RunningCommand*, std::string> half_done;

  // A deploy must wait for those. So once one is due, commands that have had one wait for it.
  std::set<std::string, std::less<>> commands_with_halves;
  bool is_deploy_due = false;

 private:
  void AdjustConfig(Config& config) override;
  [[nodiscard]] std::optional<PlayerCounts> Count() const override;
  void BeforeSet(Ref<Entity> entity, std::string_view field) override;
  void Dismiss(const std::vector<Ref<Entity>>& entities, const std::string& reason) override;
  std::string Reclaim(Ref<Entity> section, ObjectId deleted, Ref<Entity> replacement) override;
  [[nodiscard]] std::set<std::string> Conflicts() const override;
  [[nodiscard]] std::optional<std::string> PathOfAccount(std::string_view name) const override;
  [[nodiscard]] std::optional<std::set<ObjectId>> Belongings() const override;
  [[nodiscard]] bool KeepsAccountChanges() const override { return !flags.undoes_account_changes; }
  void KeepAccountChanges(const SnapshotView& left) override;
  void DismissAll() override;
  void FinishCommands() override;

  // These are in server_handover.cpp.
  [[nodiscard]] bool CanBeHandedOver() const override { return game.text_port; }
  void PutOffWork(bool is_put_off) override { is_deploy_due = is_put_off; }
  [[nodiscard]] std::string UnfinishedWork() const override;
  void LogOutThoseWhoLeft() override;
  [[nodiscard]] std::vector<HandedOver> HandOver() const override;
  void TakeOver(const std::vector<HandedOver>& parts) override;
  void ResumePlay() override;

  HostOptions HostOptionsFrom(HostOptions options);
  void SeeOff(Departure& departure);
  void Receive(const Arrival& arrival);
  void CheckConfirmations() const;
  Address BindPlayerPort();
  void ListenForPlayers(const Address& address);
  void PollHost();
  void Tick(EventLoop::Clock::time_point due);
  void RunTimersAndSystems();
  void Housekeep(EventLoop::Clock::time_point now);
  void AwaitLaterReplies(std::chrono::seconds patience, const std::function<void()>& step);
  int Stop();

  Confirmation action_level_ = Confirmation::kNone;
  std::optional<Address> address_;  // Of the port for players, once that is had.
  bool is_taking_over_ = false;
  bool has_stopped_ = false;
  EventLoop::Clock::time_point next_housekeeping_;
  EventLoop::Clock::time_point next_login_amnesty_;
};

}  // namespace shardkeep::detail
