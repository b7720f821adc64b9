// The uploader and the mirror, driven step by step on simulated disks.
#pragma once

#include "persist/store/raw_store.h"
#include "replica/mirror.h"
#include "replica/uploader.h"
#include "support/simulated_disk.h"
#include "support/testing.h"

namespace shardkeep::test {

// One run of a server.
struct Primary {
  Primary(SimulatedDisk& disk, const detail::S3Access& access, const std::string& from = "")
      : store(disk, "data", from),
        uploader(disk, "data", detail::Lineage(disk, "data"), access),
        durable(store.loaded.number) {
    store.retention = {std::chrono::seconds(20), 0, 0, 0, 0, 1};
  }

  // `tag` tells one history's records from another's.
  void Play(const std::string& tag, bool full = false,
            const std::vector<detail::PointChange>& points = {}) {
    const std::uint64_t n = ToNumber(durable) + 1;
    store.Set(static_cast<std::uint32_t>(1 + n * 7 % 23), tag + Noise(300, n));
    durable = store.Save(Second(static_cast<std::int64_t>(n)), 0, full, points);
    worlds[durable] = store.world;
  }

  void CatchUp() {
    while (uploader.Step(durable) || uploader.WaitForChore()) {
    }
    REQUIRE(uploader.Trouble() == "");
    REQUIRE(ToNumber(uploader.Listed().tip) == ToNumber(durable));
  }

  RawStore store;
  detail::Uploader uploader;
  SnapshotNumber durable;
  std::map<SnapshotNumber, RawWorld> worlds;
};

inline detail::RemoteManifest Listed(detail::Bucket& bucket) {
  return detail::RemoteHistory::Read(bucket).value().manifest;
}

inline detail::Mirror MirrorOn(SimulatedDisk& disk, detail::Bucket& bucket) {
  disk.MakeDirectory("data");
  return {disk, "data", bucket, detail::Mirror::Recheck::kAll, [](const std::string&) {}};
}

inline RawWorld PulledWorld(detail::Bucket& bucket, const std::string& at = "") {
  SimulatedDisk disk;
  at.empty() ? MirrorOn(disk, bucket).CopyAll(Listed(bucket))
             : MirrorOn(disk, bucket).CopyOne(Listed(bucket), at);
  return ReadRawWorld(disk, "data");
}

}  // namespace shardkeep::test
