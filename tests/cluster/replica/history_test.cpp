// What a replica holds over time, against a real store.
#include "base/time_text.h"
#include "cluster/replica/primary.h"
#include "cluster/replica/s3_server.h"
#include "replica/standby.h"

namespace shardkeep::test {
namespace {

using detail::Bucket;
using detail::Mirror;

void CopyDirectory(const SimulatedDisk& from, SimulatedDisk& to) {
  to.MakeDirectory("data");
  for (const auto& [path, bytes] : from.Files()) to.SetFile(path, bytes);
}

TEST_CASE("a journal that begins and ends between two uploads goes up before the next base") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  Bucket bucket(s3.Access("one"));
  SimulatedDisk disk;
  Primary primary(disk, s3.Access("one"));
  primary.store.keeps_ledger = true;
  primary.Play("a", true);
  primary.CatchUp();
  primary.Play("a");
  primary.Play("a", true);
  WaitFor("the new base to be listed", [&] {
    primary.uploader.WaitForChore();
    primary.uploader.Step(primary.durable);
    return primary.uploader.Listed().tip == primary.durable;
  });
  SimulatedDisk standby_disk;
  MirrorOn(standby_disk, bucket).CopyAll(Listed(bucket));
  CHECK((ReplayRawLedger(standby_disk, "data") == primary.store.world));
}

TEST_CASE("whatever a replica lists can be pulled, through compaction, pruning and lost objects") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  Bucket bucket(s3.Access("one"));
  SimulatedDisk disk;
  Primary primary(disk, s3.Access("one"));
  primary.store.keeps_ledger = true;
  primary.Play("a", false, {{"first"}});
  primary.CatchUp();
  const std::string folder = detail::ObjectFolder(primary.uploader.Listed().world);
  const Words strangers = {"notes.txt", folder + "notes.txt", folder + "base-000001.skb_99_1",
                           "objects/00ff/base-000001.skb_1_1"};
  for (const std::string& name : strangers) s3.Overwrite("one/" + name, "not ours");

  SimulatedDisk standby_disk;
  Mirror standby = MirrorOn(standby_disk, bucket);
  std::mt19937 random(5);
  for (int round = 0; round < Scaled(150, 2000); ++round) {
    CAPTURE(round);
    primary.Play("a", random() % 25 == 0,
                 random() % 10 == 0 ? std::vector<detail::PointChange>{{"nightly", 2}}
                                    : std::vector<detail::PointChange>());
    if (random() % 3 == 0) primary.store.Maintain();
    if (round % 150 >= 60 && round % 150 < 100) continue;  // Longer than the local history.
    const SnapshotNumber told{ToNumber(primary.durable) - random() % 2};
    primary.uploader.Step(told);
    primary.uploader.WaitForChore();
    standby.CopyAll(Listed(bucket));
    REQUIRE(ToNumber(standby.Contents().tip) <= ToNumber(told));
    REQUIRE((ReadRawWorld(standby_disk, "data") == primary.worlds.at(standby.Contents().tip)));
    REQUIRE((ReadRawWorld(standby_disk, "data", "first") == primary.worlds.begin()->second));
    if (round % 150 >= 100 && round % 150 < 120) continue;  // The world catches up first.
    REQUIRE((ReplayRawLedger(standby_disk, "data") == ReadRawWorld(standby_disk, "data")));
  }

  // Once it has caught up, it holds what the directory holds, and only the strangers beside.
  primary.CatchUp();
  const detail::Manifest local = detail::StoreReader(disk, "data").Contents();
  detail::RemoteManifest listed = Listed(bucket);
  CHECK(listed.contents.files.size() == local.files.size());
  CHECK(listed.contents.points.size() == local.points.size());
  std::size_t pieces = 0;
  for (const auto& [key, of_file] : listed.pieces) pieces += of_file.size();
  WaitFor("the end of the race of conditions", [&] { return bucket.List("race-").empty(); });
  CHECK(bucket.List("").size() == pieces + strangers.size() + 1);
  const SnapshotNumber earlier{ToNumber(primary.durable) - 3};
  CHECK((PulledWorld(bucket, detail::Concat(earlier)) == primary.worlds.at(earlier)));
  CHECK((PulledWorld(bucket, detail::FormatTime(Second(static_cast<std::int64_t>(
                                 ToNumber(earlier))))) == primary.worlds.at(earlier)));
  CHECK((PulledWorld(bucket, "first") == primary.worlds.begin()->second));
  standby.CopyAll(listed);
  CHECK((ReplayRawLedger(standby_disk, "data") == primary.store.world));
  SimulatedDisk one_snapshot;
  MirrorOn(one_snapshot, bucket).CopyOne(listed, detail::Concat(earlier));
  CHECK((ReplayRawLedger(one_snapshot, "data") == primary.worlds.at(earlier)));
  CHECK_ERROR(PulledWorld(bucket, "frist"), "did you mean first?");

