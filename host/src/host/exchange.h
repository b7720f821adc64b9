// Runs a host's TransferOffice and its Courier, round after round. letter.h has the protocol.
#pragma once

#include <shardkeep/host/replies.h>

#include "exchange/transfer_office.h"
#include "host/background_worker.h"

namespace shardkeep::detail {

class HostCore;

// The game thread's.
class Exchange {
 public:
  using Clock = std::chrono::steady_clock;

  Exchange(HostCore& host, std::unique_ptr<ExchangeStore> store);

  // Has the world, as loaded from that snapshot, catch up with its log. It takes in no mail and
  // sends none, so it may come before the first snapshot. Unless the start accepts that, it throws
  // if that has doubled or lost something, if it needs entries that have been pruned, or if the log
  // `must_be_read` and the store fails.
  void CatchUp(SnapshotNumber loaded, bool must_be_read);

  // As TransferOffice's.
  TransferId Send(Ref<WorldObject> root, std::string_view to);
  [[nodiscard]] bool IsReserved(std::string_view path) const { return office_.IsReserved(path); }
  [[nodiscard]] ExchangeStatus Status() const;

  // Calls `done` once the parcel has its receipt, or after that long, or when the host stops.
  using Settled = std::function<void(const TransferRecord&)>;
  void WhenSettled(TransferId id, std::chrono::seconds patience, Settled done);

  // Sees to the exchange's part of that erasure, once any other is done. Returns whether it is.
  bool Erase(const Erasure& erasure);

  // For a deploy. While it is held, no round is started. The new build calls the last in the place
  // of CatchUp, with what the old one's Destinations gave.
  void Hold(bool is_held) { is_held_ = is_held; }
  [[nodiscard]] bool IsInRound() const { return is_in_round_; }
  [[nodiscard]] std::set<std::string> Destinations() const { return office_.Destinations(); }
  void GoOnWith(std::set<std::string> destinations) { office_.GoOnWith(std::move(destinations)); }

  // At each tick, with no transaction open. Starts a round if one is due.
  void Update();

 private:
  struct Waiter {
    TransferId id;
    Clock::time_point until;
    Settled done;
  };

  OfficeHooks Hooks();
  [[nodiscard]] ReferrersByTarget FindReferrersOf(const std::set<ObjectId>& targets) const;
  [[nodiscard]] Confirmation Durability() const;
  void Age(Clock::time_point now);
  void StartRound();
  void EndRound(Findings found);
  void LogTrouble(const std::string& error);
  void TellWaiters();

  HostCore& host_;
  const std::string directory_;

  // During CatchUp: the snapshot to look in, and the warnings that hold if the start goes on.
  std::string loaded_;
  std::optional<std::vector<std::string>> held_warnings_;

  TransferOffice office_;
  std::vector<Waiter> waiters_;
  bool is_in_round_ = false;
  bool is_held_ = false;
  Clock::time_point next_round_;
  Clock::time_point next_insisting_;
  Clock::time_point aged_until_ = Clock::now();
  std::string logged_error_;
  std::shared_ptr<const ErasureErrand> erasure_;
  std::set<std::uint64_t> erased_;  // By their tokens.

  // The worker's, during a round.
  std::unique_ptr<ExchangeStore> store_;
  LogNeeds needs_;
  Courier courier_;
  BackgroundWorker worker_;
};

}  // namespace shardkeep::detail
