// How a host comes to have its world: for serving, or for one offline command.
#include "admin/game_commands.h"
#include "admin/timer_commands.h"
#include "admin/update_command.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "engine/directory_of.h"
#include "engine/transactions.h"
#include "host/host_core.h"
#include "replica/standby.h"
#include "store/store_reader.h"
#include "world/timer_control.h"

namespace shardkeep::detail {
namespace {

// Another game's program would run its own set-up on this world, and then save that.
void RefuseDormant(const LoadReport& report, std::string_view flag) {
  if (report.dormant.empty()) return;
  std::vector<std::string> types;
  types.reserve(report.dormant.size());
  for (const auto& [type, count] : report.dormant) types.push_back(Printable(type));
  throw Error(Concat("this program lacks types that the world has: ", Join(types, ", "),
                     "\n  Nothing was changed. Use the game's own program; if this is it, add ",
                     flag, "."));
}

void WarnOfLostAccountChanges(const Log& log, SnapshotNumber since, const DamageError& cause) {
  log.Warning(
      Concat("any bans and new passwords since snapshot ", since, " are lost: ", cause.what()));
}

}  // namespace

std::vector<std::string> DescribeLoad(const LoadReport& report) {
  std::vector<std::string> lines = report.notes;
  if (report.upgraded > 0)
    lines.push_back(Concat(report.upgraded, " objects are upgraded to this build's layouts"));
  for (const auto& [type, count] : report.dormant) {
    lines.push_back(Concat(count, " objects of the type ", Printable(type),
                           ", which this build lacks, are dormant; they are kept whole"));
  }
  lines.insert(lines.end(), report.changed_by_hooks.begin(), report.changed_by_hooks.end());
  if (!report.dropped_fields.empty())
    lines.push_back("these fields of a newer build are dropped: " +
                    Join(report.dropped_fields, ", "));
  if (!report.pinned.empty())
    lines.push_back(
        Concat("the state before this start is kept as the restore point ", report.pinned));
  return lines;
}

HostCore::HostCore(Database& its_world, HostOptions its_options, HostMode its_mode,
                   Players& its_players, AdminCommands commands)
    : new_build_(its_mode.offline ? nullptr : NewBuild::IfDeployed()),
      world(its_world),
      options(WithConfigBeside(new_build_ ? new_build_->WithFlagsOfDeploy(std::move(its_options))
                                          : std::move(its_options))),
      mode(std::move(its_mode)),
      players(its_players),
      config(ReadConfig()),
      mailbox(std::make_shared<Mailbox>(options.wake)),
      commands_(std::move(commands)),
      listener_(
          *mailbox,
          [this](const AdminRequest& request, const Respond& respond) {
            try {
              CallFor(request, respond).Start();
            } catch (const UsageError& error) {
              respond({2, "", error.what()});
            }
          },
          SignalHandler()) {
  if (world.ChangeCount() != 0)
    throw Error("this world has had objects before its Host has loaded it; make them in set_up");
  CheckGameAdminCommands(options.admin_commands);
  ApplyGameSettings(config, options.settings);
}

// The world outlives this, and its threads and callbacks lead here.
HostCore::~HostCore() {
  is_stopping_ = true;
  mailbox->Close();
  if (IsWorld()) TimerControl(*as_world_).SetRules({});
  if (options.scripts != nullptr) options.scripts->ForgetHost();
  if (has_opened_world_) AbandonDirectory(world);
}

Config HostCore::ReadConfig() const {
  Config fresh = LoadConfig(options);
  players.AdjustConfig(fresh);
  if (mode.offline) {
    fresh.replica.reset();
    fresh.confirm = Confirmation::kNone;
  }
  return fresh;
}

AdminListener::OnSignal HostCore::SignalHandler() {
  if (!options.handle_signals || mode.offline) return nullptr;
  return [this](EventLoop::Signal signal) {
    if (signal == EventLoop::Signal::kStop) return RequestStop();
    ReloadAndLog();
  };
}

void HostCore::ReloadAndLog() {
  try {
    log.Info(Reload());
  } catch (const Error& error) {
    log.Failure(Concat("the config was not reloaded, and the old settings stay:\n", error.what()));
  }
}

AdminCall HostCore::CallFor(const AdminRequest& request, const Respond& respond) {
  for (const AdminCommand& command : commands_) {
    if (command.declaration.name == request.command && command.run)
      return {*this, command, request, respond};
  }
  throw UsageError("this server has no admin command " + Printable(request.command));
}

void HostCore::Start() {
  try {
    StartServing();
  } catch (const std::exception& error) {
    if (new_build_) new_build_->TellFailure(error.what());
    if (replication.HasStoppedPrimary())
      log.Failure(
          "the primary has been stopped already, so nobody serves this world until this start is "
          "put right");
    throw;
  }
}

void HostCore::StartServing() {
  using Purpose = StartGuard::Purpose;
  StartGuard guard(config, options, mode.maintenance ? Purpose::kMaintenance : Purpose::kPlay);
  // The port is taken before the load, so that a busy one fails at once and writes nothing.
  if (config.metrics &&
      !(new_build_ && new_build_->offer.metrics_address == config.metrics->Text()))
    metrics_.emplace(*config.metrics);
  if (new_build_) return TakeOver(guard);
  std::unique_ptr<ExchangeStore> exchange_store = OpenExchangeStore();
  const LoadReport report = Load(guard);
  SetUpWorld(report);
  StartReplicating();
  if (exchange_store != nullptr) exchange_.emplace(*this, std::move(exchange_store));
  if (exchange_ && !report.is_new) exchange_->CatchUp(report.snapshot, guard.MayBeBehindItsLog());
  erasing.EraseWhatIsBack();
  if (!options.from.empty()) TellOfGoingBack(report.snapshot);
  SaveForTheFirstTime(report);
  RecordStart(guard);
  // A new world claims its name only once it is sure to keep its ID.
  if (exchange_ && report.is_new) exchange_->CatchUp(world.Status().durable, false);
  if (!report.is_new) replication.AwaitFirstAnswer();
  WatchReplica();
  if (replication.IsReplaced()) {
    static_cast<void>(world.Close());
    replication.Finish(world.Status());
    throw UsageError(WhyReplaced());
  }
  // Only now, so that a takeover which fails after fencing the primary can be tried again.
  if (!options.takeover_file.empty())
    IfPossible([&] { FileSystem::Real().Remove(options.takeover_file); });
  StartListening(report);
}

void HostCore::StartListening(const LoadReport& report) {
  schedule_.emplace(config, world.RestorePoints(),
                    report.is_new ? world.WallNow() : report.saved_at, world.WallNow(),
                    Clock::now());
  if (new_build_ && new_build_->bequest.admin_socket >= 0) {
    listener_.Adopt(config.data, new_build_->bequest.admin_socket);
  } else {
    listener_.Listen(config.data);
  }
  if (metrics_) log.Info(Concat("metrics at http://", metrics_->Bound().Text(), "/metrics"));
}

// On a full disk the older record stays, unless the next start would then go back again.
void HostCore::RecordStart(const StartGuard& guard) {
  last_start_ = guard.Record();
  const auto write = [&] { last_start_.Write(*DirectoryOf(world), config.data); };
  if (options.from.empty()) return IfPossible(write);
  write();
}

void HostCore::TellOfGoingBack(SnapshotNumber loaded) {
  if (!players.KeepsAccountChanges()) return;
  try {
    StoreReader reader(FileSystem::Real(), config.data);
    const SnapshotNumber tip = reader.Contents().tip;
    if (tip == loaded) return;
    try {
      players.KeepAccountChanges(reader.OpenVerified(tip));
    } catch (const DamageError& error) {
      const std::optional<SnapshotNumber> intact =
          reader.SurveyFiles().NewestIntact(reader.Contents());
      if (intact <= loaded) throw;
      players.KeepAccountChanges(reader.OpenVerified(intact.value()));
      WarnOfLostAccountChanges(log, intact.value(), error);
    }
  } catch (const DamageError& error) {
    WarnOfLostAccountChanges(log, loaded, error);
  }
}

// Null if none is to run.
std::unique_ptr<ExchangeStore> HostCore::OpenExchangeStore() {
  if (!config.exchange) return nullptr;
  if (mode.maintenance) {
    log.Warning(
        "the exchange is left alone, so transfers since this snapshot are not repeated yet");
    return nullptr;
  }
  RequireWorld("an [exchange]");
  const std::optional<ReplicaLocation>& bucket = config.exchange->bucket;
  if (!bucket) return ExchangeStore::InDirectory(FileSystem::Real(), config.exchange->directory);
  return AsUsage("",
                 [&] { return ExchangeStore::InBucket(*bucket, [this] { return IsStopping(); }); });
}

LoadReport HostCore::Load(StartGuard& guard) {
  OpenOptions open;
  open.directory = config.data;
  open.from = options.from;
  open.drop_newer_fields = options.drop_newer_fields;
  open.reset_lost_fields = options.accepted.reset_lost_fields;
  open.rescue_in = config.rescue_in;
  open.on_notice = [this](const std::string& notice) { log.Warning(notice); };
  open.services = options.services;
  open.wake = [this] { mailbox->Wake(); };
  if (!new_build_) replication.BeforeLoad(world.Types(), open, guard.RestoresCopy());
  has_opened_world_ = true;
  LoadReport report = new_build_ ? OpenAsSuccessor(world, open, *new_build_) : world.Open(open);
  if (IsWorld()) guard.CheckExchange(NameInExchange(*as_world_));
  SetTimerRules();
  if (config.retention) world.SetRetention(*config.retention);
  if (config.ledger) world.SetLedgerRetention(*config.ledger);
  if (!options.config.empty()) log.Info("the config is " + options.config);
  log.Info(report.is_new
               ? "starting a new world in " + config.data
               : Concat("loaded snapshot ", report.snapshot, ": ", report.objects, " objects"));
  for (const std::string& line : DescribeLoad(report)) log.Warning(line);
  return report;
}

void HostCore::SetUpWorld(const LoadReport& report) {
  const std::uint32_t first_new_generation = NextGenerationOf(world);
  const std::uint64_t objects = SavedObjectsOf(world);
  if (options.set_up) options.set_up();
  StartScripts();
  if (SavedObjectsOf(world) > objects && !options.accepted.adopt_world && !mode.offline)
    RefuseDormant(report, "--adopt-world");
  if (IsWorld()) {
    const std::string name = config.exchange ? config.exchange->name : "";
    const std::string warning = NoteStartForExchange(*as_world_, name, first_new_generation);
    if (!warning.empty() && !mode.offline) log.Warning(warning);
  }
  for (const std::string& line : TransactionsOf(world).DescribeDuplicateKeys()) log.Warning(line);
  if (IsWorld() && !mode.offline) {
    for (const std::string& line : DescribeUnfinishedUpdates(*as_world_)) log.Warning(line);
  }
  HoldTimers();
  NoteWhatStartHasMade();
}

std::string HostCore::LoadScriptsOf(const Config& read) const {
  return LoadScripts(read, options, [this](const std::string& line) { log.Info(line); }, mode);
}

// A world must be open to repair, whatever state its scripts are in.
void HostCore::StartScripts() {
  try {
    if (const std::string loaded = LoadScriptsOf(config); !loaded.empty()) log.Info(loaded);
  } catch (const UsageError& error) {
    if (!mode.offline && !mode.maintenance) throw;
    log.Warning(Concat("going on with no scripts, since ", error.what()));
    static_cast<void>(LoadScriptsOf(Config()));
  }
}

void HostCore::StartReplicating() {
  replication.AfterLoad(DirectoryOf(world), [this] { mailbox->Post([this] { WatchReplica(); }); });
}

void HostCore::SaveForTheFirstTime(const LoadReport& report) {
  SnapshotResult first = world.SaveNow();
  if (!first.Saved() && !first.disk_is_full) first = world.SaveNow();  // In other files.
  // A full disk can be freed while the game goes on, and maintenance lets nobody play. But a start
  // that must not be repeated needs its snapshot.
  // After a deploy there are players to keep.
  const bool can_wait = new_build_ != nullptr || ((first.disk_is_full || mode.maintenance) &&
                                                  !report.is_new && report.pinned.empty());
  if (!first.Saved() && !can_wait) throw Error("cannot write the first snapshot: " + first.error);
  NoteResult(first);
}

void HostCore::SetTimerRules() {
  if (!IsWorld()) return;
  const auto log_failure = [this](const TransactionInfo& timer) {
    actions.HandleFailure(
        {.name = std::string(timer.action), .actor = timer.actor, .kind = Action::Kind::kTimer},
        true);
  };
  TimerControl(*as_world_).SetRules({config.timer_budget, log_failure});
}

void HostCore::HoldTimers() {
  for (const std::string& text : options.hold_timers) {
    const TimerOwners owners = AsUsage("--hold-timers: ", [&] { return TimerOwners(world, text); });
    TimerControl timers(RequireWorld("holding timers"));
    std::size_t count = 0;
    world.ForEach<GameObject>([&](const GameObject& object) {
      if (owners.Contains(object)) count += timers.HoldAllOf(object, kHeldByOperator);
    });
    log.Warning(Concat("holding ", count, " timers of ", Printable(text), "; see: admin timers"));
  }
}

AdminReply HostCore::RunOffline(const AdminRequest& request, bool allows_dormant) {
  FileSystem& files = FileSystem::Real();
  if (ClassifyDirectory(files, config.data) == DirectoryState::kNoWorld)
    throw Error(config.data + " holds no world");
  if (ReadStandby(files, config.data))
    throw Error(config.data +
                " is a standby, and a change would part it from its primary\n  Nothing was "
                "changed. Change the primary instead.");
  StartGuard guard(config, options, StartGuard::Purpose::kOffline);
  LoadReport report;
  try {
    report = Load(guard);
  } catch (const SchemaError& error) {
    throw SchemaError(
        Concat(error.what(), "\n  Nothing was changed. --offline needs the game's own program."));
  }
  if (!allows_dormant) RefuseDormant(report, "--allow-dormant");
  SetUpWorld(report);
  StartReplicating();

  const std::uint64_t changes = world.ChangeCount();
  const auto reply = std::make_shared<std::optional<AdminReply>>();
  const auto bar = std::make_shared<Progress>();
  const AdminCall call = CallFor(request, [reply, bar](const AdminReply& given) {
    if (given.is_progress) return ShowProgress(given, *bar);
    bar->Hide();
    *reply = given;
  });
  call.Start();
  while (!reply->has_value()) {
    Poll();
    if (request.command == kEraseCommand && !call.IsDryRun()) erasing.Update();
    world.EndTick();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  AdminReply answer = reply->value();
  const bool has_changed = answer.status == 0 && world.ChangeCount() != changes && !call.IsDryRun();
  if (!has_changed && world.Status().snapshots == 0) return answer;
  if (guard.Record().is_copy) RecordStart(guard);  // Its files will no longer show that.
  const SnapshotResult result = world.Close();
  if (!result.Saved()) return {1, "", "the world could not be saved: " + result.error};
  if (has_changed) answer.output += Concat("saved snapshot ", result.number, "\n");
  return answer;
}

}  // namespace shardkeep::detail
