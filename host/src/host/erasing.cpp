#include "host/erasing.h"

#include "engine/directory_of.h"
#include "history/erasure.h"
#include "history/erasure_plan.h"
#include "history/restored_object.h"
#include "host/host_core.h"

namespace shardkeep::detail {

using namespace std::chrono_literals;

void Erasing::EraseWhatIsBack() {
  const Erasure all = AllOf(ErasuresOf(host_.world).list);
  std::set<ObjectId> ids(all.objects.begin(), all.objects.end());
  if (ids.empty()) return;
  const Traces traces(host_.world, ids);
  if (traces.IsEmpty()) return;
  const std::optional<ActionFailure> failure =
      host_.actions.Run({.name = "erase again", .may_change_totals = true},
                        [&] { Erase(host_.world, traces, ids, all.kept); });
  if (failure)
    throw Error("this snapshot has objects that have been erased, and they cannot be deleted: " +
                failure->cause);
  for (const Ref<Entity>& object : traces.objects)
    host_.log.Warning(
        Concat(object.Id(), " has been erased since this snapshot, and is deleted again"));
}

bool Erasing::EraseForOtherWorld(const std::vector<ObjectId>& objects) {
  const World& world = host_.RequireWorld("an [exchange]");
  const ObjectId record = objects.front();
  const std::vector<ObjectId> listed = AllOf(ErasuresOf(host_.world).list).objects;
  // What has come back here since is this world's own to erase.
  ErasureRequest request{objects};
  std::erase_if(request.objects,
                [&](ObjectId id) { return id != record && world.Find(LatestIdOf(world, id)); });
  if (std::ranges::all_of(request.objects,
                          [&](ObjectId id) { return std::ranges::binary_search(listed, id); })) {
    being_planned_.erase(record);
    return true;
  }
  if (!being_planned_.insert(record).second) return false;

  const auto carry_out = [this, record](const ErasurePlan& plan) {
    std::set<ObjectId> ids = plan.Ids();
    const Traces traces(host_.world, ids);
    const auto erase = [&] { Erase(host_.world, traces, ids, plan.kept); };
    if (host_.IsStopping() || traces.open_transfer || !traces.objects.empty() ||
        host_.actions.Run({.name = "erase for another world"}, erase))
      being_planned_.erase(record);
  };
  host_.admin_worker.Submit([this, request, record, carry_out, directory = host_.config.data,
                             snapshot = world.Status().durable]() -> Mailbox::Task {
    try {
      StoreReader store(FileSystem::Real(), directory);
      return std::bind_front(
          carry_out, PlanErasure(host_.world, store, snapshot, request, host_.options.services));
    } catch (const std::exception& error) {
      host_.log.Failure(Concat("an erasure that another world has asked for will be tried again: ",
                               error.what()));
      return [this, record] { being_planned_.erase(record); };
    }
  });
  return false;
}

// The work on the files needs a base, and is set off and reported by snapshots.
void Erasing::SaveForFiles(const Erasures& erasures, const Erasure& erasure) {
  if (is_saving_ || Clock::now() < next_save_) return;
  const bool needs_base =
      erasure.through > erasures.begun &&
      std::exchange(bases_asked_for_[erasure.token], erasure.through) != erasure.through;
  is_saving_ = true;
  host_.Save({.full = needs_base}, [this, token = erasure.token](const SnapshotResult& result) {
    is_saving_ = false;
    if (!result.Saved()) bases_asked_for_.erase(token);
    const bool is_troubled = !result.Saved() || !host_.world.Status().maintenance_error.empty();
    next_save_ = Clock::now() + (watchers_.empty() ? 1s : 100ms);
    if (is_troubled) next_save_ += 5s;
  });
}

Erasing::Wait Erasing::Advance(const Erasures& erasures, const Erasure& erasure) {
  const SnapshotStatus saves = host_.world.Status();
  const bool is_in_exchange =
      host_.config.exchange && !(host_.HasExchange() && host_.RequireExchange().Erase(erasure));
  if (!erasures.IsOutOfFiles(erasure)) {
    SaveForFiles(erasures, erasure);
    return {"rewriting the restore points and the ledger",
            saves.last_error.empty() ? saves.maintenance_error : saves.last_error};
  }
  if (host_.mode.offline) return {};
  if (host_.config.replica) {
    host_.replication.UploadAtOnce(saves);
    const ReplicaStatus replica = host_.replication.Status().value_or(ReplicaStatus());
    if (replica.erased_through < erasure.through) return {"rewriting the replica", replica.error};
  }
  if (is_in_exchange) {
    return {"rewriting the exchange", host_.HasExchange()
                                          ? host_.RequireExchange().Status().error
                                          : "a server in maintenance leaves it alone"};
  }
  Erasure done = erasure;
  done.is_done_everywhere = true;
  RequestErasure(host_.world, done);
  done_.insert(erasure.token);
  bases_asked_for_.erase(erasure.token);
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> ids;
  ids.reserve(erasure.objects.size());
  for (const ObjectId id : erasure.objects) ids.push_back(ToString(id));
  host_.log.Info(Concat("the erasure of ", Join(FirstFew(ids, kMostNamed), ", "),
                        " is done; backups that were made before now still have them"));
  return {};
}

void Erasing::Update() {
  if (Clock::now() < next_update_ && !host_.IsStopping()) return;
  const Erasures& erasures = ErasuresOf(host_.world);
  std::map<std::uint64_t, Wait> waits;
  status_.clear();
  for (const Erasure& erasure : erasures.list) {
    if (erasure.is_done_everywhere || done_.contains(erasure.token)) continue;
    const Wait wait =
        host_.IsStopping() ? Wait{"", "the server is stopping"} : Advance(erasures, erasure);
    if (status_.empty())
      status_ =
          wait.trouble.empty() ? wait.what : wait.what + ", which is failing: " + wait.trouble;
    waits.emplace(erasure.token, wait);
  }
  next_update_ = Clock::now() + (waits.empty() ? 250ms : 20ms);
  TellWatchers(waits);
}

void Erasing::TellWatchers(const std::map<std::uint64_t, Wait>& waits) {
  constexpr std::chrono::seconds kPatience{10};
  for (Watcher& watcher : std::exchange(watchers_, {})) {
    Wait wait;
    if (waits.contains(watcher.token)) {
      wait = waits.at(watcher.token);
    } else if (!done_.contains(watcher.token)) {
      wait = {"saving", "the world is no longer saved in that directory"};
    }
    if (wait.trouble.empty()) watcher.untroubled_at = Clock::now();
    if (!wait.trouble.empty() &&
        (host_.IsStopping() || Clock::now() - watcher.untroubled_at > kPatience)) {
      watcher.tell(wait.trouble, true);
      continue;
    }
    if (std::exchange(watcher.told, wait.what) != wait.what || wait.what.empty())
      watcher.tell(wait.what, false);
    if (!wait.what.empty()) watchers_.push_back(std::move(watcher));
  }
}

}  // namespace shardkeep::detail
