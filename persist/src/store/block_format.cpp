#include "store/block_format.h"

#include "base/envelope.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kBaseMagic = "SKBASE \n";
constexpr std::string_view kJournalMagic = "SKJOURN\n";

// The top three bytes of a commit's token, and of a backup's key. A reader that does not know of
// these sees only a random number.
constexpr std::uint64_t kCommitTag = 0xC03317;
constexpr std::uint64_t kBackupTag = 0xBAC0FF;
constexpr unsigned kTagShift = 40;

std::uint64_t RandomWithTag(std::uint64_t tag, bool has_tag) {
  const std::uint64_t random = RandomToken();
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
  BeginEnvelope(out, header.kind == FileKind::kBase ? kBaseMagic : kJournalMagic);
  out.Fixed(header.world);
  out.Fixed(header.timeline);
  out.Fixed(header.first);
  out.Fixed(header.key);
  EndEnvelope(out);
  return std::string(AsText(out.Bytes()));
}

FileHeader ParseFileHeader(ByteSpan bytes, const std::string& path) {
  const bool is_base = AsText(bytes).starts_with(kBaseMagic);
  Decoder in = OpenEnvelope(bytes, is_base ? kBaseMagic : kJournalMagic, path + ": its header");
  return {is_base ? FileKind::kBase : FileKind::kJournal, in.Fixed<WorldId>(),
          in.Fixed<std::uint32_t>(), in.Fixed<SnapshotNumber>(), in.Fixed<FileKey>()};
}

bool LooksLikeStoreFile(ByteSpan first_bytes) {
  return AsText(first_bytes).starts_with(kBaseMagic) ||
         AsText(first_bytes).starts_with(kJournalMagic);
}

std::uint64_t BlockSeed(const FileHeader& header) {
  const std::string bytes = FormatFileHeader(header);
  return Decoder(AsBytes(bytes).last(8)).Fixed<std::uint64_t>();
}

std::uint64_t BlockHeader::ExpectedChecksum(std::uint64_t seed, std::uint64_t offset) const {
  return Checksum(std::as_bytes(std::span(this, 1)).first(offsetof(BlockHeader, header_checksum)),
                  seed + offset);
}

bool SnapshotInfo::IsCommit() const { return token >> kTagShift == kCommitTag; }

std::uint64_t NewToken(bool is_commit) { return RandomWithTag(kCommitTag, is_commit); }

FileKey NewFileKey(bool is_of_backup) { return FileKey{RandomWithTag(kBackupTag, is_of_backup)}; }

bool IsKeyOfBackup(FileKey key) {
  return static_cast<std::uint64_t>(key) >> kTagShift == kBackupTag;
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
}

SnapshotInfo GetSnapshotInfo(ByteSpan bytes, SnapshotNumber number) {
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
  in.ExpectEnd();
  return info;
}

}  // namespace shardkeep::detail
