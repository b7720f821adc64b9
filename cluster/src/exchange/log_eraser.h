// The exchange's part of an erasure.
//
// A world makes the person anonymous in the entries of its own log, and so in its own parcels. It
// also writes to each world that they came from, or that sent them back, naming that transfer and
// their places in its parcel. That world erases what those were there, which takes it to the
// transfer before. So the erasure goes back along the whole journey.
#pragma once

#include <deque>

#include "exchange/exchange_store.h"
#include "exchange/letter.h"
#include "store/anonymizer.h"

namespace shardkeep::detail {

struct ErasureErrand {
  // On the game thread. The erasure lists the records of its transfers among its objects.
  ErasureErrand(const World& world, const Erasure& erasure);

  [[nodiscard]] bool IsEmpty() const { return places.empty(); }

  std::uint64_t token;
  Anonymizer anonymizer;
  std::map<TransferId, std::set<std::uint32_t>> places;
  std::vector<Letter> requests;  // Their stamps give the places.

  std::vector<std::string> names;                  // The world's own, now and before.
  std::optional<std::set<std::uint64_t>> entries;  // To look at; nothing if that may be any.
};

// What a request asks its receiver to erase: the transfer's record, and those objects.
std::vector<ObjectId> ObjectsToErase(const TransferRecord& record, const Letter& request);

// The courier's. Its calls throw as ExchangeStore's do, or DamageError.
class LogEraser {
 public:
  LogEraser(ExchangeStore& store, const WorldId& world) : store_(store), world_(world) {}

  // Does a round's worth. Returns whether the logs are done; the requests are the caller's to post.
  bool Step(const ErasureErrand& errand);

 private:
  void List(const ErasureErrand& errand);
  void Anonymize(const std::string& name, const ErasureErrand& errand);

  ExchangeStore& store_;
  WorldId world_;
  std::uint64_t token_ = 0;  // Of the errand in hand.
  std::deque<std::string> unread_;
};

}  // namespace shardkeep::detail
