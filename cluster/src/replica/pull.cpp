// Drives a Mirror: once, for as long as it is wanted, or for a takeover.

#include <filesystem>

#include "base/os/threads.h"
#include "base/whole_file.h"
#include "replica/mirror.h"
#include "replica/replica.h"
#include "replica/standby.h"
#include "store/decode_check.h"

namespace shardkeep::detail {
namespace {

using namespace std::chrono_literals;

void RefuseServedWorld(FileSystem& files, const PullOptions& options) {
  const std::optional<Manifest> standby = ReadStandby(files, options.directory);
  const bool is_free =
      standby ? options.at.empty() || standby->tip == SnapshotNumber{}
              : ClassifyDirectory(files, options.directory) == DirectoryState::kNoWorld;
  if (!is_free)
    throw Error(options.directory +
                " holds a world already, and is left as it is; give an absent or empty directory");
}

RemoteHistory ReadSnapshots(Bucket& bucket) {
  std::optional<RemoteHistory> history = RemoteHistory::Read(bucket);
  if (history && history->manifest.contents.tip != SnapshotNumber{}) return std::move(*history);
  throw UnavailableError(
      Concat(bucket.Location().Text(), history ? " has no snapshot yet" : " holds no replica"));
}

void CopyNewest(Mirror& mirror, Bucket& bucket, const std::string& at) {
  for (RemoteHistory history = ReadSnapshots(bucket);;) {
    try {
      return at.empty() ? mirror.CopyAll(history.manifest) : mirror.CopyOne(history.manifest, at);
    } catch (const VanishedError& error) {
      history = ReadSnapshots(bucket);
      if (ListsObject(history.manifest, error.object)) throw;
    }
  }
}

// Once it has a snapshot it outlasts any trouble, as even a missing object or a full disk may pass.
void Follow(Mirror& mirror, Bucket& bucket, const PullOptions& options,
            const std::function<bool()>& should_stop) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::milliseconds kPause = 500ms;
  std::chrono::milliseconds pause = kPause;
  bool is_current = false;
  Clock::time_point next_complaint;
  do {
    const SnapshotNumber before = mirror.Contents().tip;
    try {
      CopyNewest(mirror, bucket, "");
      if (!std::exchange(is_current, true))
        options.report(Concat("following ", bucket.Location().Text(), " from snapshot ",
                              mirror.Contents().tip));
      pause = kPause;
      next_complaint = {};
    } catch (const RefusedError&) {
      throw;
    } catch (const DirectoryLostError&) {
      throw;
    } catch (const Error& error) {
      const bool will_pass = dynamic_cast<const UnavailableError*>(&error) != nullptr;
      if (!will_pass && mirror.Contents().tip == SnapshotNumber{}) throw;
      is_current = false;
      if (Clock::now() >= next_complaint && !should_stop()) {
        options.report(
            Concat("warning: ", error.what(), "\n  This is tried again until it works."));
        next_complaint = Clock::now() + 1min;
      }
      pause = mirror.Contents().tip != before
                  ? kPause
                  : std::min<std::chrono::milliseconds>(pause * 2, will_pass ? 4s : 30s);
    }
  } while (SleepUnless(should_stop, pause));
}

struct TakeoverSource {
  TakeoverSource(LockedDirectory& directory, const ReplicaLocation& location)
      : bucket({.location = location, .credentials = Credentials::Find(), .patience = 5s}),
        mirror(directory, directory.Path(), bucket, Mirror::Recheck::kThoseOfTheTip,
               [](const std::string&) {}) {}

  Bucket bucket;
  Mirror mirror;
};

// Players are waiting, so a store that does not answer is soon given up.
std::optional<RemoteHistory> ReadInAHurry(const ReplicaLocation& location) {
  Bucket bucket(
      {.location = location, .credentials = Credentials::Find(), .attempts = 2, .patience = 5s});
  return RemoteHistory::Read(bucket);
}

}  // namespace

Manifest Pull(const PullOptions& options) {
  FileSystem& files = FileSystem::Real();
  const std::string request = PathIn(options.directory, kHandOverName);
  bool is_locked = false;
  const auto is_wanted_by_a_server = [&] {
    std::error_code ignored;  // This is asked from inside libcurl, so it must not throw.
    return is_locked && std::filesystem::exists(request, ignored);
  };
  const auto should_stop = [&] {
    return options.should_stop() || (options.follow && is_wanted_by_a_server());
  };
  Bucket bucket({options.location, Credentials::Find(), should_stop});
  RefuseServedWorld(files, options);
  if (!options.follow)
    ReadSnapshots(bucket);  // So that a wrong address leaves no directory behind.
  const std::shared_ptr<LockedDirectory> lock = LockDirectory(files, options.directory);
  RefuseServedWorld(files, options);
  IfPossible([&] { files.Remove(request); });  // Of a server that was killed while it waited.
  is_locked = true;
  options.on_locked();
  Mirror mirror(*lock, options.directory, bucket, Mirror::Recheck::kAll, options.report);
  mirror.on_progress = options.on_progress;
  if (options.follow) {
    Follow(mirror, bucket, options, should_stop);
  } else {
    CopyNewest(mirror, bucket, options.at);
    StoreReader reader(*lock, options.directory);
    DecodeSnapshot(reader.Open(reader.Select("")), UsableCores());
  }
  if (options.follow && is_wanted_by_a_server())
    options.report("a server is taking over " + options.directory);
  return mirror.Contents();
}

SnapshotNumber NewestInReplica(const ReplicaLocation& location) {
  const std::optional<RemoteHistory> found = ReadInAHurry(location);
  return found ? found->manifest.contents.tip : SnapshotNumber{};
}

void CheckTakeover(const std::string& directory, const ReplicaLocation& location) {
  // First, since its follower may bring it beyond a manifest that was read before.
  const Manifest standby = ReadStandby(FileSystem::Real(), directory).value_or(Manifest());
  const std::optional<RemoteHistory> found = ReadInAHurry(location);
  if (!found)
    throw RefusedError(Concat(location.Text(), " holds no replica, so it is not where ", directory,
                              " was pulled from"));
  CheckGoesOnFrom(standby, directory, found->manifest.contents, location.Text());
}

void PullTip(LockedDirectory& directory, const ReplicaLocation& location) {
  TakeoverSource source(directory, location);
  source.mirror.CopyTip(ReadSnapshots(source.bucket).manifest);
}

Takeover FenceAndCatchUp(LockedDirectory& directory, const ReplicaLocation& location) {
  TakeoverSource source(directory, location);
  Lineage lineage(directory, directory.Path());
  const RemoteManifest claimed = Claim(source.bucket, lineage, source.mirror.Contents().world,
                                       NewWriterId(), Claimant::kStandby)
                                     .manifest;
  source.mirror.CopyTip(claimed);
  try {
    source.mirror.CopyHistory(claimed);
  } catch (const Error& error) {
    return {claimed.contents.tip, error.what()};
  }
  return {claimed.contents.tip, ""};
}

}  // namespace shardkeep::detail
