// A replica and a standby follow an erasure, and are whole at every step of it.
#include "cluster/replica/primary.h"
#include "cluster/replica/s3_server.h"
#include "persist/store/erased_store.h"

namespace shardkeep::test {
namespace {

// The names of the objects that have it, each of which must be a whole file or a manifest.
std::string ObjectsWith(std::string_view text, detail::Bucket& bucket) {
  SimulatedDisk disk;
  disk.MakeDirectory("bucket");
  for (const auto& [name, size] : bucket.List("objects/"))
    disk.SetFile("bucket/" + name.substr(name.rfind('/') + 1), bucket.Get(name).value().body);
  return FilesWith(text, "bucket", disk);
}

TEST_CASE(
    "a replica and its standby never mix erased files with the others, and lose the old ones") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  for (const int steps_between_uploads : {1, 1000}) {
    CAPTURE(steps_between_uploads);
    ErasedStore store(1);
    const detail::S3Access access = s3.Access(detail::Concat("every-", steps_between_uploads));
    detail::Bucket bucket(access);
    const SnapshotNumber tip = detail::StoreReader(store.disk, "data").Contents().tip;
    detail::Uploader uploader(store.disk, "data", detail::Lineage(store.disk, "data"), access);
    while (uploader.Step(tip) || uploader.WaitForChore()) continue;
    SimulatedDisk standby_disk;
    detail::Mirror standby = MirrorOn(standby_disk, bucket);
    standby.CopyAll(Listed(bucket));
    REQUIRE(ObjectsWith(ErasedStore::kPersonal, bucket) != "");

    const std::function<bool()> erase = store.StartErasing(store.disk);
    for (bool has_more = true; has_more;) {
      has_more = false;
      for (int step = 0; step < steps_between_uploads && erase(); ++step) has_more = true;
      has_more = uploader.Step(tip) || uploader.WaitForChore() || has_more;
      SimulatedDisk fresh;
      MirrorOn(fresh, bucket).CopyAll(Listed(bucket));
      store.RequireWhole(fresh, true);
      standby.CopyTip(Listed(bucket));
      store.RequireWhole(standby_disk, false);
      standby.CopyHistory(Listed(bucket));
      store.RequireWhole(standby_disk, true);
      if (uploader.ErasedThrough() != SnapshotNumber{})
        REQUIRE(ObjectsWith(ErasedStore::kPersonal, bucket) == "");
    }
    CHECK(uploader.ErasedThrough() != SnapshotNumber{});
    CHECK(FilesWith(ErasedStore::kPersonal, "data", standby_disk) == "");
  }
}

TEST_CASE(
    "a takeover keeps what it has not pulled, and never mixes in files that missed an erasure") {
  ErasedStore store(1);
  const detail::Manifest stale = detail::StoreReader(store.disk, "data").Contents();
  for (const auto erase = store.StartErasing(store.disk); erase();) continue;
  const detail::Manifest erased = detail::StoreReader(store.disk, "data").Contents();
  detail::RemoteManifest listed{{}, 2, erased, {}};
  detail::StoredFiles stored;
  const auto store_all = [&](const detail::Manifest& manifest) {
    for (const detail::FileEntry& file : manifest.files)
      stored[file.key] = {file, listed.pieces[file.key] = {{.end = file.size, .term = 1}}};
  };
  store_all(erased);

  detail::Manifest only_the_tip = erased;
  only_the_tip.files = detail::FilesNeededBy(erased, erased.tip);
  CHECK(NextManifest(listed, only_the_tip, stored).contents.points.size() == erased.points.size());

  store_all(stale);
  const auto is_base = [](const detail::FileEntry& file) {
    return file.kind == detail::FileKind::kBase && file.first == SnapshotNumber{1};
  };
  stored.erase(std::ranges::find_if(stale.files, is_base)->key);  // It is yet to be uploaded.
  for (const detail::FileEntry& file : NextManifest(listed, stale, stored).contents.files)
    CHECK(stale.Lists(file.key));
}

TEST_CASE("admin erase says that it is done only once the replica has nothing of the account") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  const TempDir dir;
  WriteFile(dir / "c.toml",
            "[snapshots]\nconfirm='replica'\n[replica]\nbucket='saves'\nprefix='one'\nendpoint='" +
                s3.Endpoint() + "'\n");
  const RunningServer server(dir / "data", {"--config", dir / "c.toml"});
  REQUIRE(Client(server.port).Ask("register annsecret pw").starts_with("ok"));
  SaveAndUpload(server, {"save", "--full", "--name", "with"});
  detail::Bucket bucket(s3.Access("one"));
  WaitFor("the base", [&] { return !ObjectsWith("annsecret", bucket).empty(); });
  const Process bots = server.Bots(2, 120);
  CHECK_CONTAINS(server.Admin({"erase", "annsecret", "--apply"}), "The erasure is done.");
  Output({"shardkeep", "pull", "--config", dir / "c.toml", "--data", dir / "pulled"});
  CHECK(FilesWith("annsecret", dir / "pulled") == "");
  CHECK_CONTAINS(Output({"savedump", "find", dir / "pulled", "--at", "with", "--type", "Account"}),
                 "Account");
}

}  // namespace
}  // namespace shardkeep::test
