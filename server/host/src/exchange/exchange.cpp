#include "exchange/exchange.h"

#include "base/concat.h"
#include "engine/directory_of.h"
#include "host/host_core.h"
#include "store/store_reader.h"
#include "world/referrers.h"

namespace shardkeep::detail {
namespace {

OfficeHooks HooksOf(HostCore& host) {
  return {host.options.on_departure, host.options.on_arrival, host.options.services,
          [&host](const std::string& line) { host.log.Info(line); },
          [&host](const std::string& line) { host.log.Warning(line); }};
}

Courier::FindReferrers ReferrersIn(const std::string& directory) {
  return [directory](const std::set<ObjectId>& targets) {
    StoreReader reader(FileSystem::Real(), directory);
    return FindReferrers(reader.Open(reader.Select("")), targets);
  };
}

}  // namespace

Exchange::Exchange(HostCore& host, std::unique_ptr<ExchangeStore> store)
    : host_(host),
      office_(host.RequireWorld("an [exchange]"), HooksOf(host)),
      store_(std::move(store)),
      courier_(*store_, host.config.exchange.value().name, WorldIdOf(host.world),
               ReferrersIn(host.config.data)),
      worker_(*host.mailbox) {
  for (bool goes_on = true; goes_on;) {
    Findings found = courier_.Run(office_.Plan(false));
    goes_on = !found.has_whole_log && found.error.empty();
    LogTrouble(found.error);
    office_.Take(std::move(found));
  }
  if (logged_error_.empty()) host.log.Info("in the exchange as " + Status().name);
}

TransferId Exchange::Send(Ref<WorldObject> root, std::string_view to) {
  // They would be gone from here for as long as that lasts.
  if (host_.confirmer.IsFailing(Durability()))
    throw CommandError("the world cannot be saved safely just now, so nothing can leave it");
  const TransferId id = office_.Send(root, to);
  next_round_ = {};
  return id;
}

Confirmation Exchange::Durability() const {
  return host_.config.replica ? Confirmation::kReplica : Confirmation::kDisk;
}

ExchangeStatus Exchange::Status() const {
  ExchangeStatus status = office_.Status();
  if (status.error.empty() && host_.confirmer.IsFailing(Durability()))
    status.error = "it waits until saving, and any replication, works again";
  return status;
}

void Exchange::WhenSettled(TransferId id, std::chrono::seconds patience, Settled done) {
  waiters_.push_back({id, Clock::now() + patience, std::move(done)});
}

void Exchange::TellWaiters() {
  for (Waiter& waiter : std::exchange(waiters_, {})) {
    const Ref<TransferRecord> record = office_.Find(waiter.id);
    if (!record) {
      waiter.done(TransferRecord());
    } else if (record->stage != TransferStage::kLeaving || Clock::now() >= waiter.until ||
               host_.IsStopping()) {
      waiter.done(*record);
    } else {
      waiters_.push_back(std::move(waiter));
    }
  }
}

void Exchange::Update() {
  TellWaiters();
  if (!is_in_round_ && !host_.IsStopping() && Clock::now() >= next_round_) StartRound();
}

void Exchange::StartRound() {
  const Clock::time_point now = Clock::now();
  const bool is_insistent = now >= next_insisting_;
  if (is_insistent) next_insisting_ = now + std::chrono::minutes(1);
  is_in_round_ = true;
  next_round_ = now + host_.config.exchange.value().poll;
  const auto errands = std::make_shared<const Errands>(office_.Plan(is_insistent));
  const auto run = [this, errands] {
    worker_.Submit([this, errands] {
      const auto found = std::make_shared<Findings>(courier_.Run(*errands));
      return [this, found] { EndRound(std::move(*found)); };
    });
  };
  if (errands->to_log.empty()) return run();
  host_.WhenConfirmed(Durability(), run);
}

void Exchange::EndRound(Findings found) {
  is_in_round_ = false;
  if (host_.IsStopping()) return;  // The next start finds the same.
  LogTrouble(found.error);
  office_.Take(std::move(found));
  if (office_.HasErrands()) next_round_ = {};
  Update();
}

void Exchange::LogTrouble(const std::string& error) {
  const bool was_failing = !std::exchange(logged_error_, error).empty();
  if (was_failing == !error.empty()) return;
  if (error.empty()) return host_.log.Info("the exchange works again");
  host_.log.Failure(Concat("the exchange is failing: ", error,
                           "\nThe game goes on. Travellers wait, and it is tried again."));
}

}  // namespace shardkeep::detail
