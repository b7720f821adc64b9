#include "store/manifest.h"

#include <shardkeep/persist/error.h>

#include <algorithm>
#include <set>

#include "base/concat.h"
#include "base/envelope.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kMagic = "SKMANIF\n";

// Far beyond any real value, and far enough from the ends of 64 bits that sums cannot overflow.
constexpr std::uint64_t kLargestNumber = std::uint64_t{1} << 60U;

std::string FileName(FileKind kind, SnapshotNumber first, SnapshotNumber revision) {
  std::string digits = Concat(first);
  if (digits.size() < 6) digits.insert(0, 6 - digits.size(), '0');
  if (revision != SnapshotNumber{}) digits += Concat("-", revision);
  if (kind == FileKind::kLedger) return "ledger-" + digits + ".skl";
  if (kind == FileKind::kDelta) return "delta-" + digits + ".skd";
  return kind == FileKind::kBase ? "base-" + digits + ".skb" : "journal-" + digits + ".skj";
}

void PutTime(Encoder& out, WallTime time) { out.Varint(ZigZag(time.time_since_epoch().count())); }
WallTime GetTime(Decoder& in) {
  return WallTime(std::chrono::milliseconds(UnZigZag(in.VarintUpTo(kLargestNumber))));
}
SnapshotNumber GetNumber(Decoder& in) { return SnapshotNumber{in.VarintUpTo(kLargestNumber)}; }

bool HasPossibleRange(const FileEntry& file) {
  if (file.kind == FileKind::kJournal) return file.last < file.first + kMaxJournalFrames;
  if (file.open) return false;
  return file.kind == FileKind::kLedger ? file.first <= file.last : file.first == file.last;
}

FileEntry GetFile(Decoder& in, Format format) {
  const FileKind last_kind = format >= Format::k3 ? FileKind::kDelta : FileKind::kLedger;
  FileEntry file;
  file.kind = static_cast<FileKind>(in.VarintUpTo(static_cast<unsigned>(last_kind)));
  file.timeline = in.Varint32();
  file.key = in.Fixed<FileKey>();
  file.first = GetNumber(in);
  file.last = GetNumber(in);
  file.predecessor = GetNumber(in);
  file.last_time = GetTime(in);
  file.size = in.VarintUpTo(kLargestNumber);
  file.open = in.VarintUpTo(1) != 0;
  if (format >= Format::k3) file.revision = GetNumber(in);
  if (!HasPossibleRange(file) || file.predecessor >= file.first)
    ThrowMalformed("a file's snapshots are out of order");
  return file;
}

void PutErasures(Encoder& out, const Erasures& erasures) {
  out.Varint(ToNumber(erasures.begun));
  out.Varint(ToNumber(erasures.ended));
  out.Varint(erasures.list.size());
  for (const Erasure& erasure : erasures.list) {
    out.Fixed(erasure.token);
    out.Varint(erasure.objects.size());
    for (const ObjectId id : erasure.objects) out.Id(id);
    out.Varint(erasure.kept.size());
    for (const std::string& name : erasure.kept) out.Text(name);
    out.Varint(ToNumber(erasure.through));
    out.Varint(erasure.is_done_everywhere ? 1 : 0);
  }
}

Erasures GetErasures(Decoder& in) {
  Erasures erasures;
  erasures.begun = GetNumber(in);
  erasures.ended = GetNumber(in);
  for (std::size_t left = in.Count(); left > 0; --left) {
    Erasure& erasure = erasures.list.emplace_back();
    erasure.token = in.Fixed<std::uint64_t>();
    for (std::size_t n = in.Count(); n > 0; --n) erasure.objects.push_back(in.Id());
    for (std::size_t n = in.Count(); n > 0; --n) erasure.kept.emplace_back(in.Text());
    erasure.through = GetNumber(in);
    erasure.is_done_everywhere = in.VarintUpTo(1) != 0;
  }
  return erasures;
}

}  // namespace

WorldId NewWorldId() { return {RandomToken(), RandomToken()}; }
std::string ToString(const WorldId& world) { return Hex(AsText(std::as_bytes(std::span(world)))); }

std::string FileEntry::Name() const { return FileName(kind, first, revision); }

SnapshotNumber RevisionInName(std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, "-.");
  return SnapshotNumber{ParseInteger<std::uint64_t>(parts.size() == 4 ? parts[2] : "").value_or(0)};
}

std::optional<std::pair<FileKind, SnapshotNumber>> ParseFileName(std::string_view name) {
  const std::vector<std::string_view> parts = Split(name, "-.");
  const auto number = ParseInteger<std::uint64_t>(parts.size() >= 3 ? parts[1] : "");
  for (const FileKind kind : kFileKinds) {
    if (number && *number <= kLargestNumber &&
        FileName(kind, SnapshotNumber{*number}, RevisionInName(name)) == name) {
      return std::pair(kind, SnapshotNumber{*number});
    }
  }
  return std::nullopt;
}

Erasure AllOf(std::span<const Erasure> erasures) {
  std::set<ObjectId> objects;
  std::set<std::string> kept;
  for (const Erasure& erasure : erasures) {
    objects.insert(erasure.objects.begin(), erasure.objects.end());
    kept.insert(erasure.kept.begin(), erasure.kept.end());
  }
  return {0, {objects.begin(), objects.end()}, {kept.begin(), kept.end()}};
}

