// A host's part in a deploy, as the old build and as the new. deploy/dialogue.h has the steps.
#include <filesystem>

#include "base/concat.h"
#include "base/current_exception.h"
#include "base/os/mapping.h"
#include "base/os/paths.h"
#include "base/usage_error.h"
#include "base/whole_file.h"
#include "engine/directory_of.h"
#include "engine/operations.h"
#include "engine/transactions.h"
#include "host/host_core.h"
#include "net/own_process.h"

namespace shardkeep::detail {

// --- The old build ---

std::shared_ptr<const void> HostCore::TokenOfHosts() {
  static const std::shared_ptr<const void> kToken = std::make_shared<bool>();
  return kToken;
}

void HostCore::StartDeploy(OldBuild::Plan plan, const Respond& respond) {
  if (old_build_ || new_build_) throw Error("another deploy is under way");
  if (token_.use_count() > 2)
    throw Error("this process has more than one Host, and a deploy would end the others");
  if (const std::string error = world.Status().last_error; !error.empty())
    throw Error("the new build would load the last save, and saving is failing: " + error);
  plan.offer.directory = FullPath(config.data);
  if (players.CanBeHandedOver()) plan.offer.players_address = config.listen.Text();
  if (config.metrics) plan.offer.metrics_address = config.metrics->Text();
  plan.offer.standard_error = kStandardError;
  old_build_.emplace(*this, std::move(plan), respond);
}

// Those of the start stay behind, since the new build's AfterLoad and set-up make them again.
void HostCore::NoteWhatStartHasMade() {
  std::uint64_t objects = 0;
  for (const EntityKind kind : {EntityKind::kMobile, EntityKind::kItem, EntityKind::kSection})
    objects += world.Count(kind);
  if (objects == SavedObjectsOf(world)) return;
  made_by_start_ = {new_build_ ? new_build_->bequest.last_generation : 0, NextGenerationOf(world)};
  SkipGenerations(world, made_by_start_.second);
}

bool HostCore::GoesAlong(const Entity& unsaved) const {
  const auto* const placed = IsWorld() ? As<WorldObject>(&unsaved) : nullptr;
  const ObjectId root = placed != nullptr ? as_world_->RootOf(RefTo(*placed)).Id() : unsaved.Id();
  return root.generation <= made_by_start_.first || root.generation > made_by_start_.second;
}

std::string HostCore::WorkInTheWay() {
  if (backups_.IsBusy()) return "a scheduled backup";
  if (confirmer.AwaitsReplica() && replication.IsFailing()) return "the replica to work again";
  return UnfinishedWorkOf(world);
}

// Whatever is held back is let go now and then, since the work that is awaited may be long.
std::string HostCore::GetReadyForDeploy(std::chrono::milliseconds longest_wait) {
  constexpr std::chrono::milliseconds kLongestHoldOfAdmin{300};
  const auto goes_on_holding = [](std::optional<Clock::time_point>& since, bool is_wanted,
                                  std::chrono::milliseconds longest) {
    const Clock::time_point now = Clock::now();
    since = since.value_or(now);
    if (!is_wanted || now - *since > longest) since.reset();
    return since.has_value();
  };
  HoldUpkeep(world, true);
  std::string work = WorkInTheWay();
  const bool is_players_turn = work.empty() && listener_.IsIdle();
  players.PutOffWork(goes_on_holding(players_held_since_, is_players_turn, longest_wait));
  if (work.empty()) work = players.UnfinishedWork();
  if (!work.empty()) world.RequestSnapshot();  // The engine gets on only with those.

  // An admin command may be waiting for the exchange, and others for their turn. So both are held
  // only when nothing else is in the way.
  if (!goes_on_holding(admin_held_since_, work.empty(), kLongestHoldOfAdmin)) {
    EndHoldOfAdmin();
    return work.empty() ? "admin commands and the exchange" : work;
  }
  if (exchange_) exchange_->Hold(true);
  const std::optional<int> socket = listener_.HoldIfIdle();
  admin_socket_ = socket.value_or(-1);
  if (!socket) return "an admin command";
  return exchange_ && exchange_->IsInRound() ? "the exchange" : "";
}

void HostCore::EndHoldOfAdmin() {
  if (exchange_) exchange_->Hold(false);
  listener_.EndHold();
}

void HostCore::ForgetDeploy() {
  HoldUpkeep(world, false);
  players.PutOffWork(false);
  EndHoldOfAdmin();
  players_held_since_ = admin_held_since_ = std::nullopt;
}

// Until all has been saved and confirmed, and what waited for that has run. Returns false if
// something has begun meanwhile that cannot go along.
bool HostCore::CommitAll(Clock::time_point deadline) {
  for (bool has_saved = false;; has_saved = true) {
    mailbox->RunPosted();
    RunConfirmedCallbacks();
    players.LogOutThoseWhoLeft();
    if (is_stopping_ || !WorkInTheWay().empty() || !players.UnfinishedWork().empty()) return false;
    if (!has_saved || !IsAtRest(world)) {  // The first also saves the clock.
      const SnapshotResult result = world.SaveNow();
      NoteResult(result);
      if (!result.Saved()) throw CannotBequeath("the world cannot be saved: " + result.error);
    } else if (confirmer.HasConfirmedAll() && on_disk_.IsEmpty() && in_replica_.IsEmpty()) {
      return true;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (Clock::now() >= deadline) {
      throw CannotBequeath(confirmer.AwaitsReplica()
                               ? "the replica has not confirmed the last replies in time"
                               : "the last commits have not ended in time");
    }
  }
}

std::vector<HandedOver> HostCore::AskGameToHandOver() {
  if (!options.on_hand_over) return {};
  return world.Transact({.action = "on_hand_over"}, [&] {
    const std::uint64_t changes = world.ChangeCount();
    std::vector<HandedOver> parts = options.on_hand_over();
    if (world.ChangeCount() != changes) throw Error("on_hand_over may not change the world");
    return parts;
  });
}

std::optional<Bequest> HostCore::Bequeath(Clock::time_point deadline) {
  listener_.ForgetReloadSignals();
  if (!CommitAll(deadline)) return std::nullopt;
  Bequest bequest;
  try {
    bequest.of_game = AskGameToHandOver();
    if (!IsAtRest(world) || !confirmer.HasConfirmedAll())
      throw Error("on_hand_over may not wait for a snapshot");
    bequest.legacy = SealStore(world, [this](const Entity& unsaved) { return GoesAlong(unsaved); });
  } catch (...) {
    if (HasFailedToUndo(world)) throw;
    throw CannotBequeath("the old build cannot hand over: " + CurrentExceptionText());
  }

  bequest.last_generation = NextGenerationOf(world);
  for (const HeldTimer& timer :
       IsWorld() ? TimerControl(*as_world_).Held() : std::vector<HeldTimer>())
    bequest.held_timers.push_back({timer.owner.Id(), timer.name, timer.cause});
  if (exchange_) bequest.destinations = exchange_->Destinations();
  bequest.admin_socket = admin_socket_;
  if (metrics_) bequest.metrics_socket = metrics_->Descriptor();
  bequest.of_players = players.HandOver();
  return bequest;
}

// No destructor runs, since one might say farewell on a connection that is now another's.
void HostCore::LeaveTo(std::optional<int> successor) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(5);
  while (listener_.HasRepliesToSend() && Clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (metrics_) metrics_->Leave();
  log.Flush();
  static_cast<void>(std::fflush(nullptr));
  if (successor && listener_.HasHadReloadSignal()) AskToReload(*successor);
  if (successor && listener_.HasHadStopSignal()) AskToStop(*successor);
  std::quick_exit(successor ? 0 : 1);
}

// --- The new build ---

void HostCore::TakeBequest() {
  Bequest& bequest = new_build_->bequest;
  players.TakeOver(bequest.of_players);
  if (!options.on_take_over && !bequest.of_game.empty())
    throw Error("it has no on_take_over, for what the old build's on_hand_over has given");
  if (options.on_take_over) options.on_take_over(std::move(bequest.of_game));
  for (const auto& [owner, name, cause] : bequest.held_timers)
    TimerControl(RequireWorld("a held timer")).Hold({world.Find<GameObject>(owner), name, cause});
}

// In the place of the rest of a start. The world is level with its replica and its exchange, so
// players need not wait for either.
void HostCore::TakeOver(StartGuard& guard) {
  const LastStart before = LastStart::Read(config.data).value_or(guard.Record());
  if (FullPath(config.data) != new_build_->offer.directory)
    throw UsageError("its data directory is " + config.data +
                     ", and to change that takes a restart");
  if (!guard.Record().ties.exchange.empty() && guard.Record().ties.exchange != before.ties.exchange)
    throw UsageError("to join an exchange, or to change its name there, takes a restart");
  std::unique_ptr<ExchangeStore> exchange_store = OpenExchangeStore();

  const LoadReport report = Load(guard);
  notes_of_load_ = DescribeLoad(report);
  TakeBequest();
  SetUpWorld(report);
  players.ResumePlay();
  if (exchange_store != nullptr) {
    exchange_.emplace(*this, std::move(exchange_store));
    exchange_->GoOnWith(new_build_->bequest.destinations);
  }

  new_build_->AwaitTurn();
  TakeStore(world);
  SaveForTheFirstTime(report);
  last_start_ = guard.Record();
  last_start_.from = before.from;  // Whatever started the old build may yet do so again.
  if (last_start_ != before)
    IfPossible([&] { last_start_.Write(*DirectoryOf(world), config.data); });
  StartListening(report);
  if (new_build_->bequest.has_reloaded) mailbox->Post([this] { ReloadAndLog(); });
}

// At the end of each tick, for either side.
void HostCore::CarryOnDeploy() {
  for (const auto& save : std::exchange(saves_after_upgrade_, {})) save();
  if (old_build_) old_build_->Update();
  if (old_build_ && old_build_->HasEnded()) old_build_.reset();
  if (!new_build_) return;

  if (counters_.ticks.ticks == 1) {
    const int socket = new_build_->bequest.metrics_socket;
    if (config.metrics && !metrics_) {
      metrics_.emplace(*config.metrics, socket, Status(), config.every);
    } else if (socket >= 0) {
      CloseDescriptor(socket);
    }
    new_build_->TellServing(notes_of_load_);
    admin_worker.Submit([spent = std::move(new_build_->spent)]() mutable {
      spent.reset();
      GiveBackFreeHeap();
      return [] {};
    });
  }
  if (!new_build_->IsReplicaFree()) return;
  new_build_.reset();
  StartReplicating();
  replication.Update(world.Status());
}

}  // namespace shardkeep::detail
