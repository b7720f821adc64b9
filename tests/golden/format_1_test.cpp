#include "golden/golden_output.h"
#include "replica/lineage.h"
#include "replica/remote_manifest.h"
#include "replica/standby.h"

namespace shardkeep::test {
namespace {

TEST_CASE(
    "golden saves of format 1 read the same by their schema, and after a load and a full save") {
  CheckReadsTheSame("format-1/played", "", "format-1/played.jsonl");
  CheckReadsTheSame("format-1/played", "before-restore-68", "format-1/played-68.jsonl");
  CheckReadsTheSame("format-1/standby", "", "format-1/played.jsonl");
  CheckReadsTheSame("format-1/imported", "", "format-1/imported.jsonl");
}

TEST_CASE("a golden world of format 1 keeps its restore points, its passwords and its replica") {
  const TempDir dir;
  const std::string data = CopyOfGolden("format-1/played", dir);
  const std::string points = Output({"savedump", "snapshots", data});
  for (const char* part :
       {"hourly, daily, monthly\n", "often\n", "early\n", "2026-12-25T11:53:01.420Z"})
    CHECK_CONTAINS(points, part);
  CHECK_CONTAINS(points, "53:01.420Z  1 (abandoned)");  // Its manifest has no list of forks.

  const detail::RemoteManifest remote = detail::ParseRemoteManifest(
      detail::AsBytes(ReadFile(Golden("format-1/replica/manifest"))), "it");
  CHECK(ToNumber(remote.contents.tip) == 76);
  std::istringstream objects(ReadFile(Golden("format-1/replica/objects.txt")));
  for (std::string name; std::getline(objects, name);)
    CHECK_MESSAGE(ListsObject(remote, name), name);
  CHECK(
      (detail::Lineage(FileSystem::Real(), data).SharedWith(remote.writer) == SnapshotNumber{76}));
  CHECK((detail::ReadStandby(FileSystem::Real(), Golden("format-1/standby")).value().pulled_from ==
         remote.writer));

  const RunningServer server(data, {"--drop-replica"});
  CHECK_CONTAINS(Client(server.port).Ask("login ann secret"), "ok you are ann 0x0000000C");
}

TEST_CASE("a snapshot of format 1 is compacted once its journals leave the history") {
  const TempDir dir;
  const std::string data = CopyOfGolden("format-1/played", dir);
  WriteFile(dir / "c.toml", "[retention]\nhistory = '1s'\n[snapshots]\nevery = '50ms'");
  RunningServer server(data, {"--drop-replica", "--config", dir / "c.toml"});
  WaitFor("its base", [&] {
    return std::filesystem::exists(data + "/base-000068.skb") &&
           server.Status().at("compactions") > 0;
  });
  CHECK(server.Stop().status == 0);
  CheckExport({data, "--at", "before-format-2"}, "format-1/played.jsonl");
}

TEST_CASE("the first start on format 1 says so, rewrites no file, and keeps what 1.0 left") {
  const TempDir dir;
  const std::string data = CopyOfGolden("format-1/played", dir);
  CHECK(JsonOutput({"savedump", "log", data}).empty());
  {
    const RunningServer server(data, {"--drop-replica"});
    CHECK_CONTAINS(server.Log(), "format 3 from now on, which release 1.0 cannot read");
    server.Admin({"add", "Gold"});
    server.Admin({"backup", dir / "old", "--at", "before-format-2"});
  }
  CHECK(JsonOutput({"savedump", "log", data, "--action", "admin add"}).size() == 1);
  CheckExport({data, "--at", "before-format-2"}, "format-1/played.jsonl");
  for (const std::string name : {"/base-000069.skb", "/journal-000070.skj"})
    CHECK((ReadFile(data + name) == ReadFile(Golden("format-1/played") + name)));
  CHECK(RunningServer(data).Log().find("format 3") == std::string::npos);

  constexpr std::size_t kFormatOffset = 8;
  CheckExport({dir / "old"}, "format-1/played.jsonl");
  CHECK(ReadFile(dir / "old/manifest").at(kFormatOffset) == 2);
  CHECK(ReadFile(dir / "old/base-000076.skb").at(kFormatOffset) == 2);
}

}  // namespace
}  // namespace shardkeep::test
