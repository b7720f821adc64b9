// One world's log in the exchange, and what stands in for the entries that have been pruned.
//
//   log/NAME.ID/N        the entries, from 1
//   series/NAME.ID       its LogSeries, from its first departure on
//   horizon/NAME.ID/N    those up to N are pruned. It has the number, for each route, up to which
//                        the sender will not ask about a parcel again
//   verdicts/NAME.ID/T   each pruned verdict that those numbers do not cover
//
// So even a world that is older than the horizon can know every parcel that has had a verdict.
// These hold, wherever a kill comes:
//
//   - An entry is removed only after a horizon covers it, and that is made after its verdicts.
//   - So whoever reads or makes an entry, and then finds no horizon at or beyond it, has had the
//     true one. A server that has slept for a year cannot take a pruned number for the log's end.
//   - Entries are removed oldest first, so release 1.1 sees a gap, and stops.
#pragma once

#include "exchange/exchange_store.h"
#include "exchange/letter.h"

namespace shardkeep::detail {

// All that is known of the entries up to `through`.
struct PrunedLog {
  std::uint64_t through = 0;
  RouteNumbers settled;
  std::vector<Letter> verdicts;
};

// For one thread at a time. Its calls throw as ExchangeStore's do, or DamageError.
class ExchangeLog {
 public:
  // `owner` is "NAME.ID".
  ExchangeLog(ExchangeStore& store, const std::string& owner)
      : store_(store),
        entries_("log/" + owner),
        horizons_("horizon/" + owner),
        verdicts_("verdicts/" + owner),
        series_name_("series/" + owner) {}

  // Makes one if the exchange has none. A needless new one does no harm.
  LogSeries Series();

  [[nodiscard]] bool Has(std::uint64_t number);

  // Returns false if the log has, or has had, an entry of that number.
  bool Append(std::uint64_t number, const Letter& letter);

  // A round's worth. It is of no use if any of it lies within `pruned_through`.
  struct Page {
    std::vector<Letter> entries;
    bool is_last = false;  // The next is missing.
    std::uint64_t pruned_through = 0;
  };
  Page ReadAfter(std::uint64_t length);

  // For a log that lacks the next entry. Throws if it has any later one.
  void RefuseGapAfter(std::uint64_t length);

  PrunedLog ReadPruned();

  // Takes one round's step towards that horizon, which the log must have reached.
  void PruneSome(std::uint64_t horizon, const RouteNumbers& settled);
  [[nodiscard]] bool IsPrunedThrough(std::uint64_t horizon) const { return horizon <= removed_; }

 private:
  std::optional<Letter> Read(const std::string& name);
  std::vector<std::uint64_t> NumbersIn(const std::string& folder);
  std::uint64_t PrunedThrough();
  RouteNumbers ReadSettled(std::uint64_t horizon);
  void RemoveBehind(std::uint64_t horizon);

  ExchangeStore& store_;
  std::string entries_;  // These three are folders.
  std::string horizons_;
  std::string verdicts_;
  std::string series_name_;
  std::optional<LogSeries> series_;
  std::uint64_t removed_ = 0;  // No entry up to this one is left, as far as it has seen to that.
};

}  // namespace shardkeep::detail
