#include "host/exchange.h"

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/directory_of.h"
#include "history/referrers.h"
#include "host/host_core.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

[[noreturn]] void RefuseWrongs(std::vector<std::string> wrongs) {
  constexpr std::size_t kMostWrongsListed = 50;
  throw UsageError(Concat(
      "this snapshot is from before transfers that the other worlds have acted on:\n  ",
      Join(FirstFew(std::move(wrongs), kMostWrongsListed), "\n  "),
      "\n  Nothing was changed. Start from a later snapshot, or add --accept-dupes-and-losses."));
}

}  // namespace

Exchange::Exchange(HostCore& host, std::unique_ptr<ExchangeStore> store)
    : host_(host),
      directory_(host.config.data),
      office_(host.RequireWorld("an [exchange]"), Hooks(), host.config.exchange.value().keep),
      store_(std::move(store)),
      needs_(FileSystem::Real(), directory_,
             host.RequireWorld("an [exchange]").FindSection(kExchangePath).Id(),
             host.config.exchange.value().name),
      courier_(
          *store_, host.config.exchange.value().name, WorldIdOf(host.world),
          [this](const std::set<ObjectId>& targets) { return FindReferrersOf(targets); },
          [this] { return needs_.Greatest(); }),
      worker_(*host.mailbox) {}

OfficeHooks Exchange::Hooks() {
  const auto tell = [this](const std::string& line) {
    if (!held_warnings_) host_.log.Info(line);
  };
  const auto warn = [this](const std::string& line) {
    if (held_warnings_) return held_warnings_->push_back(line);
    host_.log.Warning(line);
  };
  return {host_.options.on_departure,
          host_.options.on_arrival,
          host_.options.services,
          tell,
          warn,
          std::bind_front(&Erasing::EraseForOtherWorld, &host_.erasing)};
}

ReferrersByTarget Exchange::FindReferrersOf(const std::set<ObjectId>& targets) const {
  StoreReader reader(FileSystem::Real(), directory_);
  return FindReferrersOfEach(Snapshot(reader.OpenVerified(reader.Select(loaded_))), targets);
}

void Exchange::CatchUp(SnapshotNumber loaded, bool must_be_read) {
  loaded_ = Concat(loaded);
  held_warnings_.emplace();
  std::string error;
  for (bool has_whole_log = false; !has_whole_log && error.empty();) {
    Errands errands = office_.Plan(false);
    errands.fetches_mail = false;
    errands.may_skip_pruned = host_.options.accepted.dupes_and_losses;
    Findings found = courier_.Run(errands);
    if (found.needs_pruned) throw UsageError(found.error + " Nothing was changed.");
    has_whole_log = found.has_whole_log;
    error = found.error;
    must_be_read = must_be_read && !has_whole_log;
    office_.Take(std::move(found));
  }
  loaded_.clear();
  std::vector<std::string> wrongs = office_.TakeWrongs();
  if (must_be_read) wrongs.push_back("which they are is not known, since " + error);
  if (!wrongs.empty() && !host_.options.accepted.dupes_and_losses) RefuseWrongs(wrongs);
  const std::vector<std::string> warnings =
      std::exchange(held_warnings_, std::nullopt).value_or(std::vector<std::string>());
  for (const std::string& line : warnings) host_.log.Warning(line);
  for (const std::string& line : wrongs) host_.log.Warning(line);
  LogTrouble(error);
  if (error.empty()) host_.log.Info("in the exchange as " + Status().name);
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

bool Exchange::Erase(const Erasure& erasure) {
  if (erased_.contains(erasure.token)) return true;
  if (erasure_ != nullptr) return false;
  auto errand = std::make_shared<const ErasureErrand>(host_.RequireWorld("an [exchange]"), erasure);
  if (errand->IsEmpty()) return erased_.insert(erasure.token).second;
  erasure_ = std::move(errand);
  next_round_ = {};
  return false;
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
  if (!is_in_round_ && !is_held_ && !host_.IsStopping() && Clock::now() >= next_round_)
    StartRound();
}

// A long gap is a pause of the machine, or a fault of its clock. While the replica fails, it is as
// a backup that stays as it is, and must not be left behind.
void Exchange::Age(Clock::time_point now) {
  const std::chrono::milliseconds longest =
      host_.config.exchange.value().poll + std::chrono::minutes(1);
  const auto elapsed = std::chrono::floor<std::chrono::milliseconds>(now - aged_until_);
  aged_until_ += elapsed;
  if (!host_.confirmer.IsFailing(Durability())) office_.Age(std::min(elapsed, longest));
}

void Exchange::StartRound() {
  const Clock::time_point now = Clock::now();
  Age(now);
  const bool is_insistent = now >= next_insisting_;
  if (is_insistent) next_insisting_ = now + std::chrono::minutes(1);
  is_in_round_ = true;
  next_round_ = now + host_.config.exchange.value().poll;
  const auto errands = std::make_shared<Errands>(office_.Plan(is_insistent));
  errands->erasure = erasure_;
  const auto run = [this, errands] {
    worker_.Submit([this, errands] {
      const auto found = std::make_shared<Findings>(courier_.Run(*errands));
      return [this, found] { EndRound(std::move(*found)); };
    });
  };
  const bool ends_erasure =
      std::ranges::count(errands->to_remove, MailName::Kind::kErasure, &MailName::kind) > 0;
  if (errands->to_log.empty() && !ends_erasure) return run();
  host_.WhenConfirmed(Durability(), run);
}

void Exchange::EndRound(Findings found) {
  is_in_round_ = false;
  if (host_.IsStopping()) return;  // The next start finds the same.
  LogTrouble(found.error);
  if (found.erased != 0) erased_.insert(std::exchange(erasure_, nullptr)->token);
  if (erasure_ != nullptr && found.error.empty()) next_round_ = {};
  office_.Take(std::move(found));
  for (const std::string& line : office_.TakeWrongs()) host_.log.Warning(line);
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
