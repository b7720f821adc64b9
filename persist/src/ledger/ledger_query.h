// The filters that `savedump log` and `admin revert` share.
#pragma once

#include "base/area.h"
#include "ledger/ledger_view.h"

namespace shardkeep::detail {

// As they were typed. An entry must pass each one that is given.
struct LedgerFilters {
  std::optional<std::string> ids{};  // With commas between.
  std::optional<std::string> actor{};
  std::optional<std::string> object{};
  std::optional<std::string> action{};
  std::optional<std::string> staff{};
  std::optional<std::string> area{};
  std::optional<std::string> map{};
  std::optional<std::string> since{};
  std::optional<std::string> until{};
};

// One of those as an option of the command line.
struct LedgerOption {
  const char* name;
  const char* value_name;
  const char* help;
  std::optional<std::string> LedgerFilters::* filter;
};

inline constexpr std::array<LedgerOption, 9> kLedgerOptions = {{
    {"id", "N,...", "These entries of the ledger; an update's number takes in all of it",
     &LedgerFilters::ids},
    {"actor", "ID", "What this character, or this timer's owner, did", &LedgerFilters::actor},
    {"object", "ID", "What changed this object", &LedgerFilters::object},
    {"action", "NAME", R"(Such as "give" or "admin set"; "admin" is any admin command)",
     &LedgerFilters::action},
    {"staff", "USER", "The admin commands of this Unix user", &LedgerFilters::staff},
    {"area", "X1,Y1,X2,Y2", "What happened within these corners", &LedgerFilters::area},
    {"map", "N", "What happened on this map", &LedgerFilters::map},
    {"since", "WHEN",
     R"(A time such as "2026-03-01 14:05" or "10m ago", a snapshot, or an entry such as '#12')",
     &LedgerFilters::since},
    {"until", "WHEN", "A time, a snapshot or an entry", &LedgerFilters::until},
}};

class LedgerQuery {
 public:
  // `store` is for the snapshots that the filters name. Throws UsageError for one that is mistyped.
  LedgerQuery(const LedgerFilters& filters, StoreReader& store, WallTime now = WallNow());

  [[nodiscard]] LedgerStart Start() const { return {sieve_.since, sieve_.after}; }

  // By `since` and `until` alone.
  [[nodiscard]] bool BeginsAfter(const LedgerEntry& entry) const {
    return entry.time < sieve_.since || entry.id <= sieve_.after;
  }
  [[nodiscard]] bool EndsBefore(const LedgerEntry& entry) const {
    return entry.time > sieve_.until || entry.id > sieve_.through;
  }

  // For the entries that are too late to match. Nothing if none is.
  [[nodiscard]] std::optional<LedgerView::Sieve> AfterItsEnd() const;

  // Oldest first.
  void ForEach(LedgerView& ledger, const LedgerView::Visit& visit) const;

  // The same, for the entries whose IDs are above `after` and not above `through`.
  void ForEachBetween(EntryId after, EntryId through, LedgerView& ledger,
                      const LedgerView::Visit& visit) const;

  void ForEachNewestFirst(LedgerView& ledger, const LedgerView::VisitWhile& visit) const;

  // How long a time the entries that match can span.
  [[nodiscard]] std::chrono::milliseconds SpanIn(const LedgerView& ledger) const;

  // A generation of 0 stands for every object that has had the serial.
  std::optional<ObjectId> actor;
  std::optional<ObjectId> object;
  std::set<EntryId> ids;

  // If it is set, no other entry matches, not even as a part of an act.
  std::optional<std::set<EntryId>> among;

 private:
  [[nodiscard]] EntryId LastThatMayMatch(LedgerView& ledger) const;
  [[nodiscard]] bool Matches(const LedgerEntry& entry) const;

  LedgerView::Sieve sieve_;
  std::optional<std::string> action_;
  std::optional<std::string> staff_;
  std::optional<Area> area_;
  std::optional<std::int64_t> map_;
};

inline bool IsNamedBy(ObjectId id, ObjectId typed) {
  return id.serial == typed.serial && (typed.generation == 0 || id == typed);
}

}  // namespace shardkeep::detail
