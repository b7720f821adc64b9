#include "store/stored_retention.h"

#include "base/envelope.h"
#include "base/whole_file.h"
#include "store/retention_plan.h"

namespace shardkeep::detail {
namespace {

constexpr std::string_view kRetentionMagic = "SKRETAIN";

Retention ParseRetention(ByteSpan bytes, const std::string& path) {
  Decoder in = OpenEnvelope(bytes, kRetentionMagic, path);
  Retention retention;
  retention.history = std::chrono::milliseconds(in.Fixed<std::int64_t>());
  retention.hourly = in.Varint32();
  retention.daily = in.Varint32();
  retention.monthly = in.Varint32();
  retention.upgrades = in.Varint32();
  retention.disk_budget = in.Varint();
  retention.journal_multiple = in.Fixed<double>();
  in.ExpectEnd();
  return retention;
}

}  // namespace

void StoreRetention(FileSystem& files, const std::string& directory, const Retention& retention) {
  OwningEncoder out;
  BeginEnvelope(out, kRetentionMagic);
  out.Fixed(std::int64_t{retention.history.count()});
  out.Varint(retention.hourly);
  out.Varint(retention.daily);
  out.Varint(retention.monthly);
  out.Varint(retention.upgrades);
  out.Varint(retention.disk_budget);
  out.Fixed(retention.journal_multiple);
  EndEnvelope(out);
  ReplaceFile(files, directory, kRetentionName, out.Bytes());
}

Retention InheritedRetention(FileSystem& files, const std::string& directory,
                             const Manifest& manifest, std::vector<std::string>& notes) {
  Retention retention;
  const std::string path = PathIn(directory, kRetentionName);
  try {
    if (files.Probe(path) == FileSystem::Entry::kFile)
      retention = ParseRetention(AsBytes(ReadWholeFile(files, path)), path);
  } catch (const DamageError& error) {
    notes.push_back(Concat(error.what(),
                           "; the default retention applies, and drops no restore "
                           "point that is there now"));
  }
  if (manifest.history.count() != 0) retention.history = manifest.history;
  CoverPoints(retention, manifest);
  return retention;
}

}  // namespace shardkeep::detail
