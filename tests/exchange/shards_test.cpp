// Parcels and travel with the real programs.
#include <filesystem>

#include "support/programs.h"

namespace shardkeep::test {
namespace {

struct TwoShards {
  RunningServer& Start(const std::string& name, Words more = {},
                       const std::string& program = "shardkeep") {
    std::filesystem::create_directory(dir / "x");
    WriteFile(dir / name + ".toml",
              "[snapshots]\nconfirm = 'disk'\n[metrics]\nlisten = '127.0.0.1:0'\n"
              "[exchange]\ndirectory = 'x'\npoll = '20ms'\nname = '" +
                  name + "'");
    more.insert(more.end(), {"--config", dir / name + ".toml"});
    servers.erase(name);
    return servers.try_emplace(name, dir / name, more, program).first->second;
  }

  void WaitUntilAcquainted() const {
    WaitFor("the worlds to meet", [&] {
      return std::ranges::none_of(servers, [](const auto& entry) {
        return entry.second.Status().at("exchange").at("worlds").empty();
      });
    });
  }

  static bool HasAccount(const RunningServer& server, const std::string& name) {
    return Client(server.port).Ask("login " + name + " pw").starts_with("ok");
  }

  TempDir dir;
  std::map<std::string, RunningServer> servers;
};

TEST_CASE_FIXTURE(TwoShards,
                  "a player travels with their account, and nothing brings a copy back") {
  const RunningServer& east = Start("east");
  const RunningServer& west = Start("west");
  WaitUntilAcquainted();
  Client ann(east.port);
  ann.Ask("register ann pw");
  const std::string self = SerialOf(ann.Ask("look"), "you are");
  east.Admin({"save", "--name", "home"});
  const std::int64_t gold = GoldIn(east.data);
  CHECK(ann.Ask("travel north") == "error there is no world \"north\"; there is west\n");
  CHECK_CONTAINS(east.Admin({"transfer", self, "--to", "west", "--dry-run"}), "would send Player");
  CHECK(ann.Ask("travel West") == "ok you set out for West\n");
  CHECK(ann.Reply() == "");
  CHECK_CONTAINS(ann.events, "* you are leaving for west");
  east.WaitForLog("\"ann\" has reached west");

  Client there(west.port);
  REQUIRE(there.Ask("login ann pw").starts_with("ok"));
  for (const char* thing : {"a dagger", "Gold x100"}) CHECK_CONTAINS(there.Ask("inventory"), thing);
  CHECK(!HasAccount(east, "ann"));
  CHECK(std::pair(GoldIn(east.data), GoldIn(west.data)) == std::pair(gold - 100, gold + 100));
  const auto flow = [](const RunningServer& server, const std::string& action) {
    const Json totals =
        JsonOutput({"savedump", "log", server.data, "--action", action}).at(0).at("totals").at(0);
    return Json{totals.at("minted"), totals.at("burned")};
  };
  CHECK(flow(east, "travel") == Json{0, 100});
  CHECK(flow(west, "arrival") == Json{100, 0});

  CHECK_CONTAINS(east.TryAdmin({"revert", "--action", "travel", "--cascade", "--apply"}).out,
                 "a move between worlds");
  CHECK(west.TryAdmin({"revert", "--action", "arrival", "--apply"}).status == 1);
  const std::string chest = SerialOf(there.Ask("look"), "chest");  // Both towns have the same.
  const std::string restored =
      east.Admin({"restore", self, "--from", "home", "--to", chest, "--stacks", "--apply"});
  CHECK_CONTAINS(restored, "\"a dagger\", for west");
  CHECK_CONTAINS(restored, "Restored 0 objects");
  Output({"savedump", "extract", east.data, self, "--at", "home", "-o", dir / "ann.skp"});
  CHECK_CONTAINS(east.Admin({"insert", dir / "ann.skp"}), "has left for west, and would be copied");

  const RunningServer& gone_back = Start("east", {"--from", "home"});
  CHECK_CONTAINS(gone_back.Log(), "\"ann\" has left for west since this world's snapshot");
  CHECK(!HasAccount(gone_back, "ann"));
  CHECK_CONTAINS(Start("west", {"--from", "1"}).Log(), "\"ann\" has come from east since");
  CHECK(HasAccount(servers.at("west"), "ann"));

  servers.at("west").Admin({"save"});
  servers.clear();
  std::filesystem::remove_all(dir / "x");
  CHECK_CONTAINS(Start("west").Log(), "but this one does not know it");
}

TEST_CASE_FIXTURE(TwoShards, "a clash of names is refused, and status shows who is in transit") {
  const RunningServer& east = Start("east");
  Start("west");
  WaitUntilAcquainted();
  Client(servers.at("west").port).Ask("register Ann other");
  const std::string self = SerialOf(Client(east.port).Ask("register ann pw"), "ok");
  const Ran refused = east.TryAdmin({"transfer", self, "--to", "west"});
  CHECK(refused.status == 1);
  CHECK_CONTAINS(refused.err, "the name \"accounts/ann\" is taken\n  It is back, as 0x");

  servers.erase("west");
  Client ann(east.port);
  ann.Ask("login ann pw");
  REQUIRE(ann.Ask("travel west").starts_with("ok"));
  CHECK(Client(east.port).Ask("register ann thief") == "error that name is taken\n");
  CHECK_CONTAINS(Client(east.port).Ask("login ann pw"), "on its way to another world");
  CHECK_CONTAINS(east.Admin({"status"}), "\"ann\" to west, for ");
  CHECK(east.Status().at("exchange").at("in_transit") == 1);
  WaitFor("the metric", [&] {
    Client scraper(east.PortAfter("metrics at http://127.0.0.1:"));
    scraper.Send("GET /metrics HTTP/1.0\r\n\r\n");
    return scraper.Reply().find("shardkeep_in_transit 1\n") != std::string::npos;
  });
  Start("west");
  WaitFor("her return", [&] { return east.Status().at("exchange").at("returned") == 2; });
  CHECK(HasAccount(east, "ann"));
}

TEST_CASE_FIXTURE(TwoShards, "a copy of a world is a world of its own under another name") {
  const RunningServer& east = Start("east");
  const std::string chest = "0x40000001";
  const std::string rat = SerialOf(east.Admin({"add", "Monster", "--at", "1,1,0"}), "added");
  east.Admin({"set", rat, "target", "1"});
  east.Admin({"backup", dir / "west"});
  const RunningServer& west = Start("west");
  WaitUntilAcquainted();
  CHECK_CONTAINS(west.Log(), "this world was east in the exchange");
  for (const std::string& serial : {chest, rat}) east.Admin({"transfer", serial, "--to", "west"});
  CHECK_CONTAINS(west.Log(), "its target");
  east.Admin({"save"});
  const Json record =
      JsonOutput({"savedump", "find", east.data, "--type", "ShardkeepTransfer"}).at(0).at("serial");
  CHECK_CONTAINS(east.TryAdmin({"delete", record.dump()}).err, "is the exchange's");
  for (const auto& [name, chests] : {std::pair("east", 0U), {"west", 2U}}) {
    Start(name).Admin({"save"});
    CHECK(JsonOutput({"savedump", "find", dir / name, "--name", "chest"}).size() == chests);
  }
}

TEST_CASE_FIXTURE(TwoShards, "between builds a parcel upgrades, travels dormant, or goes home") {
  const RunningServer& older = Start("older", {}, SHARDKEEP_TEST_GAMES "/game_1");
  const RunningServer& newer = Start("newer", {}, SHARDKEEP_TEST_GAMES "/game_2");
  WaitUntilAcquainted();
  const auto only = [](const RunningServer& server, const std::string& type) {
    server.Admin({"save"});
    return JsonOutput({"savedump", "find", server.data, "--type", type}).at(0).at("serial").dump();
  };
  const std::string quiver = SerialOf(older.Admin({"add", "Quiver"}), "added");
  older.Admin({"set", quiver, "arrows", "12"});
  older.Admin(
      {"set", SerialOf(older.Admin({"add", "Wand", "--in", quiver}), "added"), "cursed", "true"});
  CHECK_CONTAINS(older.Admin({"transfer", quiver, "--to", "newer"}), "has reached newer");
  CHECK(Fields(newer.data, only(newer, "Staff")).at("aura") == "kDark");
  CHECK_CONTAINS(newer.Admin({"show", only(newer, "Quiver")}), "dormant");

  const Ran too_new = newer.TryAdmin({"transfer", only(newer, "Quiver"), "--to", "older"});
  CHECK(too_new.status == 0);  // The older build has no Staff at all, so that is dormant there.
  CHECK(Fields(older.data, only(older, "Quiver")).at("arrows") == 12);

  const RunningServer& newest = Start("older", {}, SHARDKEEP_TEST_GAMES "/game_3");
  CHECK_CONTAINS(newest.TryAdmin({"transfer", only(newest, "Quiver"), "--to", "newer"}).err,
                 "Staff version 2 is newer than this build");
  CHECK(Fields(newest.data, only(newest, "Staff")).at("charges") == 20.5);
}

TEST_CASE("savedump extracts and reads a parcel, and admin insert warns of a copy") {
  const TempDir dir;
  const RunningServer home(dir / "home");
  const RunningServer away(dir / "away");
  const std::string file = dir / "pack.skp";
  Client ann(home.port);
  const std::string self = SerialOf(ann.Ask("register ann pw"), "ok");
  const std::string pack = SerialOf(ann.Ask("inventory"), "backpack");
  home.Admin({"backup", dir / "backup"});
  CHECK_CONTAINS(Output({"savedump", "extract", dir / "backup", pack, "-o", file}),
                 "the 2 objects");
  CHECK(Run({"savedump", "extract", dir / "backup", pack, "-o", file}).status == 1);
  CHECK(JsonOutput({"savedump", "info", file}).at("items") == 3);
  CHECK(GoldIn(file) == 100);
  CHECK_CONTAINS(Output({"savedump", "tree", file, pack}), "a dagger");
  CHECK_CONTAINS(Output({"savedump", "verify", file}), "ok\n");

  const auto items = [](const RunningServer& server) {
    return server.Status().at("items").get<int>();
  };
  const int before = items(home);
  CHECK_CONTAINS(home.Admin({"insert", file}), "\"a dagger\" still exists, and would be copied");
  CHECK(items(home) == before);
  home.Admin({"delete", pack});
  const std::string inserted = home.Admin({"insert", file, "--apply"});
  CHECK(inserted.find("WARNING") == std::string::npos);
  CHECK_CONTAINS(inserted, "on Player " + self);
  CHECK_CONTAINS(ann.Ask("inventory"), "Gold x100");
  CHECK_CONTAINS(home.Admin({"insert", file}), "still exists");

  const std::string bob = SerialOf(Client(away.port).Ask("register bob pw"), "ok");
  CHECK_CONTAINS(away.Admin({"insert", file, "--to", bob, "--apply"}), "\"bob\"");
  CHECK_CONTAINS(away.Admin({"insert", file}), "it has been inserted before");
  CHECK_CONTAINS(away.TryAdmin({"transfer", bob, "--to", "home"}).err, "in no exchange");
  WriteFile(dir / "cut.skp", ReadFile(file).substr(0, 200));
  CHECK_CONTAINS(away.TryAdmin({"insert", dir / "cut.skp"}).err, "cut.skp");
}

}  // namespace
}  // namespace shardkeep::test
