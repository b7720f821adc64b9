#pragma once

#include <shardkeep/server/game.h>

#include <set>

#include "config/config.h"
#include "host/action_runner.h"
#include "host/background_worker.h"
#include "host/confirmer.h"
#include "host/metrics.h"
#include "host/replication.h"
#include "host/scheduled_backups.h"
#include "host/snapshot_schedule.h"
#include "log.h"
#include "world/timer_control.h"

namespace shardkeep::detail {

struct ServeOptions {
  std::string config_path;
  std::string data;  // These three override the config.
  std::string rescue_in;
  std::optional<std::uint16_t> port;
  std::string from;
  std::string takeover_file;
  bool drop_newer_fields = false;
  bool maintenance = false;
  std::vector<std::string> hold_timers;  // Each as TimerOwners takes it.

  [[nodiscard]] Config LoadSettings() const;
};

// One running shard. Everything here is the game thread's, which also runs the event loop: commands
// are handled as they arrive, between ticks.
class Server {
 public:
  Server(const Game& its_game, ServeOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  // Loads the world and serves it until it is stopped. Returns the exit status.
  int Run();

  // Stops after the last snapshot, which `done` is told of.
  void Shutdown(Database::SnapshotCallback done = nullptr);

  // Throws, and keeps the old settings, if the new ones are bad.
  std::string Reload();

  // Runs game code, as ActionRunner::Run does, and starts any commit that it asks for.
  std::optional<ActionFailure> Act(const Action& action, const std::function<void()>& body);

  // The same for an action whose events must be confirmed at `level`. While that level cannot be
  // reached, any change that it makes is undone.
  std::optional<ActionFailure> ActConfirmed(const Action& action, Confirmation level,
                                            const std::function<void()>& body);

  // For an event that is sent now.
  [[nodiscard]] Confirmation EventConfirmation() const {
    return std::max(config.confirm, action_level_);
  }

  // As shard.RequestSnapshot, with the result logged and counted.
  void Save(const SnapshotRequest& request, Database::SnapshotCallback done = nullptr);

  [[nodiscard]] ServerStatus Status() const;
  [[nodiscard]] bool IsStopping() const { return stopping_; }
  [[nodiscard]] bool IsInMaintenance() const { return options_.maintenance; }

  const Game& game;
  Config config;
  Log log;
  EventLoop loop;  // Before all whose threads post to it.
  Shard shard;
  TimerControl timers{shard};
  Replication replication{config, log};
  Confirmer confirmer{shard, loop, replication};
  BackgroundWorker password_worker{loop};
  BackgroundWorker admin_worker{loop};
  std::set<PlayerSession*> sessions;
  std::map<std::string, int> failed_logins;  // By peer and account, in this minute.

 private:
  void CheckConfirmations(const Config& settings) const;
  LoadReport Load();
  void SaveForTheFirstTime(const LoadReport& report);
  void HoldTimers();
  void ListenForAdmin(EventLoop::IfTaken if_taken);
  void KeepAdminSocket();
  void WatchSaving();
  void Tick(EventLoop::Clock::time_point due);
  void RunTimersAndSystems();
  void Housekeep(EventLoop::Clock::time_point now);
  void NoteResult(const SnapshotResult& result);
  int SaveForTheLastTime();

  ServeOptions options_;
  ActionRunner actions_{shard, config, log};
  Confirmation action_level_ = Confirmation::kNone;
  std::optional<SnapshotSchedule> schedule_;
  ScheduledBackups backups_{loop, log};
  std::optional<MetricsServer> metrics_;
  ServerStatus counters_;
  bool stopping_ = false;
  bool is_looking_for_socket_ = false;
  bool has_logged_stall_ = false;
  std::vector<Database::SnapshotCallback> on_stopped_;
  std::string logged_save_error_;
  std::string logged_maintenance_error_;
  EventLoop::Clock::time_point last_complaint_;
  EventLoop::Clock::time_point next_housekeeping_;
  EventLoop::Clock::time_point next_login_amnesty_;
};

}  // namespace shardkeep::detail
