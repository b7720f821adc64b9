// Takeovers that meet trouble, with real builds of a game and a real store.
#include <filesystem>

#include "cluster/replica/s3_server.h"
#include "replica/remote_history.h"
#include "store/route.h"

namespace shardkeep::test {
namespace {

constexpr const char* kOldBuild = SHARDKEEP_TEST_GAMES "/game_2";
constexpr const char* kNewBuild = SHARDKEEP_TEST_GAMES "/game_3";

TEST_CASE("neither an old build, nor a stale copy, nor a failed download harms a replica") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  const TempDir dir;
  const Words config = {"--config", dir / "c.toml"};
  WriteFile(config[1],
            "[replica]\nbucket='saves'\nprefix='one'\nendpoint='" + s3.Endpoint() + "'\n");
  const auto pull = [&](const std::string& name, const std::string& at = "") {
    return Run({"shardkeep", "pull", config[0], config[1], "--data", dir / name, "--at", at});
  };
  {
    RunningServer primary(dir / "primary", config, kOldBuild);
    primary.Admin({"add", "Staff"});
    primary.Admin({"save", "--full", "--name", "first"});
    SaveAndUpload(primary, {"save", "--full"});
    WaitFor("the named save", [&] { return pull("named", "first").status == 0; });
    primary.Stop();
  }
  REQUIRE(pull("old").status == 0);
  {
    RunningServer primary(dir / "primary", config, kNewBuild);
    SaveAndUpload(primary, {"save", "--full"});
    CHECK_CONTAINS(Run({"timeout", "60", kOldBuild, "serve", config[0], config[1], "--data",
                        dir / "old", "--port", "0", "--take-over"})
                       .err,
                   "is newer than this build");
    ::kill(primary.Id(), SIGSTOP);
    Output({"cp", "-a", dir / "primary", dir / "stale"});
    ::kill(primary.Id(), SIGCONT);
    SaveAndUpload(primary, {"save", "--full"});  // It has not been fenced.
    primary.Stop();
  }

  detail::Bucket bucket(s3.Access("one"));
  const detail::RemoteManifest listed = detail::RemoteHistory::Read(bucket).value().manifest;
  {
    const auto serve_stale = [&] {
      return Run({"timeout", "60", kNewBuild, "serve", config[0], config[1], "--data",
                  dir / "stale", "--port", "0"});
    };
    CHECK_CONTAINS(serve_stale().err, "add --take-over");
    // On another machine nothing shows that it is a copy. It starts unable to note where it parted
    // from the primary, and then plays past it.
    std::filesystem::remove(dir / "stale/last-start");
    std::filesystem::create_directories(dir / "stale/replica.tmp/obstacle");
    RunningServer apart(dir / "stale", {"--drop-replica"}, kNewBuild);
    std::filesystem::remove_all(dir / "stale/replica.tmp");
    while (apart.Status().at("snapshot") <= ToNumber(listed.contents.tip)) apart.Admin({"save"});
    apart.Stop();
    CHECK_CONTAINS(serve_stale().err, "this directory parted from it");
  }

  const SnapshotNumber first{JsonOutput({"savedump", "info", dir / "named"}).at("snapshot")};
  std::map<std::string, std::string> intact;  // Each base from which that point can be reached.
  for (const detail::FileEntry& base : listed.contents.files) {
    if (base.kind != detail::FileKind::kBase || base.last > first) continue;
    const std::string object =
        ObjectName(listed.contents.world, base, listed.pieces.at(base.key).at(0));
    const std::string& bytes = intact[object] = bucket.Get(object).value().body;
    s3.Overwrite("one/" + object, std::string(bytes).replace(bytes.size() / 2, 3, "rot"));
  }
  CHECK_CONTAINS(pull("standby").err, "Only older restore points need that file");
  RunningServer successor(dir / "standby", Joined(config, {"--take-over"}), kNewBuild);
  CHECK_CONTAINS(successor.Log(), "some older snapshots are left in the replica only");
  SaveAndUpload(successor, {"save", "--full"});
  successor.Stop();
  CHECK_CONTAINS(Output({"savedump", "verify", dir / "standby"}),
                 "has not been pulled from the replica");
  for (const auto& [object, bytes] : intact) s3.Overwrite("one/" + object, bytes);
  CHECK(pull("rescued", "first").status == 0);
}

}  // namespace
}  // namespace shardkeep::test
