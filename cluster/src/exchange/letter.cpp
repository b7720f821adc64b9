#include "exchange/letter.h"

#include <charconv>
#include <iomanip>
#include <sstream>

#include "base/concat.h"
#include "base/envelope.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kLetterMagic = "SKLETTR\n";
constexpr std::array<std::string_view, 3> kMailKinds = {"parcel", "receipt", "hello"};

}  // namespace

std::string FormatLetter(const Letter& letter) {
  OwningEncoder out;
  const bool fits_format_1 = letter.stamps.empty() && letter.maps_of_companions.empty();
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
  in.ExpectEnd();
  if (!IsWorldName(letter.author) || !IsWorldName(letter.peer))
    throw DamageError(Concat(subject, " names no world"));
  return letter;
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

bool IsWorldName(std::string_view name) {
  constexpr std::size_t kLongest = 32;
  return !name.empty() && name.size() <= kLongest &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string_view::npos;
}

}  // namespace shardkeep::detail
