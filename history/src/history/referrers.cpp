#include "history/referrers.h"

#include "world/saved_names.h"

namespace shardkeep::detail {

ReferrersByTarget FindReferrersOfEach(const Snapshot& snapshot, const std::set<ObjectId>& targets) {
  SerialSet serials;
  for (const ObjectId id : targets) serials.Insert(id.serial);
  const Codec codec(snapshot.Schema());
  ReferrersByTarget referrers;
  for (const Serial holder : snapshot.LinkingTo(serials, 1)) {
    const Record record = snapshot.Find({holder}).value();
    if (codec.LayoutOf(record.bytes).HasLayer(saved::kReplacement.layer)) continue;
    std::vector<Link> links;
    codec.AppendLinks(record.Start(), links);
    for (const Link& link : links) {
      if (targets.contains(link.id)) referrers[link.id].insert(record.id);
    }
  }
  return referrers;
}

std::vector<ObjectId> FindReferrers(const Snapshot& snapshot, const std::set<ObjectId>& targets) {
  std::set<ObjectId> all;
  for (auto& [target, referrers] : FindReferrersOfEach(snapshot, targets)) all.merge(referrers);
  return {all.begin(), all.end()};
}

}  // namespace shardkeep::detail
