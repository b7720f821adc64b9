// The game thread's part of the exchange. letter.h has the protocol. It does no I/O and reads no
// clock for its decisions, so a test can run whole worlds step by step.
#pragma once

#include <shardkeep/host/travel.h>

#include "exchange/exchange_status.h"
#include "exchange/horizon.h"

namespace shardkeep::detail {

struct OfficeHooks {
  std::function<void(Departure&)> on_departure{};
  std::function<void(const Arrival&)> on_arrival{};
  Services services{};

  // For the log. A warning is of something that an operator should know.
  std::function<void(const std::string&)> tell = [](const std::string&) {};
  std::function<void(const std::string&)> warn = [](const std::string&) {};

  // Another world has erased what these became there. Returns whether an erasure here lists them,
  // and otherwise sees to that. It is asked again until it does.
  std::function<bool(const std::vector<ObjectId>&)> erase = [](const std::vector<ObjectId>&) {
    return true;
  };
};

// The name that the world last had in an exchange; empty if it has been in none.
std::string NameInExchange(const World& world);

// At each start of a world that is in an exchange or has ever been, before its first snapshot, even
// if no office is to open. `name` is empty if the config has none. `first_new_generation` is what
// NextGenerationOf gave just after the load. Returns a warning for the operator, or nothing.
std::string NoteStartForExchange(World& world, const std::string& name,
                                 std::uint32_t first_new_generation);

class TransferOffice {
 public:
  // After NoteStartForExchange, with a name. `keep` is as in horizon.h.
  TransferOffice(World& world, OfficeHooks hooks, std::chrono::milliseconds keep);

  // Swaps the objects for a record, as a transaction or a part of one. Throws CommandError if they
  // cannot go there now.
  TransferId Send(Ref<WorldObject> root, std::string_view to);

  // Where things can be sent just now. The second is for a world that has been handed over level
  // with its log, and so need not wait for its first round.
  [[nodiscard]] std::set<std::string> Destinations() const {
    return has_whole_log_ || is_handed_over_ ? worlds_ : std::set<std::string>();
  }
  void GoOnWith(std::set<std::string> destinations) {
    worlds_ = std::move(destinations);
    is_handed_over_ = !worlds_.empty();
  }

  // One round. No transaction may be open. With `is_insistent`, it also posts again each parcel
  // that has no receipt, tries again each that could not be unpacked, and looks at the log.
  Errands Plan(bool is_insistent);
  void Take(Findings found);

  // Before a round: the world has been served for that much longer, by a clock that cannot be set.
  void Age(std::chrono::milliseconds elapsed) {
    if (has_whole_log_) horizon_.Age(elapsed);
  }

  // Whether the next round should not wait.
  [[nodiscard]] bool HasErrands() const;

  [[nodiscard]] Ref<TransferRecord> Find(TransferId id) const { return FindTransfer(world_, id); }

  // Whether a section of that path is in a parcel that may yet come back, or is due here.
  [[nodiscard]] bool IsReserved(std::string_view path) const { return open_.HasPath(path); }

  [[nodiscard]] ExchangeStatus Status() const;
  [[nodiscard]] std::uint64_t Visits() const { return open_.Visits(); }

  // What taking in the log has doubled or destroyed since the last call, a line each.
  std::vector<std::string> TakeWrongs() { return std::exchange(wrongs_, {}); }

 private:
  // --- transfer_office.cpp ---
  Ref<TransferRecord> Open(const Letter& letter);
  Editor<TransferRecord> Edit(Ref<TransferRecord> record);
  void Unlist(const TransferRecord& record);
  void AwaitLog(Ref<TransferRecord> record);
  [[nodiscard]] Letter LetterOf(const TransferRecord& record) const;
  void Insist();
  void PlanParcels(Errands& errands);
  void PlanAnswers(Errands& errands) const;
  [[nodiscard]] bool MustWait(const Findings::Mail& mail) const;
  void TakePruning(const Findings& found);
  std::string Try(std::string_view action, const std::function<void()>& body);

  // --- departures.cpp ---
  void CheckDestination(std::string_view to) const;
  [[nodiscard]] std::vector<Stamp> StampsOf(const IdNumbers& objects) const;
  void TakeReceipt(const Findings::Mail& mail);

  // --- arrivals.cpp ---
  void TakeParcel(const Findings::Mail& mail);
  void Land(Ref<TransferRecord> record, Arrival::Kind kind);
  void NoteStamps(const TransferRecord& record);
  void WelcomeHome(TransferRecord& record, const UnpackReport& made);
  void LandOrHold(Ref<TransferRecord> record, Arrival::Kind kind);

  // --- catch_up.cpp ---
  using LoggedId = std::pair<std::uint64_t, RunToken>;
  void TakeLog(const std::vector<Letter>& entries, const std::optional<PrunedLog>& skipped);
  void TakeFromLog(const Letter& letter);
  void NoteEntry(Ref<TransferRecord> record, std::uint64_t number);
  void Skip(const PrunedLog& pruned);
  void CloseSkipped(Ref<TransferRecord> record, std::uint64_t through);
  void RedoDeparture(const Letter& letter);
  void RedoLanding(const Letter& letter);
  void RedoRefusal(const Letter& letter);
  void RedoReceipt(const Letter& letter);
  void CancelDepartureOf(std::uint64_t root);
  void CancelLandingOf(LoggedId root);
  void AddAliases(Ref<TransferRecord> record, const Letter& letter);
  void NoteAliases(const TransferRecord& record, std::size_t first);
  [[nodiscard]] std::uint64_t OwnNumberFor(LoggedId logged) const;
  [[nodiscard]] RunToken RunThatMade(std::uint64_t number) const;

  World& world_;
  const Ref<ExchangeRecord> own_;
  const std::string name_;
  const OfficeHooks hooks_;

  mutable OpenTransfers open_;
  Horizon horizon_;
  std::set<TransferId> unposted_;  // Has each logged departure that is due to be posted, at least.
  std::set<MailName> in_hand_;     // Dealt with, and yet to be answered or removed.
  std::set<std::string> worlds_;
  std::vector<std::string> wrongs_;

  // For each object that has come in a parcel: which that was, and its place there. One whose
  // landing was undone may be among them.
  std::map<std::uint64_t, std::pair<TransferId, std::uint32_t>> landings_;

  // The same for what those objects are on other timelines.
  std::map<LoggedId, std::pair<Ref<TransferRecord>, std::size_t>> aliases_;

  bool has_whole_log_ = false;
  bool is_handed_over_ = false;  // Until its first round has ended.
  bool has_ever_had_it_ = false;
  bool has_news_ = false;
  bool is_pruning_failing_ = false;
  std::string told_obstacle_;
  std::string error_;
  std::map<TransferStage, std::uint64_t> counts_;
};

}  // namespace shardkeep::detail