  const detail::FileEntry oldest = listed.contents.files.front();
  s3.Overwrite("one/" + ObjectName(local.world, oldest, listed.pieces.at(oldest.key).at(0)), "rot");
  SimulatedDisk rescued;
  CHECK_ERROR(MirrorOn(rescued, bucket).CopyAll(listed),
              "Only older restore points need that file");
  CHECK((ReadRawWorld(rescued, "data") == primary.store.world));

  const detail::FileEntry base = FindRoute(listed.contents, primary.durable).value().base;
  bucket.Delete(ObjectName(local.world, base, listed.pieces.at(base.key).at(0)));
  CHECK_ERROR(PulledWorld(bucket),
              "is missing\n  The newest snapshot that does not need that file: pull --at ");
  disk.FailCalls(1, 1);  // Any failure has it compare the store's listing with its own.
  CHECK_THROWS(primary.uploader.Step(primary.durable));
  primary.CatchUp();
  CHECK((PulledWorld(bucket) == primary.store.world));
  for (const std::string& name : strangers) CHECK(bucket.Get(name).has_value());

  primary.Play("a", true);
  const std::string path =
      "data/" + detail::StoreReader(disk, "data").Contents().files.back().Name();
  const std::string intact = disk.Files().at(path);
  disk.SetFile(path, std::string(intact).replace(2000, 3, "rot"));
  while (primary.uploader.Step(primary.durable) || primary.uploader.WaitForChore()) {
  }
  CHECK_CONTAINS(primary.uploader.Trouble(), "a damaged file cannot be replicated");
  CHECK(ToNumber(Listed(bucket).contents.tip) == ToNumber(primary.durable) - 1);
  disk.SetFile(path, intact);
  WaitFor("the mended file", [&] {
    primary.uploader.Step(primary.durable);
    return primary.uploader.Trouble().empty();
  });
  CHECK((PulledWorld(bucket) == primary.store.world));
}

