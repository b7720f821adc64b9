// The game thread's part of the exchange. letter.h has the protocol. It does no I/O and reads no
// clock for its decisions, so a test can run whole worlds step by step.
#pragma once

#include <shardkeep/host/travel.h>

#include "exchange/courier.h"
#include "exchange/exchange_status.h"

namespace shardkeep::detail {

struct OfficeHooks {
  std::function<void(Departure&)> on_departure{};
  std::function<void(const Arrival&)> on_arrival{};
  Services services{};

  // For the log. A warning is of something that an operator should know.
  std::function<void(const std::string&)> tell = [](const std::string&) {};
  std::function<void(const std::string&)> warn = [](const std::string&) {};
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
  // After NoteStartForExchange, with a name.
  TransferOffice(World& world, OfficeHooks hooks);

  // Swaps the objects for a record, as a transaction or a part of one. Throws CommandError if they
  // cannot go there now.
  TransferId Send(Ref<WorldObject> root, std::string_view to);

  // One round. No transaction may be open. With `is_insistent`, it also posts again each parcel
  // that has no receipt, tries again each that could not be unpacked, and looks at the log.
  Errands Plan(bool is_insistent);
  void Take(Findings found);

  // Whether the next round should not wait.
  [[nodiscard]] bool HasErrands() const;

  [[nodiscard]] Ref<TransferRecord> Find(TransferId id) const;

  // Whether a section of that path is in a parcel that may yet come back, or is due here.
  [[nodiscard]] bool IsReserved(std::string_view path) const;

  [[nodiscard]] ExchangeStatus Status() const;

  // What taking in the log has doubled or destroyed since the last call, a line each.
  std::vector<std::string> TakeWrongs() { return std::exchange(wrongs_, {}); }

 private:
  // --- transfer_office.cpp ---
  Ref<TransferRecord> Open(const Letter& letter);
  void AwaitLog(Ref<TransferRecord> record);
  [[nodiscard]] std::vector<Ref<TransferRecord>> OpenRecords() const;
  [[nodiscard]] Letter LetterOf(const TransferRecord& record) const;
  void CheckDestination(std::string_view to) const;
  void TakeLog();
  void TakeParcel(const Findings::Mail& mail);
  void TakeReceipt(const Findings::Mail& mail);
  void Land(Ref<TransferRecord> record, Arrival::Kind kind);
  void NoteStamps(const TransferRecord& record);
  [[nodiscard]] std::vector<Stamp> StampsOf(const IdNumbers& objects) const;
  void WelcomeHome(const TransferRecord& record, const UnpackReport& made);
  void LandOrHold(Ref<TransferRecord> record, Arrival::Kind kind);
  std::string Try(std::string_view action, const std::function<void()>& body);

  // --- catch_up.cpp ---
  using LoggedId = std::pair<std::uint64_t, RunToken>;
  using Aliases = std::map<LoggedId, std::pair<Ref<TransferRecord>, std::size_t>>;
  void TakeFromLog(const Letter& letter);
  void RedoDeparture(const Letter& letter);
  void RedoLanding(const Letter& letter);
  void RedoRefusal(const Letter& letter);
  void RedoReceipt(const Letter& letter);
  void CancelDepartureOf(std::uint64_t root);
  void CancelLandingOf(LoggedId root);
  const Aliases& AllAliases();
  void AddAliases(Ref<TransferRecord> record, const Letter& letter);
  [[nodiscard]] std::uint64_t OwnNumberFor(LoggedId logged);
  [[nodiscard]] RunToken RunThatMade(std::uint64_t number) const;

  World& world_;
  const Ref<ExchangeRecord> own_;
  const std::string name_;
  const OfficeHooks hooks_;

  std::set<TransferId> open_;  // Has each whose record is not final, and perhaps others.
  std::set<TransferId> posted_;
  std::set<MailName> in_hand_;       // Dealt with, and yet to be answered or removed.
  std::vector<Letter> log_in_hand_;  // Read, and not yet taken in.
  std::set<std::string> worlds_;
  std::optional<Aliases> aliases_;  // Made when the log has what this timeline lacks.
  std::vector<std::string> wrongs_;

  // For each object that has come in a parcel: which that was, and its place there. One whose
  // landing was undone may be among them.
  std::map<std::uint64_t, std::pair<TransferId, std::uint32_t>> landings_;

  bool has_whole_log_ = false;
  bool has_ever_had_it_ = false;
  bool has_news_ = false;
  std::string error_;
  std::map<TransferStage, std::uint64_t> counts_;
};

}  // namespace shardkeep::detail
