// How two servers are kept from writing one replica. The manifest is the only object that changes,
// and each write of it is conditional on the version that its writer last saw. A claim writes it
// with the claimant's ID and the next term. From then on the former writer's next write fails, it
// tries to claim again, and its lineage shows that it is not the heir of what it finds.
#include "replica/remote_history.h"

#include <algorithm>

#include "base/concat.h"
#include "base/envelope.h"

namespace shardkeep::detail {
namespace {

// Keeps the play that the replica has and this directory never had.
void PinWhatIsLeft(Manifest& contents) {
  const std::string name = Concat(kBeforeTakeover, contents.tip);
  if (std::ranges::count(contents.points, name, &RestorePoint::name) == 0)
    contents.points.push_back({RestorePoint::Kind::kSlot, name, contents.tip, contents.TipTime()});
}

void RequireHeir(const std::string& place, const RemoteManifest& remote, const Lineage& lineage) {
  const std::optional<SnapshotNumber> shared = lineage.SharedWith(remote.writer);
  if (const std::string cause = lineage.WhyEmpty(); !cause.empty())
    throw ReplacedError(Concat(place, " holds a history of this world already, and ", cause));
  if (!shared) throw ReplacedError(Concat("another server has taken over ", place));
  if (*shared < remote.contents.tip) {
    throw ReplacedError(Concat(place, " goes on to snapshot ", remote.contents.tip,
                               ", but this directory parted from it after ", *shared));
  }
}

}  // namespace

std::optional<RemoteHistory> RemoteHistory::Read(Bucket& bucket) {
  const std::optional<S3Reply> reply = bucket.Get(kRemoteManifestName);
  if (!reply) return std::nullopt;
  const std::string subject = Concat(bucket.Location().Text(), "/", kRemoteManifestName);
  return RemoteHistory{ParseRemoteManifest(AsBytes(reply->body), subject), reply->etag};
}

bool RemoteHistory::Publish(Bucket& bucket, RemoteManifest next) {
  std::optional<std::string> stored =
      bucket.PutIf(kRemoteManifestName, FormatRemoteManifest(next), etag);
  if (!stored) return false;
  *this = {std::move(next), std::move(*stored)};
  return true;
}

WriterId NewWriterId() { return WriterId{RandomToken() | 1U}; }

RemoteHistory Claim(Bucket& bucket, Lineage& lineage, const WorldId& world, WriterId self,
                    Claimant claimant) {
  constexpr int kTries = 10;  // A live primary changes the manifest with each snapshot.
  const std::string place = bucket.Location().Text();
  lineage.Flush();  // Even if it is refused: a later run must not take this one's snapshots for
                    // inherited.
  for (int tries = 1; tries <= kTries; ++tries) {
    const std::optional<RemoteHistory> found = RemoteHistory::Read(bucket);
    RemoteHistory history = found.value_or(RemoteHistory());
    RemoteManifest next = history.manifest;
    if (found && next.contents.world != world)
      throw RefusedError(place +
                         " holds another world\n  If that is the one that you want, pull it into "
                         "an empty directory. If not, give this one a replica.prefix of its own.");
    if (found && claimant == Claimant::kHeir) {
      const SnapshotNumber tip = next.contents.tip;
      if (!lineage.TakesOverBlindly(next.contents)) RequireHeir(place, next, lineage);
      if (lineage.SharedWith(next.writer).value_or(SnapshotNumber{}) < tip)
        PinWhatIsLeft(next.contents);
    }
    // Named as a piece, so that one which is left behind is cleared away as they are.
    bucket.RequireConditionalWrites(ObjectName(world, {}, {.number = RandomToken() >> 1U}));
    if (claimant == Claimant::kHeir) bucket.RequireAtomicConditions();  // No player waits for that.
    if (next.writer != self) lineage.Record(self, next.writer);
    next.contents.world = world;
    next.writer = self;
    ++next.term;
    if (history.Publish(bucket, std::move(next))) return history;
  }
  throw Error(place +
              " keeps changing, so another server is writing it; stop that one, or try again");
}

}  // namespace shardkeep::detail
