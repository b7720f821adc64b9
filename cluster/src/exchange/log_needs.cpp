#include "exchange/log_needs.h"

#include "base/concat.h"
#include "store/snapshot.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

// A length only grows along a timeline, and any snapshot that can be opened goes on from a base.
LogNeed LogNeeds::Greatest() {
  StoreReader reader(files_, directory_);
  std::map<SnapshotNumber, std::string> titles;
  for (const RestorePoint& point : reader.Contents().points) {
    titles.emplace(point.number, point.name.empty() ? Concat("snapshot ", point.number)
                                                    : "the restore point " + point.name);
  }
  for (const FileEntry& file : reader.Contents().files) {
    if (file.kind == FileKind::kBase) titles.emplace(file.first, Concat("snapshot ", file.first));
  }
  std::erase_if(lengths_, [&](const auto& known) { return !titles.contains(known.first); });
  std::optional<LogNeed> greatest;
  for (const auto& [number, title] : titles) {
    if (!lengths_.contains(number)) lengths_.emplace(number, LengthIn(reader.Open(number)));
    if (!greatest || lengths_.at(number) < greatest->length)
      greatest = {lengths_.at(number), title};
  }
  return greatest.value_or(LogNeed());
}

// One from before the world had this name would read the log from its start. One from between two
// spells under this name needs less, but counts as the same.
std::uint64_t LogNeeds::LengthIn(const SnapshotView& view) const {
  const Snapshot snapshot(view);
  const std::optional<Record> record = snapshot.Find(record_);
  if (!record) return 0;
  const Codec codec(snapshot.Schema());
  if (!codec.LayoutOf(record->bytes).HasLayer(saved::kExchangeLayer)) return 0;
  const Value own = codec.Decode(record->bytes);
  if (TextOf(FieldNamed(own, "name")) != name_) return 0;
  return static_cast<std::uint64_t>(IntegerOf(FieldNamed(own, "log_length")));
}

}  // namespace shardkeep::detail
