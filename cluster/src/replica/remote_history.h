// Who may write a replica. Its manifest is replaced only by compare-and-swap, and names its writer.
// So once another has claimed it, nothing that the last writer does can be listed.
#pragma once

#include "replica/lineage.h"
#include "replica/remote_manifest.h"
#include "s3/bucket.h"

namespace shardkeep::detail {

struct RemoteHistory {
  // Nothing if the prefix has no replica.
  static std::optional<RemoteHistory> Read(Bucket& bucket);

  // Replaces the stored manifest with `next`. Returns false, and changes nothing here, if the
  // stored one is no longer this one.
  bool Publish(Bucket& bucket, RemoteManifest next);

  RemoteManifest manifest;
  std::string etag;  // Empty while nothing is stored.
};

WriterId NewWriterId();

enum class Claimant : bool {
  kHeir,     // Must have had all that is stored.
  kStandby,  // Will fetch what it lacks.
};

// Makes `self` the writer, in a new term, and leaves the history as it is. Throws RefusedError.
RemoteHistory Claim(Bucket& bucket, Lineage& lineage, const WorldId& world, WriterId self,
                    Claimant claimant);

}  // namespace shardkeep::detail
