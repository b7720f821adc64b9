// How an object goes from one world to another exactly once. docs/shards.md says how it is used.
//
// Worlds never talk to each other. They meet in an ExchangeStore:
//
//   worlds/NAME     the ID of the one world that has this name
//   log/NAME.ID/N   what the world has decided, in order; exchange_log.h has the rest of that
//   mail/NAME/...   parcels, receipts and erasures for it, until it has dealt with them
//
// Each side does the same three things. It *decides* in one transaction, which makes or changes a
// TransferRecord: the sender that a parcel leaves, the receiver that it arrives or is refused. Once
// that is durable, it appends the decision to its log. Once it is in the log, it posts it to the
// other side. These hold:
//
//   - No world hears of a decision that is not in its maker's log. So a world that has lost its
//     latest snapshots finds there all that others rely on, and does it again.
//   - A log's entries can only be created, and a world takes each in before it appends the next. So
//     of two timelines that decide otherwise on one parcel, the first to say so binds both.
//   - Only a receipt ends a departure, and until then the parcel is posted again and again. A
//     receiver answers a parcel that it knows with the same verdict. It keeps that until the
//     sender has said, in a later Postmark, that it has logged the outcome; and from then on it
//     knows the parcel by its series and number. So mail may be lost, late or repeated.
//
// TransferOffice is the game thread's part, and Courier does the I/O. They take turns in *rounds*.
#pragma once

#include "history/transfer_record.h"

namespace shardkeep::detail {

// The game thread copies a round's letters, or takes them in, at one go.
inline constexpr std::size_t kMostLettersInARound = 32;
inline constexpr std::size_t kMostBytesInARound = std::size_t{4} << 20U;

// One decision. As mail, one of kLeaving is a parcel, and any other is a receipt.
struct Letter {
  TransferId id{};
  TransferStage stage = TransferStage::kLeaving;
  std::string author{};
  std::string peer{};
  std::string title{};
  std::string reason{};

  // A receipt has none of these. They are as in TransferRecord.
  IdNumbers objects{};
  std::vector<std::string> paths{};
  MapId map = kOffWorld;
  std::uint64_t holder = 0;
  std::vector<std::byte> parcel{};

  std::vector<RunToken> runs{};  // That made each of the objects,
  RunToken run_of_holder{};      // and the holder.

  std::vector<Stamp> stamps{};
  std::vector<MapId> maps_of_companions{};

  Postmark postmark{};
  bool is_repeat = false;  // An earlier entry of the log has this landing, under other IDs.

  IdNumbers referrers{};  // The reader finds these in its own world. They are not stored.
};

std::string FormatLetter(const Letter& letter);

// Throws DamageError, or Error for a later format, naming `subject`.
Letter ParseLetter(std::string_view bytes, std::string_view subject);

// The same for mail, which release 1.1 must be able to read. So a postmark's numbers stand in the
// place of the holder, which every receiver ignores. Its route is left to the receiver.
std::string FormatMail(Letter letter);
Letter ParseMail(std::string_view bytes, std::string_view subject);

// All that a receipt says of that verdict.
Letter ReceiptOf(const Letter& verdict);

// "KIND.ID.AUTHOR", so that a parcel which cannot be read can still be refused.
struct MailName {
  enum class Kind : std::uint8_t { kParcel, kReceipt, kHello, kErasure };

  static std::optional<MailName> Parse(std::string_view text);
  [[nodiscard]] std::string Text() const;

  friend auto operator<=>(const MailName&, const MailName&) = default;

  Kind kind = Kind::kParcel;
  TransferId id{};
  std::string author;
};

std::string ToString(TransferId id);

std::string PathOfTransfer(TransferId id);
Ref<TransferRecord> FindTransfer(const World& world, TransferId id);

// Up to 32 lower-case letters, digits, '-' and '_'.
bool IsWorldName(std::string_view name);

}  // namespace shardkeep::detail
