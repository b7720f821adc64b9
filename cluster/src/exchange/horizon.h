// When a world may forget a transfer. Its *horizon* is the entry of its log up to which it will
// never have to read that again. It moves on only to an entry
//
//   - that the world took in at least `keep` ago, so that a backup of that age can still catch up.
//     That is counted while the world is served, and never by the wall clock;
//   - that every snapshot in the store has taken in;
//   - and that comes before each transfer which is still open.
//
// The courier prunes the log up to there. A record goes once all its entries lie within it, unless
//
//   - something that came in its parcel is still here, and will need its stamps and aliases; or
//   - it has a verdict that the sender may yet ask for. A later postmark says when that is over.
//     The world then keeps only the highest such number of the route, and drops any parcel which
//     is not beyond that. A parcel with no postmark keeps its record for good.
#pragma once

#include <deque>

#include "exchange/courier.h"
#include "exchange/open_transfers.h"

namespace shardkeep::detail {

// The game thread's. No transaction may be open, but for Note.
class Horizon {
 public:
  // How many records, and objects of theirs, one call of ForgetSome deals with.
  static constexpr std::size_t kMostWorkInARound = 512;

  Horizon(World& world, Ref<ExchangeRecord> own, std::chrono::milliseconds keep)
      : world_(world), own_(own), keep_(keep), settled_(own->forgotten_parcels) {}

  // For each record that is loaded, and each that has had its first entry.
  void Note(const TransferRecord& record);
  void NoteSettled(const Postmark& postmark) { Raise(settled_, postmark.route, postmark.settled); }

  // The world has been served for that much longer.
  void Age(std::chrono::milliseconds elapsed);

  // Adds what the courier is to ask and to prune.
  void Plan(Errands& errands);

  // Moves on as far as it may. Returns what keeps it from going as far as `keep` allows, if
  // anything.
  std::string Advance(const LogNeed& need, const OpenTransfers::Records& open);

  // Calls `on_forgetting` before it deletes a record.
  void ForgetSome(const std::function<void(const TransferRecord&)>& on_forgetting);

 private:
  [[nodiscard]] std::uint64_t NewestOlderThan(std::chrono::milliseconds age,
                                              std::uint64_t most) const;
  [[nodiscard]] bool IsNeeded(const TransferRecord& record, std::size_t& work) const;
  bool ForgetPredecessors(Ref<TransferRecord> record, std::size_t& work);

  World& world_;
  const Ref<ExchangeRecord> own_;
  const std::chrono::milliseconds keep_;
  std::chrono::milliseconds unsaved_age_{};
  bool asks_for_need_ = false;

  RouteNumbers settled_;  // The record that says so is the last of its route to go.

  // It goes round all the records once after a start, and whenever the horizon has moved.
  std::deque<TransferId> queue_;
  std::size_t unvisited_ = 0;
  std::uint64_t horizon_of_pass_ = 0;
};

}  // namespace shardkeep::detail
