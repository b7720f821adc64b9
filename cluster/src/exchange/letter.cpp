#include "exchange/letter.h"

#include <charconv>
#include <iomanip>
#include <sstream>

#include "base/concat.h"
#include "base/envelope.h"
#include "base/invariant.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kLetterMagic = "SKLETTR\n";
constexpr std::array<std::string_view, 4> kMailKinds = {"parcel", "receipt", "hello", "erasure"};

// Added to a series, it is the serial of a parcel's holder that says that a postmark is there. That
// is a section's, and no section holds anything.
constexpr std::uint32_t kSerialOfPostmark = 0x8000'0000;

}  // namespace

std::string FormatLetter(const Letter& letter) {
  OwningEncoder out;
  const bool fits_format_1 = letter.stamps.empty() && letter.maps_of_companions.empty() &&
                             letter.postmark.number == 0 && !letter.is_repeat;
  BeginEnvelope(out, kLetterMagic, fits_format_1 ? Format::k1 : Format::k3);
  out.Fixed(letter.id);
  out.Varint(static_cast<std::uint64_t>(letter.stage));
  for (const std::string* text : {&letter.author, &letter.peer, &letter.title, &letter.reason})
    out.Text(*text);
  out.Varint(letter.objects.size());
  for (std::size_t i = 0; i < letter.objects.size(); ++i) {
    out.Id(IdOfNumber(letter.objects[i]));
    out.Fixed(letter.runs.at(i));
  }
  out.Varint(letter.paths.size());
  for (const std::string& path : letter.paths) out.Text(path);
  out.Varint(letter.map);
  out.Id(IdOfNumber(letter.holder));
  out.Fixed(letter.run_of_holder);
  out.Sized(letter.parcel);
  if (!fits_format_1) out.Varint(letter.stamps.size());
  for (const Stamp& stamp : letter.stamps) {
    out.Varint(stamp.place);
    out.Text(stamp.world);
    out.Id(IdOfNumber(stamp.number));
    out.Fixed(stamp.run);
  }
  if (!fits_format_1) out.Varint(letter.maps_of_companions.size());
  for (const MapId map : letter.maps_of_companions) out.Varint(map);
  if (!fits_format_1) {
    out.Text(letter.postmark.route);
    out.Varint(static_cast<std::uint32_t>(letter.postmark.series));
    out.Varint(letter.postmark.number);
    out.Varint(letter.postmark.settled);
    out.Varint(letter.is_repeat ? 1U : 0U);
  }
  EndEnvelope(out);
  return std::string(AsText(out.Bytes()));
}

Letter ParseLetter(std::string_view bytes, std::string_view subject) {
  Format format = Format::k1;
  Decoder in = OpenEnvelope(AsBytes(bytes), kLetterMagic, subject, &format);
  Letter letter;
  letter.id = in.Fixed<TransferId>();
  letter.stage = static_cast<TransferStage>(
      in.VarintUpTo(static_cast<std::uint64_t>(TransferStage::kRefused)));
  for (std::string* text : {&letter.author, &letter.peer, &letter.title, &letter.reason})
    *text = Printable(in.Text());
  for (std::size_t n = in.VarintUpTo(in.Remaining()); n > 0; --n) {
    letter.objects.push_back(NumberOfId(in.Id()));
    letter.runs.push_back(in.Fixed<RunToken>());
  }
  for (std::size_t n = in.VarintUpTo(in.Remaining()); n > 0; --n)
    letter.paths.emplace_back(in.Text());
  const auto read_map = [&] {
    return static_cast<MapId>(in.VarintUpTo(std::numeric_limits<MapId>::max()));
  };
  letter.map = read_map();
  letter.holder = NumberOfId(in.Id());
  letter.run_of_holder = in.Fixed<RunToken>();
  const ByteSpan parcel = in.Sized();
  letter.parcel.assign(parcel.begin(), parcel.end());
  letter.stamps.resize(format >= Format::k3 ? in.VarintUpTo(in.Remaining()) : 0);
  for (Stamp& stamp : letter.stamps) {
    stamp.place = in.Varint32();
    stamp.world = in.Text();
    stamp.number = NumberOfId(in.Id());
    stamp.run = in.Fixed<RunToken>();
  }
  letter.maps_of_companions.resize(format >= Format::k3 ? in.VarintUpTo(in.Remaining()) : 0);
  std::ranges::generate(letter.maps_of_companions, read_map);
  if (format >= Format::k3) {
    letter.postmark.route = in.Text();
    letter.postmark.series = static_cast<LogSeries>(in.VarintUpTo(kHighestLogSeries));
    letter.postmark.number = in.Varint();
    letter.postmark.settled = in.Varint();
    letter.is_repeat = in.VarintUpTo(1) == 1;
  }
  in.ExpectEnd();
  if (!IsWorldName(letter.author) || !IsWorldName(letter.peer))
    throw DamageError(Concat(subject, " names no world"));
  return letter;
}

