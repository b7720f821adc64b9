// One running world's operations. The public Host is a thin face on this, and the stock server adds
// its players. Everything here is the game thread's, unless it says otherwise: the admin listener,
// the workers, the engine and the replica reach it through the mailbox.
#pragma once

#include <shardkeep/host/host.h>

#include <atomic>

#include "admin/admin_call.h"
#include "admin/admin_listener.h"
#include "config/config.h"
#include "deploy/new_build.h"
#include "deploy/old_build.h"
#include "host/action_runner.h"
#include "host/background_worker.h"
#include "host/confirmed_callbacks.h"
#include "host/erasing.h"
#include "host/exchange.h"
#include "host/game_metrics.h"
#include "host/metrics_server.h"
#include "host/replication.h"
#include "host/scheduled_backups.h"
#include "host/snapshot_schedule.h"
#include "host/start_guard.h"
#include "log.h"

namespace shardkeep::detail {

// What an operator should know of a load, a line each.
std::vector<std::string> DescribeLoad(const LoadReport& report);

// The world cannot be passed on, but can be played on.
struct CannotBequeath : Error {
  using Error::Error;
};

class HostCore {
 public:
  using Clock = std::chrono::steady_clock;

  // Reads the config, and leaves the world alone.
  HostCore(Database& its_world, HostOptions its_options, HostMode its_mode, Players& its_players,
           AdminCommands commands);
  HostCore(const HostCore&) = delete;
  HostCore& operator=(const HostCore&) = delete;
  ~HostCore();

  // Loads the world, saves it once, and starts listening for admin commands.
  void Start();

  // In the place of Start. Loads the world, runs one command, and saves if that has changed it.
  AdminReply RunOffline(const AdminRequest& request, bool allows_dormant);

  // As Host's. `due` is when the tick should have begun.
  void Poll();
  void EndTick(std::chrono::milliseconds elapsed, Clock::time_point due,
               Clock::duration spent_before = {});
  [[nodiscard]] Clock::duration TimeOfActionsInTick() const {
    return actions.Times().Total() - time_of_actions_at_tick_;
  }
  void WhenConfirmed(Confirmation level, std::function<void()> callback);
  SnapshotResult Close();
  void WarnUnlessClosed() const noexcept;

  // `done` is told of the last snapshot. Without it, these two are for any thread.
  void RequestStop(Database::SnapshotCallback done = nullptr);
  [[nodiscard]] bool IsStopping() const { return is_stopping_; }

  // Throws, and keeps the old settings, if the new ones are bad.
  std::string Reload();

  // As world.RequestSnapshot, with the result logged and counted.
  void Save(const SnapshotRequest& request, Database::SnapshotCallback done = nullptr);

  [[nodiscard]] ServerStatus Status() const;

  [[nodiscard]] bool IsWorld() const { return as_world_ != nullptr; }
  World& RequireWorld(std::string_view for_what) const;  // NOLINT(modernize-use-nodiscard)

  // Throws CommandError unless it is running.
  Exchange& RequireExchange();
  [[nodiscard]] bool HasExchange() const { return exchange_.has_value(); }

  // Whether a section of that path is away in a parcel that may yet come back.
  [[nodiscard]] bool IsPathReserved(std::string_view path) const {
    return exchange_ && exchange_->IsReserved(path);
  }

  // --- The old build's side of a deploy. These are in host_handover.cpp. ---

  void StartDeploy(OldBuild::Plan plan, const Respond& respond);

  // Call it at each tick. Until ForgetDeploy, what cannot go along is put off: a player's command
  // by `longest_wait` at most. Returns what is left of such work.
  std::string GetReadyForDeploy(std::chrono::milliseconds longest_wait);
  void ForgetDeploy();

  // Once that has nothing left: commits, and seals the store. Nothing if more work has come up.
  std::optional<Bequest> Bequeath(Clock::time_point deadline);

  // Ends the process, once the admin and the log have had their last. Given nobody, it has failed.
  [[noreturn]] void LeaveTo(std::optional<int> successor);

  // Whether the old build of a deploy listens at that address, and so will hand its socket over.
  [[nodiscard]] bool InheritsPort(const Address& address) const {
    return new_build_ != nullptr && new_build_->offer.players_address == address.Text();
  }

 private:
  // A deploy ends the process, so it is only for one that has a single world. Each host has a copy.
  static std::shared_ptr<const void> TokenOfHosts();
  const std::shared_ptr<const void> token_ = TokenOfHosts();

