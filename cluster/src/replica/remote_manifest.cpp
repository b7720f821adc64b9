#include "replica/remote_manifest.h"

#include <utility>

#include "base/concat.h"
#include "base/envelope.h"
#include "base/words.h"
#include "store/block_format.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kMagic = "SKREPLI\n";

}  // namespace

std::string FormatRemoteManifest(const RemoteManifest& manifest) {
  OwningEncoder out;
  BeginEnvelope(out, kMagic);
  out.Fixed(manifest.writer);
  out.Varint(manifest.term);
  out.Text(FormatManifest(manifest.contents));
  for (const FileEntry& file : manifest.contents.files) {
    const std::vector<Piece>& pieces = manifest.pieces.at(file.key);
    out.Varint(pieces.size());
    std::uint64_t begin = 0;
    for (const Piece& piece : pieces) {
      out.Varint(piece.end - std::exchange(begin, piece.end));
      out.Varint(piece.term);
      out.Varint(piece.number);
    }
  }
  EndEnvelope(out);
  return std::string(AsText(out.Bytes()));
}

RemoteManifest ParseRemoteManifest(ByteSpan bytes, std::string_view subject) {
  Decoder in = OpenEnvelope(bytes, kMagic, subject);
  RemoteManifest manifest;
  manifest.writer = in.Fixed<WriterId>();
  manifest.term = in.Varint();
  manifest.contents = ParseManifest(in.Sized(), subject);
  for (const FileEntry& file : manifest.contents.files) {
    std::vector<Piece>& pieces = manifest.pieces[file.key];
    if (!pieces.empty() || file.open || file.size <= kFileHeaderBytes)
      ThrowMalformed("an impossible file");
    std::uint64_t end = 0;
    for (std::size_t n = in.Count(); n > 0; --n) {
      end += in.VarintUpTo(file.size - end);
      pieces.push_back({end, in.Varint(), in.Varint()});
    }
    if (end != file.size) ThrowMalformed("a file's pieces do not add up to it");
  }
  in.ExpectEnd();
  return manifest;
}

std::string ObjectFolder(const WorldId& world) { return "objects/" + ToString(world) + "/"; }

std::string ObjectName(const WorldId& world, const FileEntry& file, const Piece& piece) {
  return Concat(ObjectFolder(world), file.Name(), "_", piece.term, "_", piece.number);
}

bool ListsObject(const RemoteManifest& manifest, std::string_view name) {
  for (const FileEntry& file : manifest.contents.files) {
    for (const Piece& piece : manifest.pieces.at(file.key)) {
      if (ObjectName(manifest.contents.world, file, piece) == name) return true;
    }
  }
  return false;
}

std::optional<std::uint64_t> TermOfObject(const WorldId& world, std::string_view name) {
  const std::string folder = ObjectFolder(world);
  if (!name.starts_with(folder)) return std::nullopt;
  const std::vector<std::string_view> parts = Split(name.substr(folder.size()), "_");
  if (parts.size() != 3 || !ParseFileName(parts[0]) || !ParseInteger<std::uint64_t>(parts[2]))
    return std::nullopt;
  return ParseInteger<std::uint64_t>(parts[1]);
}

}  // namespace shardkeep::detail
