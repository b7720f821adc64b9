// Stores differ. MinIO is run, and the others are mocked.
#include <curl/curl.h>

#include <filesystem>

#include "cluster/replica/mock_store.h"
#include "cluster/replica/primary.h"
#include "replica/standby.h"

namespace shardkeep::test {
namespace {

using Habit = MockStore::Habit;

// Two runs of a server replicate, the second fences the first, and a pull gives the world back.
void CheckReplication(const detail::S3Access& access) {
  detail::Bucket bucket(access);
  SimulatedDisk disk;
  SimulatedDisk standby;
  Primary first(disk, access);
  for (const bool full : {false, false, true, false}) {
    first.Play("a", full);
    first.CatchUp();
  }
  MirrorOn(standby, bucket).CopyAll(Listed(bucket));
  Primary second(standby, access);
  second.Play("b");
  second.CatchUp();
  first.Play("a");
  CHECK_ERROR(first.CatchUp(), "another server has taken over");
  CHECK((PulledWorld(bucket) == second.store.world));

  // In Base64, which MinIO's tokens are, a run of tildes gives a '+'.
  for (const char* name : {"~~~~~~1", "~~~~~~2", "~~~~~~3"}) bucket.PutIf(name, "x", "");
  CHECK(bucket.List("~", 1).size() == 3);
}

TEST_CASE("MinIO holds a replica") {
  NEEDS_MINIO();
  const MinioServer minio;
  MESSAGE(std::string(curl_version()));
  CheckReplication(minio.Access());
  detail::Bucket bucket(minio.Access());
  for (const char* name : {"a+b/1", "a+b/2"}) bucket.PutIf(name, "x", "");
  CHECK(bucket.List("a+b/", 1).size() == 2);
}

TEST_CASE("MinIO holds a replica under libcurl 8.14, which signs a '+' wrongly") {
  NEEDS_MINIO();
  CHECK_CONTAINS(Output({"env", "LD_LIBRARY_PATH=" + MinioServer::Prefix() + "/lib",
                         std::filesystem::read_symlink("/proc/self/exe"),
                         "--test-case=MinIO holds a replica"}),
                 "libcurl/8.14");
}

TEST_CASE("the habits of older Ceph, Object Lock and AWS's listings do not stop a replica") {
  for (const Habit habit : {Habit::kMatchesBareEtagsOnly, Habit::kNeedsContentMd5,
                            Habit::kStartsWithEmptyPage, Habit::kDeniesMissingKeys})
    CheckReplication(MockStore(habit).Access());
}

std::string ClaimFailure(Habit habit) {
  const MockStore store(habit);
  SimulatedDisk disk;
  disk.MakeDirectory("data");
  detail::Lineage lineage(disk, "data");
  detail::Bucket bucket(store.Access());
  try {
    Claim(bucket, lineage, {1, 2}, detail::NewWriterId(), detail::Claimant::kHeir);
  } catch (const detail::UnavailableError&) {
    FAIL("a takeover would go on without the claim");
  } catch (const Error& error) {
    CHECK(bucket.List("").empty());
    return error.what();
  }
  return "";
}

TEST_CASE("a store that cannot keep two writers apart is refused, and left empty") {
  CHECK_CONTAINS(ClaimFailure(Habit::kIgnoresIfMatch), "ignores If-Match");
  CHECK_CONTAINS(ClaimFailure(Habit::kIgnoresIfNoneMatch), "ignores If-None-Match");
  CHECK_CONTAINS(ClaimFailure(Habit::kHasNoConditions), "has no conditional writes");
  CHECK_CONTAINS(ClaimFailure(Habit::kTestsAndThenWrites), "if they come at once");
}

TEST_CASE("a claim that loses every race does not pass for a store that is down") {
  CHECK_CONTAINS(ClaimFailure(Habit::kManifestKeepsChanging), "another server is writing it");
}

TEST_CASE("snapshots go up while the bucket cannot be listed") {
  MockStore store;
  store.can_list = false;
  detail::Bucket bucket(store.Access());
  SimulatedDisk disk;
  Primary primary(disk, store.Access());
  for (const bool full : {false, false, true}) {
    primary.Play("a", full);
    while (primary.uploader.Step(primary.durable) || primary.uploader.WaitForChore()) {
    }
    CHECK((PulledWorld(bucket) == primary.store.world));
  }
  CHECK_CONTAINS(primary.uploader.Trouble(), "the bucket cannot be listed");

  // Nothing tells it that its objects have gone, except that the manifest has.
  store.LoseEverything();
  primary.Play("a");
  while (primary.uploader.Step(primary.durable) || primary.uploader.WaitForChore()) {
  }
  CHECK((PulledWorld(bucket) == primary.store.world));
}

TEST_CASE("a proxy that answers 404 for a while does not get its store refused") {
  MockStore store;
  SimulatedDisk disk;
  Primary primary(disk, store.Access());
  primary.Play("a");
  store.outage = 404;
  CHECK_THROWS_AS(primary.CatchUp(), detail::UnavailableError);
  CHECK_THROWS_AS(detail::Bucket(store.Access()).Get("manifest"), detail::UnavailableError);
  store.outage = 0;
  primary.CatchUp();
}

TEST_CASE("a replica that catches up keeps the ledger it has, and can be pulled without it") {
  const MockStore store;
  detail::Bucket bucket(store.Access());
  SimulatedDisk disk;
  Primary primary(disk, store.Access());
  primary.store.keeps_ledger = true;
  const auto play = [&](int seconds) {
    for (int i = 0; i < seconds; ++i) {
      primary.Play("a");
      primary.store.Maintain();
    }
  };
  const auto ledger_file = [&]() -> std::optional<detail::FileEntry> {
    const std::vector<detail::FileEntry> files = Listed(bucket).contents.files;
    const auto found =
        std::ranges::find(files, detail::FileKind::kLedger, &detail::FileEntry::kind);
    return found == files.end() ? std::nullopt : std::optional(*found);
  };
  primary.store.retention = {std::chrono::hours(1), 0, 0, 0, 0, 0.05};
  play(60);
  primary.CatchUp();
  const std::uint64_t size_before = ledger_file().value().size;
  play(100);
  while (primary.uploader.Step(primary.durable) || primary.uploader.WaitForChore()) {
    primary.uploader.WaitForChore();
    REQUIRE(ledger_file());
  }
  const detail::FileEntry file = ledger_file().value();
  CHECK(file.size > size_before);

  const detail::RemoteManifest listed = Listed(bucket);
  bucket.Delete(ObjectName(listed.contents.world, file, listed.pieces.at(file.key).at(0)));
  CHECK_ERROR(PulledWorld(bucket), "Only the ledger needs that file");
  CHECK((PulledWorld(bucket, detail::Concat(primary.durable)) == primary.store.world));
}

TEST_CASE("a takeover during an outage holds while it is served, and lapses once it is left") {
  const MockStore store;
  detail::Bucket bucket(store.Access());
  SimulatedDisk disk;
  SimulatedDisk standby;
  Primary old_primary(disk, store.Access());
  old_primary.store.retention.journal_multiple = 1000;
  old_primary.store.keeps_ledger = true;
  const auto play_on = [&](int seconds) {
    for (int i = 0; i < seconds; ++i) {
      old_primary.Play("a");
      old_primary.CatchUp();
    }
  };
  play_on(3);
  MirrorOn(standby, bucket).CopyAll(Listed(bucket));
  detail::PrepareBlindTakeover(*detail::LockDirectory(standby, "data"));
  play_on(90);
  std::optional<Primary> successor(std::in_place, standby, store.Access(), "3");
  successor->store.keeps_ledger = true;
  successor->Play("b");  // Its clock stands at the fourth second.

  SUBCASE("it is still being served") {
    successor->Play("b");
    successor->CatchUp();  // Which ends, though the store has more of its first journal.
    CHECK((PulledWorld(bucket) == successor->store.world));
    CHECK((PulledWorld(bucket, "before-takeover-93") == old_primary.store.world));
    CHECK((ReplayRawLedger(standby, "data") == successor->store.world));
    detail::StoreReader reader(standby, "data");
    CHECK(reader.Open(reader.Select("")).Info().ledger.newest > 93);  // No ID is used twice.
  }
  SUBCASE("it was stopped, and the old primary went on") {
    for (int start = 0; start < 2; ++start) {
      successor.emplace(standby, store.Access());
      successor->Play("b");
      CHECK_ERROR(successor->CatchUp(), "this directory parted from it");
    }
    play_on(1);
  }
}

TEST_CASE("a cold pull does not wait for one object before it asks for the next") {
  MockStore store;
  SimulatedDisk disk;
  Primary primary(disk, store.Access());
  // As in a large world, one journal holds the whole hour, with an object for each snapshot.
  primary.store.retention = {.history = std::chrono::hours(1), .journal_multiple = 1000};
  const int snapshots = Scaled(120, 3600);
  for (int i = 0; i < snapshots; ++i) {
    primary.Play("a");
    primary.CatchUp();
  }
  SimulatedDisk pulled;
  detail::Bucket bucket(store.Access());
  store.delay = std::chrono::milliseconds(50);
  store.requests = store.round_trips = 0;
  const auto start = std::chrono::steady_clock::now();
  MirrorOn(pulled, bucket).CopyAll(Listed(bucket));
  // Reported, never asserted: see docs/replication.md.
  MESSAGE(snapshots, " snapshots, ", store.requests.load(), " requests, ",
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), " s");
  CHECK(store.requests > snapshots);
  CHECK(store.round_trips < snapshots / 3);
  CHECK((ReadRawWorld(pulled, "data", "60") == primary.worlds.at(SnapshotNumber{60})));
  CHECK((ReadRawWorld(pulled, "data") == primary.store.world));
}

TEST_CASE("keys come from the credentials file, and again when it changes") {
  MockStore store;
  detail::S3Access access = store.Access();
  const TempDir dir;
  const std::string file = dir / "credentials";
  for (const char* name : {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}) ::unsetenv(name);
  ::setenv("AWS_SHARED_CREDENTIALS_FILE", file.c_str(), 1);
  const auto section = [](const std::string& name, const std::string& key) {
    return "[" + name + "]\r\n# a comment\r\naws_access_key_id = " + key +
           "\r\naws_secret_access_key=s/e+c=\r\n";
  };
  WriteFile(file, "\xEF\xBB\xBF" + section("other", "OTHER") + section("default", "FIRST"));
  access.credentials = detail::Credentials::Find();
  CHECK(access.credentials.secret_key == "s/e+c=");
  detail::Bucket bucket(access);
  const auto signer = [&] {
    bucket.Get("absent");
    return store.LatestAuthorization();
  };
  CHECK_CONTAINS(signer(), "Credential=FIRST/");
  WriteFile(file, "[default]\naws_access_key_id = HALF");
  CHECK_CONTAINS(signer(), "Credential=FIRST/");
  CHECK_ERROR(detail::Credentials::Find(),
              "[default] needs aws_access_key_id and aws_secret_access_key");
  WriteFile(file, section("default", "SECOND"));
  CHECK_CONTAINS(signer(), "Credential=SECOND/");

  WriteFile(file, section("other", "\"QUOTED\""));
  CHECK_ERROR(detail::Credentials::Find(), "has no section [default]");
  ::setenv("AWS_PROFILE", "other", 1);
  CHECK_ERROR(detail::Credentials::Find(), "with no quotes or comment");
}

}  // namespace
}  // namespace shardkeep::test