TEST_CASE("a replica and its standby follow points from journals to deltas, and on to bases") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  Bucket bucket(s3.Access("one"));
  SimulatedDisk disk;
  Primary primary(disk, s3.Access("one"));
  primary.store.keeps_ledger = true;
  primary.store.retention.history = std::chrono::seconds(2);
  for (std::uint32_t serial = 100; serial < 140; ++serial)
    primary.store.Set(serial, Noise(300, serial));
  SimulatedDisk standby_disk;
  Mirror standby = MirrorOn(standby_disk, bucket);
  primary.Play("a");
  primary.CatchUp();
  std::set<SnapshotNumber> once_deltas;
  int deltas_replaced = 0;
  for (int round = 1; round <= 60; ++round) {
    CAPTURE(round);
    primary.Play("a", round % 9 == 0,
                 round % 2 == 0 ? std::vector<detail::PointChange>{{"often", 10}}
                                : std::vector<detail::PointChange>());
    REQUIRE(primary.store.Maintain().error == "");
    const detail::Manifest local = primary.store.catalog->Copy();
    for (const detail::FileEntry& file : local.files) {
      if (file.kind == detail::FileKind::kDelta) once_deltas.insert(file.last);
      if (file.kind == detail::FileKind::kBase && once_deltas.erase(file.last) != 0)
        ++deltas_replaced;
    }
    // One chore at a time, so that the replica is often half way.
    const std::size_t points_before = primary.uploader.Listed().points.size();
    primary.uploader.Step(primary.durable);
    primary.uploader.WaitForChore();
    if (round % 20 == 0) {
      primary.CatchUp();
      REQUIRE(primary.uploader.Listed().files.size() == local.files.size());
    }
    standby.CopyAll(Listed(bucket));
    REQUIRE(standby.Contents().points.size() >= points_before);
    for (const RestorePoint& point : standby.Contents().points) {
      REQUIRE((ReadRawWorld(standby_disk, "data", detail::Concat(point.number)) ==
               primary.worlds.at(point.number)));
    }
  }
  CHECK(deltas_replaced > 0);

  // Each point can be pulled alone, with its ledger, and played on.
  int pulled_with_deltas = 0;
  for (const RestorePoint& point : standby.Contents().points) {
    SimulatedDisk one;
    MirrorOn(one, bucket).CopyOne(Listed(bucket), detail::Concat(point.number));
    CHECK((ReplayRawLedger(one, "data") == primary.worlds.at(point.number)));
    RawStore store(one, "data");
    CHECK((store.world == primary.worlds.at(point.number)));
    if (!store.catalog->RouteTo(point.number).value().Chain().empty()) ++pulled_with_deltas;
    const SnapshotNumber next = store.Save(Second(99));
    CHECK(store.Maintain().error == "");
    CHECK(store.catalog->RouteTo(next).value().Chain().empty());
    CHECK((ReadRawWorld(one, "data") == store.world));
  }
  CHECK(pulled_with_deltas > 0);
}

TEST_CASE("what a standby has not pulled stays in the replica until it ages out") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  Bucket bucket(s3.Access("one"));
  SimulatedDisk disk;
  Primary primary(disk, s3.Access("one"));
  primary.Play("a", false, {{"first"}});
  for (const bool full : {false, true, false, false, true}) primary.Play("a", full);
  while (primary.uploader.Listed().points.empty()) {
    primary.uploader.Step(primary.durable);
    primary.uploader.WaitForChore();
  }
  CHECK(primary.uploader.Listed().files.size() == 2);  // The tip, then the point, then the rest.
  primary.CatchUp();
  SimulatedDisk standby;
  MirrorOn(standby, bucket).CopyTip(Listed(bucket));
  CHECK_ERROR(ReadRawWorld(standby, "data", "first"), "was never pulled into data");

  Primary successor(standby, s3.Access("one"));
  const auto play_on = [&](int snapshots) {
    for (int i = 0; i < snapshots; ++i) {
      successor.Play("b");
      successor.store.Maintain();
    }
    successor.CatchUp();
    CHECK((PulledWorld(bucket, "first") == primary.worlds.begin()->second));
  };
  play_on(1);
  for (const auto& [number, world] : primary.worlds)
    CHECK((PulledWorld(bucket, detail::Concat(number)) == world));
  play_on(25);
  CHECK_ERROR(PulledWorld(bucket, "4"), "has no snapshot 4");
}

