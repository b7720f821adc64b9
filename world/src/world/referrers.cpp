#include "world/referrers.h"

#include "schema/skimmer.h"
#include "world/saved_names.h"

namespace shardkeep::detail {

std::vector<ObjectId> FindReferrers(const SnapshotView& view, const std::set<ObjectId>& targets) {
  std::vector<ObjectId> referrers;
  if (targets.empty()) return referrers;
  SerialSet serials;
  for (const ObjectId id : targets) serials.Insert(id.serial);
  const Layouts& layouts = view.Schema();
  std::vector<std::optional<Skimmer>> skimmers(layouts.size());
  std::vector<Walker::Reference> links;
  Value ignored;
  RecordCursor cursor(view);
  while (const Record* record = cursor.Next()) {
    Decoder in(record->bytes, kRecordSlack);
    const std::uint32_t number = ReadLayoutNumber(in, layouts.size());
    const Layout& layout = *layouts[number];
    if (!skimmers[number])
      skimmers[number].emplace(layouts, layout, std::vector<char>(layout.field_count));
    links.clear();
    skimmers[number]->Read(in, ignored, &links);
    const bool refers = std::ranges::any_of(links, [&](const Walker::Reference& link) {
      return serials.Contains(link.id.serial) && targets.contains(link.id);
    });
    if (refers && !layout.HasLayer(saved::kReplacement.layer)) referrers.push_back(record->id);
  }
  return referrers;
}

}  // namespace shardkeep::detail
