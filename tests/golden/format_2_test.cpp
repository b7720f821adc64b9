#include <set>

#include "golden/golden_output.h"

namespace shardkeep::test {
namespace {

// Copies of the two worlds and of their exchange.
struct GoldenWorlds {
  GoldenWorlds() { CopyOfGolden("format-2/exchange", dir); }

  // The options that put a server of that name into the exchange.
  [[nodiscard]] Words InExchangeAs(const std::string& name, Words more = {}) const {
    WriteFile(dir / "world.toml", "[exchange]\ndirectory = 'exchange'\nname = '" + name + "'\n");
    more.insert(more.end(), {"--config", dir / "world.toml"});
    return more;
  }

  TempDir dir;
  std::string europe = CopyOfGolden("format-2/europe", dir);
  std::string asia = CopyOfGolden("format-2/asia", dir);
};

std::size_t PlayersIn(const std::string& data) {
  return JsonOutput({"savedump", "find", data, "--type", "Player"}).size();
}

TEST_CASE(
    "golden saves of format 2 read the same by their schema, and after a load and a full save") {
  for (const std::string name : {"format-2/europe", "format-2/asia", "format-2/imported"})
    CheckReadsTheSame(name, "", name + ".jsonl");
}

TEST_CASE_FIXTURE(GoldenWorlds, "a golden ledger reads the same, and can still be reverted") {
  CheckStillHolds(Json::parse(ReadFile(Golden("format-2/europe-log.json"))),
                  JsonOutput({"savedump", "log", europe}));
  CHECK(JsonOutput({"savedump", "log", europe, "--actor", "0x6:1"}).size() == 2);  // By the index.

  CHECK_CONTAINS(Run({"shardkeep", "serve", "--data", europe, "--port", "0"}).err,
                 "--drop-exchange");
  const RunningServer server(europe, {"--drop-exchange"});
  CHECK_CONTAINS(server.Admin({"revert", "--id", "9"}), "reverted already, by #10");
  CHECK_CONTAINS(server.Admin({"revert", "--id", "7,8,13", "--apply"}), "Reverted 3 transactions");
  Client cat(server.port);
  cat.Ask("login cat secret");
  const std::string inventory = cat.Ask("inventory");
  CHECK_CONTAINS(inventory, "Gold x100");
  CHECK_CONTAINS(inventory, "a dagger");
}

TEST_CASE_FIXTURE(GoldenWorlds, "a golden parcel reads the same, and can be inserted") {
  const std::string parcel = Golden("format-2/ann.skp");
  CheckExport({parcel}, "format-2/ann.jsonl");
  Output({"shardkeep", "admin", "--data", europe, "--offline", "insert", parcel, "--duplicate",
          "--apply"});
  CHECK(JsonOutput({"savedump", "find", europe, "--name", "ann", "--type", "Player"}).size() == 1);
}

TEST_CASE_FIXTURE(GoldenWorlds, "a parcel that waits in the golden exchange arrives") {
  REQUIRE(PlayersIn(asia) == 1);
  const RunningServer server(asia, InExchangeAs("asia"));
  WaitFor("the arrival", [&] { return PlayersIn(asia) == 2; });
  Client bob(server.port);
  CHECK_CONTAINS(bob.Ask("login bob secret"), "ok you are bob");
  CHECK_CONTAINS(bob.Ask("inventory"), "Gold x100");
}

TEST_CASE_FIXTURE(GoldenWorlds, "a world that goes back repeats the golden exchange's log") {
  RunningServer server(europe, InExchangeAs("europe", {"--from", "before-travel"}));
  server.WaitForLog("\"ann\" has left for asia");
  server.WaitForLog("\"bob\" has left for asia");
  REQUIRE(server.Stop().status == 0);
  CHECK(PlayersIn(europe) == 1);
}

TEST_CASE("golden accounts keep their imported hash, their characters and their ban") {
  const TempDir dir;
  const RunningServer server(CopyOfGolden("format-2/imported", dir));
  Client robin(server.port);
  CHECK(robin.Ask("login sir robin brave and bold") == "ok you are Sir Robin 0x00000001:1\n");
  CHECK(robin.Ask("switch 2") == "ok you are Sir Robin 0x00000002:1\n");
  CHECK(Client(server.port).Ask("login banned pw") == "error your account is banned\n");
}

TEST_CASE_FIXTURE(GoldenWorlds,
                  "the first start on format 2 says so, and keeps a way back to 1.1") {
  const RunningServer server(europe, {"--drop-exchange"});
  CHECK_CONTAINS(server.Log(), "format 3 from now on, which release 1.1 cannot read");
  server.Admin({"add", "Gold"});
  server.Admin({"backup", dir / "old", "--at", "before-format-3"});
  CheckExport({dir / "old"}, "format-2/europe.jsonl");
  constexpr std::size_t kFormatOffset = 8;
  std::set<std::string> in_format_2;
  for (const auto& file : std::filesystem::directory_iterator(dir / "old")) {
    if (file.file_size() > 0 && ReadFile(file.path()).at(kFormatOffset) == 2)
      in_format_2.insert(file.path().filename().string().substr(0, 4));
  }
  CHECK(in_format_2 == std::set<std::string>{"base", "ledg", "mani"});
}

}  // namespace
}  // namespace shardkeep::test
