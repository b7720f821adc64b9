// Drills with the real programs, a real store, and bots playing.
#include <filesystem>

#include "cluster/replica/s3_server.h"
#include "replica/remote_history.h"
#include "store/route.h"

namespace shardkeep::test {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Under `.ci/run --full` it is the reference world, saved every second.
struct Drill {
  Drill() {
    const int items = Scaled(3000, 1'000'000);
    Output({"shardkeep", "generate", "--data", primary, "--items", std::to_string(items),
            "--mobiles", std::to_string(items / 20)});
    gold = GoldIn(primary);
    WriteFile(config[1],
              "[snapshots]\nevery='" + std::to_string(Scaled(100, 1000)) +
                  "ms'\n[retention]\njournal_multiple=0.05\n[metrics]\nlisten='127.0.0.1:0'\n"
                  "[replica]\nbucket='saves'\nprefix='eu/one'\nendpoint='" +
                  s3.Endpoint() + "'\n");
  }

  [[nodiscard]] Words Pull(const std::string& directory, const Words& more = {}) const {
    Words words = {"shardkeep", "pull",   "s3://saves/eu/one", "--endpoint", s3.Endpoint(),
                   "--data",    directory};
    words.insert(words.end(), more.begin(), more.end());
    return words;
  }

  S3Server s3;
  TempDir dir;
  std::string primary = dir / "primary";
  std::string standby = dir / "standby";
  Words config = {"--config", dir / "c.toml"};
  std::int64_t gold = 0;
};

Json ReplicaOf(const RunningServer& server) { return server.Status().at("replica"); }

// Returns a snapshot that was not yet taken when it was called, and is now in the store.
std::uint64_t WaitForUpload(const RunningServer& server) {
  const std::uint64_t next = server.Status().at("snapshot").get<std::uint64_t>() + 1;
  WaitFor("the upload", [&] { return ReplicaOf(server).at("snapshot") >= next; });
  return next;
}

std::uint64_t TipOf(const std::string& directory) {
  return JsonOutput({"savedump", "info", directory}).at("snapshot");
}

std::size_t ExportHash(const std::string& directory, std::uint64_t snapshot) {
  return std::hash<std::string>()(Output(
      {"savedump", "export", directory, "--show-secrets", "--at", std::to_string(snapshot)}));
}

// Reported, never asserted: see docs/replication.md.
void ReportLag(const RunningServer& server, const std::string& standby) {
  std::vector<double> to_store;
  std::vector<double> to_standby;
  for (int i = 0; i < Scaled(2, 60); ++i) {
    const std::uint64_t next = server.Status().at("snapshot").get<std::uint64_t>() + 1;
    WaitFor("a snapshot", [&] { return server.Status().at("snapshot") >= next; });
    const Clock::time_point durable = Clock::now();
    WaitFor("the upload", [&] { return ReplicaOf(server).at("snapshot") >= next; });
    to_store.push_back(SecondsSince(durable));
    WaitFor("the standby", [&] { return TipOf(standby) >= next; });
    to_standby.push_back(SecondsSince(durable));
  }
  for (std::vector<double>* lags : {&to_store, &to_standby}) std::sort(lags->begin(), lags->end());
  MESSAGE("seconds to the store: median ", to_store[to_store.size() / 2], ", most ",
          to_store.back(), "; to the standby: median ", to_standby[to_standby.size() / 2],
          ", most ", to_standby.back());
}

TEST_CASE("drill: the primary is killed and its disk lost, and the standby takes over") {
  NEEDS_S3_SERVER();
  const Drill drill;
  Process follower(drill.Pull(drill.standby, {"--follow"}));
  RunningServer primary(drill.primary, drill.config);
  const Process bots = primary.Bots(Scaled(8, 200), 600, Scaled(25, 100));
  follower.WaitForLog("following s3://saves/eu/one");
  WaitFor("a compaction", [&] { return primary.Status().at("compactions") > 0; });
  ReportLag(primary, drill.standby);
  CHECK(GoldIn(drill.standby) == drill.gold);
  CHECK_CONTAINS(Run(drill.Pull(drill.standby)).err, "is in use by another process");

  const auto refusal = [&](const std::string& secret, const std::string& prefix,
                           const std::string& from) {
    std::string settings = ReadFile(drill.config[1]);
    WriteFile(drill.dir / "wrong.toml", settings.replace(settings.find("eu/one"), 6, prefix));
    return Run({"env", "AWS_SECRET_ACCESS_KEY=" + secret, "timeout", "60", ProgramPath("shardkeep"),
                "serve", "--data", drill.standby, "--port", "0", "--config",
                drill.dir / "wrong.toml", "--from", from, "--take-over"})
        .err;
  };
  CHECK_CONTAINS(refusal(kSecretKey, "eu/one", "typo"), "no restore point named");
  CHECK_CONTAINS(refusal(kSecretKey, "eu/oen", ""),
                 "cannot take over: s3://saves/eu/oen holds no replica");
  CHECK_CONTAINS(refusal("wrong", "eu/one", ""), "SignatureDoesNotMatch");
  CHECK(follower.IsRunning());  // Nor have those starts fenced the primary, which uploads below.

  ::kill(follower.Id(), SIGSTOP);  // So that the takeover has something to catch up on.
  const std::uint64_t stored = WaitForUpload(primary);
  MESSAGE(primary.Admin({"status"}));
  primary.Stop(SIGKILL);
  const std::string evidence = drill.dir / "evidence";
  std::filesystem::remove(drill.primary + "/admin.sock");
  std::filesystem::copy(drill.primary, evidence);
  std::filesystem::remove_all(drill.primary);
  ::kill(follower.Id(), SIGCONT);

  const Clock::time_point start = Clock::now();
  RunningServer successor(drill.standby, Joined(drill.config, {"--take-over"}));
  MESSAGE("seconds to take over: ", SecondsSince(start));
  const Ran left = follower.Wait();
  CHECK(left.status == 0);
  CHECK_CONTAINS(left.err, "a server is taking over");
  const std::uint64_t loaded =
      std::stoull(successor.Log().substr(successor.Log().find("loaded snapshot ") + 16));
  CHECK(loaded >= stored);
  CHECK(ExportHash(drill.standby, loaded) == ExportHash(evidence, loaded));
  CHECK(GoldIn(drill.standby) == drill.gold);
  CHECK_CONTAINS(Run(drill.Pull(drill.standby)).err, "holds a world already");

  CHECK_CONTAINS(
      Run(Joined({"shardkeep", "serve", "--data", evidence, "--port", "0"}, drill.config)).err,
      "another server has taken over s3://saves/eu/one");

  CHECK_CONTAINS(Client(successor.port).Ask("register newcomer pw"), "ok");
  const Ran stopped = successor.Stop();
  CHECK_CONTAINS(stopped.err, "the replica has snapshot " + std::to_string(TipOf(drill.standby)));
  CHECK_CONTAINS(Run(drill.Pull(drill.dir / "third", {"--at", "99999"})).err,
                 "has no snapshot 99999");
  CHECK_FALSE(std::filesystem::exists(drill.dir / "third/manifest"));
  Output({"shardkeep", "pull", drill.config[0], drill.config[1], "--data", drill.dir / "third"});
  CHECK(ExportHash(drill.dir / "third", TipOf(drill.standby)) ==
        ExportHash(drill.standby, TipOf(drill.standby)));
  CHECK_CONTAINS(Output({"savedump", "verify", drill.dir / "third"}), "ok\n");
  for (const std::string& text : {primary.Log(), stopped.err, left.err, Fingerprint(drill.standby)})
    CHECK(
        (text.find(kAccessKey) == std::string::npos && text.find(kSecretKey) == std::string::npos));
}

TEST_CASE("drill: the store hangs, stops and comes back, and the game and its saves never wait") {
  NEEDS_S3_SERVER();
  Drill drill;
  RunningServer primary(drill.primary, drill.config);
  Process follower(drill.Pull(drill.standby, {"--follow"}));
  const Process bots = primary.Bots(Scaled(8, 200), 600, Scaled(25, 100));
  follower.WaitForLog("following");
  const auto play_on = [&] {
    const std::uint64_t later = primary.Status().at("snapshot").get<std::uint64_t>() + 15;
    WaitFor("more snapshots", [&] { return primary.Status().at("snapshot") >= later; });
    CHECK(ReplicaOf(primary).at("snapshot") < later - 10);
    CHECK(ReplicaOf(primary).at("lag_seconds") > 0);
    CHECK(primary.Status().at("failures") == 0);
  };
  drill.s3.Signal(SIGSTOP);
  play_on();
  drill.s3.Stop();
  play_on();
  primary.WaitForLog("replication is failing");
  CHECK_CONTAINS(primary.Admin({"status"}), "replica      FAILING; snapshot ");
  std::string page;
  WaitFor("the next tick's metrics", [&] {
    page = Client(primary.PortAfter("metrics at http://127.0.0.1:"))
               .Ask("GET /metrics HTTP/1.0\r\n\r");
    return page.find("\nshardkeep_replica_failing 1\n") != std::string::npos;
  });
  CHECK_CONTAINS(page, "\nshardkeep_replica_lag_seconds ");
  primary.Admin({"save", "--full", "--name", "meanwhile"});

  drill.s3.Start();
  const Clock::time_point start = Clock::now();
  const std::uint64_t stored = WaitForUpload(primary);
  MESSAGE("seconds to catch up: ", SecondsSince(start), "\n", primary.Admin({"status"}));
  WaitFor("the standby", [&] { return TipOf(drill.standby) >= stored; });
  CHECK(follower.Stop().status == 0);
  CHECK(ExportHash(drill.standby, TipOf(drill.standby)) ==
        ExportHash(drill.primary, TipOf(drill.standby)));
  CHECK(GoldIn(drill.standby) == drill.gold);
  WaitFor("the named save",
          [&] { return Run(drill.Pull(drill.dir / "named", {"--at", "meanwhile"})).status == 0; });

  drill.s3.Signal(SIGSTOP);
  const Ran stopped = primary.Stop();
  CHECK(stopped.status == 0);
  CHECK_CONTAINS(stopped.err, "behind; it catches up at the next start");
}

TEST_CASE("a damaged remote object is detected, and a pull goes on from where it stopped") {
  NEEDS_S3_SERVER();
  const Drill drill;
  CHECK_CONTAINS(Run(drill.Pull(drill.standby)).err, "s3://saves/eu/one holds no replica");
  CHECK_FALSE(std::filesystem::exists(drill.standby));
  RunningServer primary(drill.primary, drill.config);
  SaveAndUpload(primary);
  primary.Stop();

  detail::Bucket bucket(drill.s3.Access("eu/one"));
  const detail::RemoteManifest listed = detail::RemoteHistory::Read(bucket).value().manifest;
  const detail::FileEntry base = FindRoute(listed.contents, listed.contents.tip).value().base;
  const std::string key =
      "eu/one/" + ObjectName(listed.contents.world, base, listed.pieces.at(base.key).at(0));
  const std::string good = ReadFile(drill.primary + "/" + base.Name());
  const auto refusal_with = [&](const std::string& object, const std::string& bytes) {
    drill.s3.Overwrite(object, bytes);
    const Ran pulled = Run(drill.Pull(drill.standby));
    CHECK(pulled.status == 1);
    CHECK_CONTAINS(Run({"shardkeep", "check", "--data", drill.standby}).err,
                   "a pull that has not finished");
    return pulled.err;
  };
  CHECK_CONTAINS(refusal_with(key, good.substr(0, 1000)), "is cut short");
  CHECK_CONTAINS(refusal_with(key, std::string(good).replace(good.size() / 2, 3, "rot")),
                 base.Name() + ": block at byte ");
  CHECK_CONTAINS(
      refusal_with("eu/one/manifest", FormatRemoteManifest(listed).replace(30, 3, "rot")),
      "eu/one/manifest fails its checksum");

  // The first half is bad in the store, so this works only if it is not fetched again.
  drill.s3.Overwrite("eu/one/manifest", FormatRemoteManifest(listed));
  drill.s3.Overwrite(key, std::string(good).replace(500, 3, "rot"));
  WriteFile(drill.standby + "/" + base.Name() + ".part", good.substr(0, good.size() / 2));
  CHECK_CONTAINS(Run(drill.Pull(drill.standby)).err, "resuming " + base.Name());
  CHECK(GoldIn(drill.standby) == drill.gold);
}

TEST_CASE("a replica that is set up wrongly is refused before anything is written") {
  const TempDir dir;
  const auto refusal = [&](const std::string& settings) {
    WriteFile(dir / "c.toml", "[replica]\n" + settings);
    const Ran ran = Run({"env", "-u", "AWS_ACCESS_KEY_ID", ProgramPath("shardkeep"), "serve",
                         "--config", dir / "c.toml", "--port", "0"});
    CHECK(ran.status == 2);
    CHECK_FALSE(std::filesystem::exists(dir / "data"));
    return ran.err;
  };
  CHECK_CONTAINS(refusal("bucket='saves'"), "c.toml:1: [replica] needs endpoint");
  CHECK_CONTAINS(refusal("bucket='s3://saves'\nendpoint='http://127.0.0.1:1'"),
                 "c.toml:2: bucket: ");
  CHECK_CONTAINS(refusal("bucket='saves'\nendpoint='http://127.0.0.1:1'"),
                 "needs AWS_ACCESS_KEY_ID");
}

}  // namespace
}  // namespace shardkeep::test
