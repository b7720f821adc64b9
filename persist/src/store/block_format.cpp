#include "store/block_format.h"

#include "base/envelope.h"
#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

// By FileKind.
constexpr std::array<std::string_view, kFileKinds.size()> kFileMagics = {"SKBASE \n", "SKJOURN\n",
                                                                         "SKLEDGR\n", "SKDELTA\n"};

std::string_view MagicOf(FileKind kind) { return kFileMagics.at(static_cast<std::size_t>(kind)); }

std::optional<FileKind> KindByMagic(ByteSpan bytes) {
  for (const FileKind kind : kFileKinds) {
    if (AsText(bytes).starts_with(MagicOf(kind))) return kind;
  }
  return std::nullopt;
}

// The top three bytes of a quicksave's token, and of a backup's key. A reader that does not know of
// these sees only a random number.
constexpr std::uint64_t kQuicksaveTag = 0xC03317;
constexpr std::uint64_t kBackupTag = 0xBAC0FF;
constexpr unsigned kTagShift = 40;

// It is the last byte of its frame even if the trailer is compressed, as LZ4 ends in literals.
constexpr char kEndOfTrailer = '\n';
static_assert(kEndOfTrailer != kJournalFiller && kEndOfTrailer != kGapFiller);

std::uint64_t WithTag(std::uint64_t random, std::uint64_t tag, bool has_tag) {
  if (has_tag) return tag << kTagShift | random >> (64 - kTagShift);
  return random >> kTagShift == tag ? ~random : random;
}

std::chrono::milliseconds GetMilliseconds(Decoder& in) {
  return std::chrono::milliseconds(UnZigZag(in.VarintUpTo(std::uint64_t{1} << 60U)));
}

}  // namespace

FileHeader HeaderOf(const WorldId& world, const FileEntry& entry) {
  return {entry.kind, world, entry.timeline, entry.first, entry.key};
}

std::string FormatFileHeader(const FileHeader& header) {
  OwningEncoder out;
  BeginEnvelope(out, MagicOf(header.kind), header.format);
  out.Fixed(header.world);
  out.Fixed(header.timeline);
  out.Fixed(header.first);
  out.Fixed(header.key);
  EndEnvelope(out);
  return std::string(AsText(out.Bytes()));
}

FileHeader ParseFileHeader(ByteSpan bytes, const std::string& path) {
  const FileKind kind = KindByMagic(bytes).value_or(FileKind::kBase);
  Format format = Format::k1;
  Decoder in = OpenEnvelope(bytes, MagicOf(kind), path + ": its header", &format);
  return {kind,
          in.Fixed<WorldId>(),
          in.Fixed<std::uint32_t>(),
          in.Fixed<SnapshotNumber>(),
          in.Fixed<FileKey>(),
          format};
}

bool LooksLikeStoreFile(ByteSpan first_bytes) { return KindByMagic(first_bytes).has_value(); }

std::uint64_t BlockSeed(const FileHeader& header) {
  const std::string bytes = FormatFileHeader(header);
  return Decoder(AsBytes(bytes).last(8)).Fixed<std::uint64_t>();
}

std::uint64_t BlockHeader::ExpectedChecksum(std::uint64_t seed, std::uint64_t offset) const {
  return Checksum(std::as_bytes(std::span(this, 1)).first(offsetof(BlockHeader, header_checksum)),
                  seed + offset);
}

bool SnapshotInfo::IsQuicksave() const { return token >> kTagShift == kQuicksaveTag; }

std::uint64_t NewToken(std::uint64_t random, bool is_quicksave) {
  return WithTag(random, kQuicksaveTag, is_quicksave);
}

FileKey NewFileKey(bool is_of_backup) {
  return FileKey{WithTag(RandomToken(), kBackupTag, is_of_backup)};
}

bool IsKeyOfBackup(FileKey key) {
  return static_cast<std::uint64_t>(key) >> kTagShift == kBackupTag;
}

void LedgerPosition::SkipTo(std::uint64_t id) {
  constexpr std::size_t kMostKept = 16;  // Every trailer has them.
  if (id <= next) return;
  if (skipped.size() >= kMostKept) skipped.erase(skipped.begin());
  skipped.emplace_back(next, id - 1);
  next = id;
}

std::uint64_t LedgerPosition::OwnAtOrBelow(std::uint64_t id) const {
  for (auto run = skipped.rbegin(); run != skipped.rend(); ++run) {
    if (id >= run->first && id <= run->second) id = run->first - 1;
  }
  return id;
}

void PutSnapshotInfo(Encoder& out, const SnapshotInfo& info) {
  out.Varint(ToNumber(info.predecessor));
  out.Fixed(info.token);
  out.Fixed(info.predecessor_token);
  out.Varint(info.timeline);
  out.Varint(ZigZag(info.time.time_since_epoch().count()));
  out.Varint(ZigZag(info.world_time.time_since_epoch().count()));
  out.Varint(info.generation);
  for (const std::uint64_t count : info.alive) out.Varint(count);
  out.Varint(info.records);
  out.Varint(info.deletions);
  SHARDKEEP_CHECK(info.format != Format::k1, "format 1 is only read");
  out.Varint(info.ledger.next);
  out.Varint(info.ledger.next - info.ledger.newest);
  out.Varint(info.ledger.skipped.size());
  for (const auto& [first, last] : info.ledger.skipped) {
    out.Varint(first);
    out.Varint(last);
  }
  out.Varint(info.totals.size());
  for (const auto& [quantity, total] : info.totals) {
    out.Text(quantity);
    out.Varint(ZigZag(total));
  }
  out.Fixed(kEndOfTrailer);
}

SnapshotInfo GetSnapshotInfo(ByteSpan bytes, SnapshotNumber number, Format format) {
  Decoder in(bytes);
  SnapshotInfo info;
  info.number = number;
  info.predecessor = SnapshotNumber{in.Varint()};
  info.token = in.Fixed<std::uint64_t>();
  info.predecessor_token = in.Fixed<std::uint64_t>();
  info.timeline = in.Varint32();
  info.time = WallTime(GetMilliseconds(in));
  info.world_time = WorldTime(GetMilliseconds(in));
  info.generation = in.Varint32();
  for (std::uint64_t& count : info.alive) count = in.Varint32();
  info.records = in.Varint32();
  info.deletions = in.Varint32();
  info.format = format;
  if (format >= Format::k2) {
    info.ledger.next = in.VarintUpTo(std::uint64_t{1} << 60U);
    info.ledger.newest = info.ledger.next - in.VarintUpTo(info.ledger.next);
    if (info.ledger.newest == info.ledger.next) ThrowMalformed("an entry that has no ID yet");
    for (std::size_t n = in.Count(); n > 0; --n) {
      const std::uint64_t first = in.VarintUpTo(info.ledger.next);
      if (first == 0) ThrowMalformed("an entry with the ID 0");
      info.ledger.skipped.emplace_back(first, in.VarintUpTo(info.ledger.next));
    }
    for (std::size_t n = in.Count(); n > 0; --n) {
      const std::string_view quantity = in.Text();
      info.totals.emplace_back(quantity, UnZigZag(in.Varint()));
    }
    if (in.Fixed<char>() != kEndOfTrailer) ThrowMalformed("a trailer that does not end as one");
  }
  in.ExpectEnd();
  return info;
}

}  // namespace shardkeep::detail