Erasures Erasures::ForCopyAt(SnapshotNumber base) const {
  if (list.empty()) return {};
  Erasure all = AllOf(list);
  all.token = RandomToken();
  all.through = base;
  return {{all}};
}

const FileEntry* Manifest::Find(std::string_view name) const {
  const auto parsed = ParseFileName(name);
  for (const FileEntry& file : files) {
    if (parsed == std::pair(file.kind, file.first) && file.revision == RevisionInName(name))
      return &file;
  }
  return nullptr;
}

bool Manifest::Lists(FileKey key) const {
  return std::ranges::find(files, key, &FileEntry::key) != files.end();
}

FileEntry* Manifest::OpenJournal() {
  const auto found =
      std::find_if(files.begin(), files.end(), [](const FileEntry& file) { return file.open; });
  return found == files.end() ? nullptr : &*found;
}

WallTime Manifest::TipTime() const {
  for (const FileEntry& file : files) {
    if (file.last == tip) return file.last_time;
  }
  return {};
}

SnapshotNumber Manifest::Archived() const {
  if (format == Format::k1) return tip;
  SnapshotNumber newest = archived;
  for (const FileEntry& file : files) {
    if (file.kind == FileKind::kLedger) newest = std::max(newest, file.last);
  }
  return newest;
}

std::string FormatManifest(const Manifest& manifest) {
  OwningEncoder out;
  BeginEnvelope(out, kMagic, manifest.format);
  out.Fixed(manifest.world);
  out.Varint(manifest.timeline);
  out.Varint(ToNumber(manifest.tip));
  out.Varint(ToNumber(manifest.next_number));
  out.Varint(static_cast<std::uint64_t>(manifest.history.count()));
  out.Fixed(manifest.pulled_from);
  out.Varint(manifest.files.size());
  for (const FileEntry& file : manifest.files) {
    out.Varint(static_cast<std::uint64_t>(file.kind));
    out.Varint(file.timeline);
    out.Fixed(file.key);
    out.Varint(ToNumber(file.first));
    out.Varint(ToNumber(file.last));
    out.Varint(ToNumber(file.predecessor));
    PutTime(out, file.last_time);
    out.Varint(file.size);
    out.Varint(file.open ? 1 : 0);
    if (manifest.format >= Format::k3) out.Varint(ToNumber(file.revision));
  }
  out.Varint(manifest.points.size());
  for (const RestorePoint& point : manifest.points) {
    out.Varint(static_cast<std::uint64_t>(point.kind));
    out.Text(point.name);
    out.Varint(ToNumber(point.number));
    PutTime(out, point.time);
  }
  if (manifest.format >= Format::k2) {
    out.Varint(ToNumber(manifest.archived));
    out.Varint(static_cast<std::uint64_t>(manifest.ledger_retention.keep.count()));
    out.Varint(manifest.ledger_retention.disk_budget);
  }
  if (manifest.format >= Format::k3) {
    PutErasures(out, manifest.erasures);
    out.Varint(manifest.forks.size());
    for (const Fork& fork : manifest.forks) {
      out.Varint(ToNumber(fork.from));
      out.Varint(ToNumber(fork.first));
    }
  }
  EndEnvelope(out);
  return std::string(AsText(out.Bytes()));
}

Manifest ParseManifest(ByteSpan bytes, std::string_view path) {
  Manifest manifest;
  Decoder in = OpenEnvelope(bytes, kMagic, path, &manifest.format);
  manifest.world = in.Fixed<WorldId>();
  manifest.timeline = in.Varint32();
  manifest.tip = GetNumber(in);
  manifest.next_number = GetNumber(in);
  manifest.history = std::chrono::milliseconds(in.VarintUpTo(kLargestNumber));
  manifest.pulled_from = in.Fixed<WriterId>();
  for (std::size_t n = in.Count(); n > 0; --n)
    manifest.files.push_back(GetFile(in, manifest.format));
  for (std::size_t n = in.Count(); n > 0; --n) {
    const auto kind = static_cast<RestorePoint::Kind>(
        in.VarintUpTo(static_cast<std::uint64_t>(RestorePoint::Kind::kMonthly)));
    manifest.points.push_back({kind, std::string(in.Text()), GetNumber(in), GetTime(in)});
  }
  if (manifest.format >= Format::k2) {
    manifest.archived = GetNumber(in);
    manifest.ledger_retention = {std::chrono::milliseconds(in.VarintUpTo(kLargestNumber)),
                                 in.Varint()};
  }
  if (manifest.format >= Format::k3) {
    manifest.erasures = GetErasures(in);
    for (std::size_t n = in.Count(); n > 0; --n)
      manifest.forks.push_back({GetNumber(in), GetNumber(in)});
  }
  in.ExpectEnd();
  return manifest;
}

void CheckRestorePointName(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '-' || c == '_' || c == '.';
  };
  // A letter comes first so that a name is never taken for a number or a time.
  if (name.empty() || name.size() > 64 || !is_letter(name[0]) ||
      !std::all_of(name.begin(), name.end(), is_allowed)) {
    throw Error(Concat("\"", Printable(name.substr(0, 80)),
                       "\" cannot name a restore point: use up to 64 letters, "
                       "digits, '-', '_' and '.', starting with a letter"));
  }
}

}  // namespace shardkeep::detail
