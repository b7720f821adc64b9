// What a released version wrote must open, whole, for ever. If one of these fails, mend the code.
#include <shardkeep/server/shard.h>

#include <filesystem>
#include <sstream>

#include "golden/specimens.h"
#include "replica/lineage.h"
#include "replica/remote_manifest.h"
#include "replica/standby.h"
#include "support/programs.h"

namespace shardkeep::test {
namespace {

std::string Golden(const std::string& name) {
  return SHARDKEEP_SOURCE "/tests/golden/format-1/" + name;
}

template <class T>
T ValueIn(const std::string& name) {
  const std::string bytes = ReadFile(Golden("values/" + name + ".skv"));
  const std::string json = ReadFile(Golden("values/" + name + ".json"));
  CHECK(ToJson(detail::AsBytes(bytes)) + "\n" == json);
  T value = FromBytes<T>(detail::AsBytes(bytes));
  CHECK(ToJson(ToBytes(value)) + "\n" == json);
  return value;
}

// Later releases may add fields, but none of these may go or change.
void CheckExport(const Words& source, const std::string& expected_name) {
  Words command = {"savedump", "export", "--show-secrets"};
  command.insert(command.end(), source.begin(), source.end());
  std::istringstream found(Output(command));
  std::istringstream expected(ReadFile(Golden(expected_name)));
  int objects = 0;
  for (std::string line, found_line; std::getline(expected, line); ++objects) {
    REQUIRE(std::getline(found, found_line).good());
    for (const Json& change : Json::diff(Json::parse(line), Json::parse(found_line)))
      CHECK_MESSAGE(change.at("op") == "add", change.dump(), " in ", line);
  }
  CHECK(objects > 0);
  CHECK(found.peek() == EOF);
}

TEST_CASE("golden values of format 1 load with the values that they were saved with") {
  CHECK((ValueIn<decltype(golden::PlainValues())>("plain") == golden::PlainValues()));
  CHECK((ValueIn<std::vector<golden::Choices>>("choices") == golden::EveryPath()));
  const auto holder = ValueIn<golden::Holder>("holder");
  CHECK((holder.link.Id() == ObjectId{Serial{0x40000123}, 77}));
  CHECK(holder.secret == "hush");
  CHECK(holder.steps.at(0).As<KillStep>() != nullptr);
  CHECK(holder.quests.Percent() == 25);
  CHECK((std::isnan(holder.odd_numbers[0]) && std::signbit(holder.odd_numbers[1])));
}

TEST_CASE(
    "golden saves of format 1 read the same by their schema, and after a load and a full save") {
  struct Case {
    std::string save;
    std::string from;
    std::string expected;
  };
  for (const Case& golden : {Case{"played", "", "played.jsonl"},
                             {"played", "before-restore-68", "played-68.jsonl"},
                             {"standby", "", "played.jsonl"},
                             {"imported", "", "imported.jsonl"}}) {
    CAPTURE(golden.expected);
    const TempDir dir;
    std::filesystem::copy(Golden(golden.save), dir / "data");
    Output({"savedump", "verify", dir / "data"});
    CheckExport({dir / "data", "--at", golden.from}, golden.expected);
    Shard shard;
    CHECK(shard.Open({.directory = dir / "data", .from = golden.from}).dormant.empty());
    REQUIRE(shard.SaveNow({.full = true}).Saved());
    CheckExport({dir / "data"}, golden.expected);
  }
}

TEST_CASE("a golden world of format 1 keeps its restore points, its passwords and its replica") {
  const TempDir dir;
  const std::string data = dir / "data";
  std::filesystem::copy(Golden("played"), data);
  const std::string points = Output({"savedump", "snapshots", data});
  for (const char* part :
       {"hourly, daily, monthly\n", "often\n", "early\n", "2026-12-25T11:53:01.420Z"})
    CHECK_CONTAINS(points, part);

  const detail::RemoteManifest remote =
      detail::ParseRemoteManifest(detail::AsBytes(ReadFile(Golden("replica/manifest"))), "it");
  CHECK(ToNumber(remote.contents.tip) == 76);
  std::istringstream objects(ReadFile(Golden("replica/objects.txt")));
  for (std::string name; std::getline(objects, name);)
    CHECK_MESSAGE(ListsObject(remote, name), name);
  CHECK(
      (detail::Lineage(FileSystem::Real(), data).SharedWith(remote.writer) == SnapshotNumber{76}));
  CHECK((detail::ReadStandby(FileSystem::Real(), Golden("standby")).value().pulled_from ==
         remote.writer));

  const RunningServer server(data);
  CHECK_CONTAINS(Client(server.port).Ask("login ann secret"), "ok you are ann 0x0000000C");
}

TEST_CASE("the first start on format 1 says so, rewrites no file, and keeps a way back to 1.0") {
  const TempDir dir;
  const std::string data = dir / "data";
  std::filesystem::copy(Golden("played"), data);
  CHECK(JsonOutput({"savedump", "log", data}).empty());
  {
    const RunningServer server(data);
    CHECK_CONTAINS(server.Log(), "format 2 from now on, which release 1.0 cannot read");
    server.Admin({"add", "Gold"});
    server.Admin({"backup", dir / "old", "--at", "before-format-2"});
  }
  CHECK(JsonOutput({"savedump", "log", data, "--action", "admin add"}).size() == 1);
  CheckExport({data, "--at", "before-format-2"}, "played.jsonl");
  for (const std::string name : {"/base-000069.skb", "/journal-000070.skj"})
    CHECK((ReadFile(data + name) == ReadFile(Golden("played") + name)));
  CHECK(RunningServer(data).Log().find("format 2") == std::string::npos);

  constexpr std::size_t kFormatOffset = 8;
  CheckExport({dir / "old"}, "played.jsonl");
  CHECK(ReadFile(dir / "old/manifest").at(kFormatOffset) == 1);
  CHECK(ReadFile(dir / "old/base-000076.skb").at(kFormatOffset) == 1);
}

}  // namespace
}  // namespace shardkeep::test