TEST_CASE(
    "only a replica's heir may write it: not another world, a stale copy or a replaced primary") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  const detail::S3Access access = s3.Access("one");
  Bucket bucket(access);
  const auto play_and_upload = [&](SimulatedDisk& disk, const std::string& tag,
                                   const std::string& from = "") {
    Primary primary(disk, access, from);
    for (int i = 0; i < 5; ++i) primary.Play(tag);
    primary.CatchUp();
    CHECK((PulledWorld(bucket) == primary.store.world));
  };
  const auto refusal_of = [&](Primary& intruder) {
    const std::string before = bucket.Get("manifest").value().body;
    const RawWorld world = PulledWorld(bucket);
    for (int i = 0; i < 30; ++i)
      intruder.Play("intruder");  // To a higher number than the replica's.
    std::string refusal = ErrorOf([&] { intruder.CatchUp(); });
    CHECK((bucket.Get("manifest").value().body == before));
    CHECK((PulledWorld(bucket) == world));
    return refusal;
  };
  const auto refusal_at_start = [&](SimulatedDisk& disk) {
    Primary intruder(disk, access);
    return refusal_of(intruder);
  };

  SimulatedDisk old_disk;
  play_and_upload(old_disk, "a");
  old_disk.CutPower(SimulatedDisk::Loss::kAll);
  play_and_upload(old_disk, "restarted");
  play_and_upload(old_disk, "gone back", "3");
  {
    Primary mistyped(old_disk, s3.Access("oen"));
    mistyped.Play("a");
    mistyped.CatchUp();
  }
  play_and_upload(old_disk, "with the prefix put right");
  SimulatedDisk other_world;
  CHECK_CONTAINS(refusal_at_start(other_world), "s3://saves/one holds another world");

  SimulatedDisk stale_copy;
  SimulatedDisk late_standby;
  SimulatedDisk standby;
  {
    Primary old_primary(old_disk, access);
    old_primary.Play("a");
    old_primary.CatchUp();
    CopyDirectory(old_disk, stale_copy);
    MirrorOn(late_standby, bucket).CopyAll(Listed(bucket));
    old_primary.Play("a");
    old_primary.CatchUp();
    CHECK_CONTAINS(refusal_at_start(stale_copy), "but this directory parted from it after");
    CHECK_CONTAINS(refusal_at_start(stale_copy), "but this directory parted from it after");
    CHECK_CONTAINS(refusal_at_start(late_standby), "but this directory parted from it after");

    MirrorOn(standby, bucket).CopyAll(Listed(bucket));
    play_and_upload(standby, "successor");
    CHECK_CONTAINS(refusal_of(old_primary), "another server has taken over s3://saves/one");
  }
  CHECK_CONTAINS(refusal_at_start(old_disk), "another server has taken over");
  play_and_upload(standby, "successor, restarted");

  SimulatedDisk of_the_successor;
  MirrorOn(of_the_successor, bucket).CopyAll(Listed(bucket));
  Primary branch(old_disk, s3.Access("branch"));
  branch.Play("a");
  branch.CatchUp();
  Bucket branch_bucket(s3.Access("branch"));
  CHECK_ERROR(MirrorOn(of_the_successor, branch_bucket).CopyAll(Listed(branch_bucket)),
              "another history of its world");
}

TEST_CASE(
    "a pull that loses power at any call leaves a whole snapshot or none, and can be finished") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  Bucket bucket(s3.Access("one"));
  SimulatedDisk primary_disk;
  Primary primary(primary_disk, s3.Access("one"));
  std::vector<detail::RemoteManifest> stages;
  for (const bool full : {false, false, true}) {  // A new journal; more of it; and a new base.
    primary.Play("a", full);
    primary.Play("a");
    primary.CatchUp();
    stages.push_back(Listed(bucket));
  }
  using Loss = SimulatedDisk::Loss;
  bool was_cut = true;
  for (std::uint64_t call = 1; was_cut; ++call) {
    for (const Loss loss :
         {Loss::kAll, Loss::kSome, Loss::kNamesSurvive, Loss::kRemovalsAndRenamesSurvive}) {
      CAPTURE(call);
      SimulatedDisk disk(call);
      SnapshotNumber reported{};
      disk.FailCalls(call, UINT64_MAX);
      was_cut = !ErrorOf([&] {
                   Mirror mirror = MirrorOn(disk, bucket);
                   for (const detail::RemoteManifest& stage : stages) {
                     mirror.CopyAll(stage);
                     reported = stage.contents.tip;
                   }
                 }).empty();
      disk.StopFailing();
      disk.CutPower(loss);
      const std::optional<detail::Manifest> left = detail::ReadStandby(disk, "data");
      const SnapshotNumber tip = left ? left->tip : SnapshotNumber{};
      REQUIRE(ToNumber(tip) >= ToNumber(reported));
      if (tip != SnapshotNumber{}) REQUIRE((ReadRawWorld(disk, "data") == primary.worlds.at(tip)));
      if (left && tip == SnapshotNumber{})
        CHECK_ERROR(RawStore(disk, "data"), "a pull that has not finished");
      if (loss != Loss::kSome) continue;
      MirrorOn(disk, bucket).CopyAll(stages.back());
      REQUIRE((ReadRawWorld(disk, "data") == primary.store.world));
    }
  }
}

}  // namespace
}  // namespace shardkeep::test
