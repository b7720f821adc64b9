// Stands in for replication where SHARDKEEP_BUILD_REPLICA is off.
#include <shardkeep/persist/error.h>

#include "exchange/exchange_store.h"
#include "replica/replica.h"

namespace shardkeep::detail {
namespace {

[[noreturn]] void Refuse() {
  throw Error("this build cannot replicate; build it with -DSHARDKEEP_BUILD_REPLICA=ON");
}

}  // namespace

void CheckCanReplicate() { Refuse(); }
// NOLINTBEGIN(performance-unnecessary-value-param): the real one keeps its arguments.
std::unique_ptr<Replicator> Replicator::Start(std::shared_ptr<FileSystem>, const std::string&,
                                              Lineage, const ReplicaLocation&,
                                              std::function<void()>) {
  Refuse();
}
// NOLINTEND(performance-unnecessary-value-param)
std::unique_ptr<ExchangeStore> ExchangeStore::InBucket(const ReplicaLocation&,
                                                       const std::function<bool()>&) {
  throw Error("this build has no S3 client; build it with -DSHARDKEEP_BUILD_REPLICA=ON");
}
Manifest Pull(const PullOptions&) { Refuse(); }
SnapshotNumber NewestInReplica(const ReplicaLocation&) { Refuse(); }
void CheckTakeover(const std::string&, const ReplicaLocation&) { Refuse(); }
void PullTip(LockedDirectory&, const ReplicaLocation&) { Refuse(); }
Takeover FenceAndCatchUp(LockedDirectory&, const ReplicaLocation&) { Refuse(); }

}  // namespace shardkeep::detail
