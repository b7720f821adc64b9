#include "replica/lineage.h"

#include <algorithm>

#include "store/envelope.h"
#include "store/store_reader.h"
#include "store/whole_file.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kMagic = "SKLINEA\n";
constexpr std::string_view kName = "replica";

// For the run that is writing: all that it will ever upload is from here.
constexpr SnapshotNumber kAll{~std::uint64_t{0}};

}  // namespace

Lineage::Lineage(FileSystem& files, std::string directory)
    : files_(files), directory_(std::move(directory)) {
  if (ClassifyDirectory(files_, directory_) == DirectoryState::kNoWorld) return;
  try {
    Read();
  } catch (const Error& error) {
    shared_.clear();
    damage_ = error.what();
  }
  const std::map<WriterId, SnapshotNumber> before = shared_;
  const Manifest manifest = StoreReader(files_, directory_).Contents();
  for (auto& [writer, through] : shared_) through = std::min(through, manifest.tip);
  if (manifest.pulled_from != WriterId{}) shared_[manifest.pulled_from] = manifest.tip;
  if (shared_ != before) IfPossible([&] { Write(); });
}

std::optional<SnapshotNumber> Lineage::SharedWith(WriterId writer) const {
  const auto found = shared_.find(writer);
  if (found == shared_.end() && !damage_.empty()) throw DamageError(damage_);
  return found == shared_.end() ? std::nullopt : std::optional(found->second);
}

void Lineage::Record(WriterId self, WriterId previous) {
  std::erase_if(shared_, [&](const auto& entry) { return entry.first != previous; });
  shared_[self] = kAll;
  Write();
}

void Lineage::Read() {
  const std::string path = PathIn(directory_, kName);
  if (files_.Probe(path) == FileSystem::Entry::kAbsent) return;
  const std::string bytes = ReadWholeFile(files_, path);
  Decoder in = OpenEnvelope(AsBytes(bytes), kMagic, path);
  for (std::size_t n = in.Count(); n > 0; --n)
    shared_.insert({in.Fixed<WriterId>(), SnapshotNumber{in.Varint()}});
  in.ExpectEnd();
}

void Lineage::Write() const {
  OwningEncoder out;
  BeginEnvelope(out, kMagic);
  out.Varint(shared_.size());
  for (const auto& [writer, through] : shared_) {
    out.Fixed(writer);
    out.Varint(ToNumber(through));
  }
  EndEnvelope(out);
  const std::string path = PathIn(directory_, kName);
  WriteDraft(files_, path + ".tmp", out.Bytes());
  files_.Rename(path + ".tmp", path);
  files_.SyncDirectory(directory_);
}

}  // namespace shardkeep::detail
