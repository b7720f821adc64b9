#include "history/referrers.h"

#include "world/saved_names.h"

namespace shardkeep::detail {

std::vector<ObjectId> FindReferrers(const Snapshot& snapshot, const std::set<ObjectId>& targets) {
  SerialSet serials;
  for (const ObjectId id : targets) serials.Insert(id.serial);
  const Codec codec(snapshot.Schema());
  std::vector<ObjectId> referrers;
  for (const Serial holder : snapshot.LinkingTo(serials, 1)) {
    const Record record = snapshot.Find({holder}).value();
    std::vector<Link> links;
    codec.AppendLinks(record.Start(), links);
    const auto is_to_target = [&](const Link& link) { return targets.contains(link.id); };
    if (std::ranges::any_of(links, is_to_target) &&
        !codec.LayoutOf(record.bytes).HasLayer(saved::kReplacement.layer))
      referrers.push_back(record.id);
  }
  return referrers;
}

}  // namespace shardkeep::detail
