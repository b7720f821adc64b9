#include "replica/lineage.h"

#include <algorithm>

#include "base/envelope.h"
#include "base/whole_file.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kLineageMagic = "SKLINEA\n";
constexpr std::string_view kName = "replica";

// For the run that is writing: all that it will ever upload is from here.
constexpr SnapshotNumber kAll{~std::uint64_t{0}};

// The entry of a takeover during an outage.
constexpr WriterId kAnyWriter{};

}  // namespace

bool HasHadReplica(FileSystem& files, const std::string& directory) {
  return files.Probe(PathIn(directory, kName)) == FileSystem::Entry::kFile;
}

Lineage::Lineage(FileSystem& files, std::string directory)
    : files_(files), directory_(std::move(directory)) {
  if (ClassifyDirectory(files_, directory_) == DirectoryState::kNoWorld) return;
  try {
    Read();
  } catch (const Error& error) {
    ancestors_.clear();
    damage_ = error.what();
  }
  written_ = ancestors_;
  const Manifest manifest = StoreReader(files_, directory_).Contents();
  // If a pull has set the numbers back, the takeover was given up before its first snapshot.
  std::erase_if(ancestors_, [&](const Ancestor& ancestor) {
    return ancestor.writer == kAnyWriter && ancestor.through >= manifest.next_number;
  });
  for (Ancestor& ancestor : ancestors_) {
    if (ancestor.writer != kAnyWriter) ancestor.through = std::min(ancestor.through, manifest.tip);
  }
  if (SharedWith(kAnyWriter) < manifest.tip) served_until_ = manifest.TipTime();
  if (manifest.pulled_from != WriterId{}) Add({manifest.pulled_from, manifest.tip});
  IfPossible([&] { Flush(); });
}

std::optional<SnapshotNumber> Lineage::SharedWith(WriterId writer) const {
  for (const Ancestor& ancestor : ancestors_) {
    if (ancestor.writer == writer) return ancestor.through;
  }
  return std::nullopt;
}

void Lineage::RecordBlindTakeover(SnapshotNumber first) {
  Add({kAnyWriter, SnapshotNumber{ToNumber(first) - 1}});
  Flush();
}

bool Lineage::TakesOverBlindly(const Manifest& replica) {
  constexpr std::chrono::minutes kClocksMayDiffer{1};
  if (SharedWith(kAnyWriter) < replica.tip) return false;
  if (replica.TipTime() - kClocksMayDiffer <= served_until_) return true;
  std::erase_if(ancestors_, [](const Ancestor& ancestor) { return ancestor.writer == kAnyWriter; });
  Flush();
  return false;
}

std::string Lineage::WhyEmpty() const {
  if (!ancestors_.empty()) return "";
  return damage_.empty() ? directory_ + " neither wrote it nor is a whole pull of it" : damage_;
}

// Earlier writers stay for a while: one's claim may yet land, or a wrong prefix be put right.
void Lineage::Record(WriterId self, WriterId previous) {
  constexpr std::size_t kMostKept = 256;
  if (const std::optional<SnapshotNumber> through = SharedWith(previous)) Add({previous, *through});
  Add({self, kAll});
  if (ancestors_.size() > kMostKept) ancestors_.erase(ancestors_.begin());
  Flush();
}

void Lineage::Add(const Ancestor& ancestor) {
  std::erase_if(ancestors_, [&](const Ancestor& known) { return known.writer == ancestor.writer; });
  ancestors_.push_back(ancestor);
}

void Lineage::Read() {
  const std::string path = PathIn(directory_, kName);
  if (files_.Probe(path) == FileSystem::Entry::kAbsent) return;
  const std::string bytes = ReadWholeFile(files_, path);
  Decoder in = OpenEnvelope(AsBytes(bytes), kLineageMagic, path);
  for (std::size_t n = in.Count(); n > 0; --n)
    ancestors_.push_back({in.Fixed<WriterId>(), SnapshotNumber{in.Varint()}});
  in.ExpectEnd();
}

void Lineage::Flush() {
  if (ancestors_.empty() && written_.empty()) return;
  const bool is_there = files_.Probe(PathIn(directory_, kName)) == FileSystem::Entry::kFile;
  if (is_there && ancestors_ == written_) return;
  PassOn(files_, directory_);
  written_ = ancestors_;
}

void Lineage::PassOn(FileSystem& files, const std::string& directory) const {
  OwningEncoder out;
  BeginEnvelope(out, kLineageMagic);
  out.Varint(ancestors_.size());
  for (const auto& [writer, through] : ancestors_) {
    out.Fixed(writer);
    out.Varint(ToNumber(through));
  }
  EndEnvelope(out);
  ReplaceFile(files, directory, kName, out.Bytes());
}

}  // namespace shardkeep::detail