  std::unique_ptr<NewBuild> new_build_;  // Until its deploy is over. Before `options`.

 public:
  Database& world;
  const HostOptions options;
  const HostMode mode;
  Players& players;
  Config config;
  Log log;
  const std::shared_ptr<Mailbox> mailbox;  // Before all whose threads post to it.
  Replication replication{config, log};
  Confirmer confirmer{world, *mailbox, replication};
  ActionRunner actions{world, log};
  GameMetrics game_metrics{options.metrics, log};
  Erasing erasing{*this};
  BackgroundWorker admin_worker{*mailbox};
  std::uint64_t reverts_carried_out = 0;
  bool is_in_act = false;
  std::uint64_t acts_ended = 0;

 private:
  [[nodiscard]] Config ReadConfig() const;
  AdminListener::OnSignal SignalHandler();
  AdminCall CallFor(const AdminRequest& request, const Respond& respond);
  std::unique_ptr<ExchangeStore> OpenExchangeStore();
  LoadReport Load(StartGuard& guard);
  void SetUpWorld(const LoadReport& report);
  [[nodiscard]] std::string LoadScriptsOf(const Config& read) const;
  void StartScripts();
  void TellOfGoingBack(SnapshotNumber loaded);
  void StartServing();
  void ReloadAndLog();
  void StartReplicating();
  void StartListening(const LoadReport& report);
  void TakeOver(StartGuard& guard);
  void TakeBequest();
  void CarryOnDeploy();
  void NoteWhatStartHasMade();
  [[nodiscard]] bool GoesAlong(const Entity& unsaved) const;
  [[nodiscard]] std::string WorkInTheWay();
  void EndHoldOfAdmin();
  bool CommitAll(Clock::time_point deadline);
  [[nodiscard]] std::vector<HandedOver> AskGameToHandOver();
  void PassOnToRescue(const SnapshotStatus& saves);
  void RecordStart(const StartGuard& guard);
  void WatchReplica();
  [[nodiscard]] std::string WhyReplaced() const;
  void HoldTimers();
  void SetTimerRules();
  void SaveForTheFirstTime(const LoadReport& report);
  void RunConfirmedCallbacks();
  void RunSchedules(Clock::time_point due);
  void Housekeep(Clock::time_point now);
  void WatchSaving();
  void KeepAdminSocket();
  void NoteResult(const SnapshotResult& result);
  void WindDown();
  void LogLastSave(SnapshotResult& result) const;

  const AdminCommands commands_;
  World* const as_world_ = dynamic_cast<World*>(&world);
  ConfirmedCallbacks on_disk_{Confirmation::kDisk, confirmer, actions};
  ConfirmedCallbacks in_replica_{Confirmation::kReplica, confirmer, actions};
  std::optional<SnapshotSchedule> schedule_;
  std::optional<MetricsServer> metrics_;
  Clock::duration time_of_actions_at_tick_{};
  ServerStatus counters_;
  std::atomic<bool> is_stopping_ = false;
  bool has_opened_world_ = false;
  bool has_wound_down_ = false;
  bool is_looking_for_socket_ = false;
  bool has_logged_stall_ = false;
  bool has_logged_last_resort_ = false;
  bool holds_unconfirmed_ = false;
  LastStart last_start_;
  std::optional<SnapshotResult> last_save_;  // Once Close has been tried.
  std::string must_not_save_;  // What a Close threw, which may have left half a change.
  std::vector<Database::SnapshotCallback> on_stopped_;
  std::string logged_save_error_;
  std::string logged_maintenance_error_;
  Clock::time_point last_complaint_;
  Clock::time_point next_housekeeping_;
  std::vector<std::function<void()>> saves_after_upgrade_;
  std::vector<std::string> notes_of_load_;

  // The generations of the unsaved objects that this start has made: after the first, up to the
  // last.
  std::pair<std::uint32_t, std::uint32_t> made_by_start_;
  std::optional<Clock::time_point> players_held_since_;
  std::optional<Clock::time_point> admin_held_since_;
  int admin_socket_ = -1;  // While that is held, and idle.
  std::optional<OldBuild> old_build_;

  ScheduledBackups backups_{*mailbox, log};
  std::optional<Exchange> exchange_;
  AdminListener listener_;
};

}  // namespace shardkeep::detail