std::string FormatMail(Letter letter) {
  const Postmark postmark = std::exchange(letter.postmark, {});
  if (postmark.number != 0) {
    SHARDKEEP_CHECK(postmark.settled < postmark.number, "what is posted is not settled");
    const std::uint64_t distance = postmark.number - postmark.settled;
    // With a distance of 0, it says that nothing is settled.
    const std::uint32_t generation =
        distance > UINT32_MAX ? 0 : static_cast<std::uint32_t>(distance);
    const Serial serial{kSerialOfPostmark | static_cast<std::uint32_t>(postmark.series)};
    letter.holder = NumberOfId({serial, generation});
    letter.run_of_holder = RunToken{postmark.number};
  }
  return FormatLetter(letter);
}

Letter ParseMail(std::string_view bytes, std::string_view subject) {
  Letter letter = ParseLetter(bytes, subject);
  const ObjectId holder = IdOfNumber(std::exchange(letter.holder, 0));
  const auto number = static_cast<std::uint64_t>(std::exchange(letter.run_of_holder, {}));
  letter.postmark = {};
  letter.is_repeat = false;
  if ((ToNumber(holder.serial) & ~kHighestLogSeries) != kSerialOfPostmark) return letter;
  letter.postmark.series = LogSeries{ToNumber(holder.serial) & kHighestLogSeries};
  letter.postmark.number = number;
  if (holder.generation != 0 && holder.generation <= number)
    letter.postmark.settled = number - holder.generation;
  return letter;
}

Letter ReceiptOf(const Letter& verdict) {
  return {verdict.id, verdict.stage, verdict.author, verdict.peer, verdict.title, verdict.reason};
}

std::optional<MailName> MailName::Parse(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, ".");
  if (parts.size() != 3 || !IsWorldName(parts[2])) return std::nullopt;
  const auto* const kind = std::ranges::find(kMailKinds, parts[0]);
  if (kind == kMailKinds.end()) return std::nullopt;
  std::uint64_t id = 0;
  std::from_chars(parts[1].data(), parts[1].data() + parts[1].size(), id, 16);
  MailName name{static_cast<Kind>(kind - kMailKinds.begin()), TransferId{id},
                std::string(parts[2])};
  return name.Text() == text ? std::optional(std::move(name)) : std::nullopt;
}

std::string MailName::Text() const {
  return Concat(kMailKinds.at(static_cast<std::size_t>(kind)), ".", ToString(id), ".", author);
}

std::string ToString(TransferId id) {
  return (std::ostringstream() << std::hex << std::setfill('0') << std::setw(16)
                               << static_cast<std::uint64_t>(id))
      .str();
}

std::string PathOfTransfer(TransferId id) { return Concat(kExchangePath, "/", ToString(id)); }

Ref<TransferRecord> FindTransfer(const World& world, TransferId id) {
  return world.FindSection<TransferRecord>(PathOfTransfer(id));
}

bool IsWorldName(std::string_view name) {
  constexpr std::size_t kLongest = 32;
  return !name.empty() && name.size() <= kLongest &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
}

}  // namespace shardkeep::detail
