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
                  name + "'\n" + more_config);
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
  std::string more_config;  // It goes on from [exchange].
  std::map<std::string, RunningServer> servers;
};

TEST_CASE_FIXTURE(TwoShards,
                  "a player travels with their account, and nothing brings a copy back") {
  const RunningServer& east = Start("east");
  const RunningServer& west = Start("west");
  WaitUntilAcquainted();
  Client ann(east.port);
  ann.Ask("register ann pw");
  const std::string self = IdOn(ann.Ask("look"), "you are");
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
  const std::string chest = IdOn(there.Ask("look"), "chest");  // Both towns have the same.
  const std::string restored =
      east.Admin({"restore", self, "--from", "home", "--to", chest, "--stacks", "--apply"});
  CHECK_CONTAINS(restored, "\"a dagger\", for west");
  CHECK_CONTAINS(restored, "Restored 0 objects");
  Output({"savedump", "extract", east.data, self, "--at", "home", "-o", dir / "ann.skp"});
  CHECK_CONTAINS(east.TryAdmin({"insert", dir / "ann.skp"}).err,
                 "has left for west, and would be copied");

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

TEST_CASE_FIXTURE(TwoShards, "all the characters of an account travel together, exactly once") {
  const RunningServer& east = Start("east");
  const RunningServer& west = Start("west");
  WaitUntilAcquainted();
  const std::string first = IdOn(Client(east.port).Ask("register ann pw"), "ok");
  const std::string second = IdOn(Client(east.port).Ask("register spare pw"), "ok");
  east.Admin({"attach", "spare", IdOn(east.Admin({"add", "Player", "--at", "1,1,0"}), "added")});
  east.Admin({"attach", "ann", second, "--also"});
  east.Admin({"set", second, "map", "1"});
  east.Admin({"save", "--name", "home"});
  const std::int64_t gold = GoldIn(east.data) + GoldIn(west.data);
  // The game's hook moves each who arrives to map 0, but not one who comes back.
  const auto check_has_both = [&](const RunningServer& server, const RunningServer& other,
                                  const std::string& map = "0") {
    Client ann(server.port);
    REQUIRE(ann.Ask("login ann pw").starts_with("ok"));
    CHECK_CONTAINS(ann.Ask("inventory"), "Gold x100");
    CHECK_CONTAINS(ann.Ask("switch spare"), "ok");
    CHECK_CONTAINS(ann.Ask("inventory"), "Gold x100");
    CHECK_CONTAINS(ann.Ask("look"), "on map " + map);
    CHECK(!HasAccount(other, "ann"));
    for (const RunningServer* each : {&server, &other}) each->Admin({"save"});
    CHECK(GoldIn(server.data) + GoldIn(other.data) == gold);
    CHECK(JsonOutput({"savedump", "find", other.data, "--name", "spare", "--type", "Player"})
              .empty());
  };

  // The one that is being played is not the one that is sent.
  Client playing(east.port);
  playing.Ask("login ann pw");
  playing.Ask("switch 2");
  east.Admin({"transfer", first, "--to", "west"});
  playing.Reply();
  CHECK_CONTAINS(playing.events, "you are leaving for west");
  check_has_both(west, east);

  const RunningServer& gone_back = Start("east", {"--from", "home"});
  CHECK_CONTAINS(gone_back.Log(), "\"spare\" has left for west since");
  check_has_both(west, gone_back);
  const RunningServer& west_again = Start("west", {"--from", "1"});
  check_has_both(west_again, gone_back);

  // A refusal sends both back.
  Client(gone_back.port).Ask("register ann other");
  const std::string there = IdOn(Client(west_again.port).Ask("login ann pw"), "ok");
  west_again.Admin({"set", IdOn(west_again.Admin({"accounts"}), "\"spare\""), "map", "1"});
  CHECK_CONTAINS(west_again.TryAdmin({"transfer", there, "--to", "east"}).err, "is taken");
  check_has_both(west_again, gone_back, "1");
}

TEST_CASE_FIXTURE(TwoShards, "a clash of names is refused, and status shows who is in transit") {
  const RunningServer& east = Start("east");
  Start("west");
  WaitUntilAcquainted();
  Client(servers.at("west").port).Ask("register Ann other");
  const std::string self = IdOn(Client(east.port).Ask("register ann pw"), "ok");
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
  const std::string chest = "0x40000001:1";
  const std::string rat = IdOn(east.Admin({"add", "Monster", "--at", "1,1,0"}), "added");
  east.Admin({"set", rat, "target", "1:1"});
  east.Admin({"backup", dir / "west"});
  const RunningServer& west = Start("west");
  WaitUntilAcquainted();
  CHECK_CONTAINS(west.Log(), "this world was east in the exchange");
  for (const std::string& serial : {chest, rat}) east.Admin({"transfer", serial, "--to", "west"});
  CHECK_CONTAINS(west.Log(), "its target");
  east.Admin({"save"});
  const Json record =
      JsonOutput({"savedump", "find", east.data, "--type", "ShardkeepTransfer"}).at(0);
  CHECK_CONTAINS(east.TryAdmin({"delete", IdOfRow(record)}).err, "is the exchange's");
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
    return IdOfRow(JsonOutput({"savedump", "find", server.data, "--type", type}).at(0));
  };
  const std::string quiver = IdOn(older.Admin({"add", "Quiver"}), "added");
  older.Admin({"set", quiver, "arrows", "12"});
  older.Admin(
      {"set", IdOn(older.Admin({"add", "Wand", "--in", quiver}), "added"), "cursed", "true"});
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

TEST_CASE("savedump extracts and reads a parcel, and admin insert refuses a copy") {
  const TempDir dir;
  const RunningServer home(dir / "home");
  const RunningServer away(dir / "away");
  const std::string file = dir / "pack.skp";
  Client ann(home.port);
  const std::string self = IdOn(ann.Ask("register ann pw"), "ok");
  const std::string pack = IdOn(ann.Ask("inventory"), "backpack");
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
  CHECK_CONTAINS(home.TryAdmin({"insert", file, "--apply"}).err,
                 "\"a dagger\" still exists, and would be copied");
  CHECK(items(home) == before);
  home.Admin({"delete", pack});
  const std::string inserted = home.Admin({"insert", file, "--apply"});
  CHECK(inserted.find("WARNING") == std::string::npos);
  CHECK_CONTAINS(inserted, "on Player " + self);
  CHECK_CONTAINS(ann.Ask("inventory"), "Gold x100");
  CHECK_CONTAINS(home.TryAdmin({"insert", file, "--apply"}).err, "still exists");

  const std::string bob = IdOn(Client(away.port).Ask("register bob pw"), "ok");
  CHECK_CONTAINS(away.Admin({"insert", file, "--to", bob, "--apply"}), "\"bob\"");
  CHECK_CONTAINS(away.TryAdmin({"insert", file, "--apply"}).err, "it has been inserted before");
  CHECK_CONTAINS(away.Admin({"insert", file, "--duplicate", "--apply"}), "inserted Bag");
  home.Admin({"delete", IdOn(inserted, "inserted")});
  CHECK_CONTAINS(home.TryAdmin({"insert", file, "--apply"}).err, "has been brought back before");
  CHECK_CONTAINS(away.TryAdmin({"transfer", bob, "--to", "home"}).err, "in no exchange");
  WriteFile(dir / "cut.skp", ReadFile(file).substr(0, 200));
  CHECK_CONTAINS(away.TryAdmin({"insert", dir / "cut.skp"}).err, "cut.skp");
}

TEST_CASE_FIXTURE(TwoShards,
                  "going back across a transfer is refused if it would dupe or destroy") {
  const RunningServer& east = Start("east");
  Start("west");
  WaitUntilAcquainted();
  Client ann(east.port);
  Client bob(east.port);
  const std::string self = IdOn(ann.Ask("register ann pw"), "ok");
  bob.Ask("register bob pw");
  east.Admin({"save", "--name", "early"});
  std::string wrong;
  SUBCASE("she has been given gold") {
    bob.Ask("give " + IdOn(bob.Ask("inventory"), "Gold") + " ann");
    wrong = "left with 200 gold, but has 100 gold here";
  }
  SUBCASE("she has left something behind") {
    ann.Ask("drop " + IdOn(ann.Ask("inventory"), "dagger"));
    wrong = "\"a dagger\" did not leave, and would be destroyed";
  }
  SUBCASE("she has something new") {
    east.Admin({"add", "Goods", "--to", self});
    wrong = "is newer than this snapshot";
  }
  east.Admin({"transfer", self, "--to", "west"});
  servers.at("east").Stop();
  const std::string before = Fingerprint(dir / "east");
  const Words back = {"shardkeep",  "serve",  "--config", dir / "east.toml", "--data",
                      dir / "east", "--port", "0",        "--from",          "early"};
  CHECK_CONTAINS(Run(back).err, wrong);
  std::filesystem::rename(dir / "x", dir / "unmounted");
  CHECK_CONTAINS(Run(back).err, "which they are is not known");
  std::filesystem::rename(dir / "unmounted", dir / "x");
  CHECK(Fingerprint(dir / "east") == before);
  CHECK_CONTAINS(Start("east", {"--from", "early", "--accept-dupes-and-losses"}).Log(), wrong);
}

TEST_CASE_FIXTURE(TwoShards,
                  "a log is kept for a restore point, and an older backup starts only by a flag") {
  more_config = "keep = '50ms'\n[retention]\nhistory = '1ms'\nhourly = 0\ndaily = 0\nmonthly = 0\n";
  const RunningServer& east = Start("east");
  Start("west");
  WaitUntilAcquainted();
  const std::string self = IdOn(Client(east.port).Ask("register ann pw"), "ok");
  east.Admin({"save", "--full", "--name", "home"});
  east.Admin({"backup", dir / "backup"});
  Output({"savedump", "extract", east.data, self, "-o", dir / "ann.skp"});
  east.Admin({"transfer", self, "--to", "west"});
  const auto has_records = [&] {
    east.Admin({"save", "--full"});
    return !JsonOutput({"savedump", "find", east.data, "--type", "ShardkeepTransfer"}).empty();
  };
  WaitFor("the restore point to be all that needs the log", [&] {
    REQUIRE(has_records());
    return east.Log().find("exchange.keep, for the restore point home") != std::string::npos;
  });
  CHECK(!std::filesystem::exists(dir / "x/horizon"));

  east.Admin({"remove-save", "home"});
  WaitFor("the transfer to be forgotten", [&] { return !has_records(); });
  WaitFor("the log to be pruned", [&] {
    return std::ranges::any_of(std::filesystem::directory_iterator(dir / "x/log"), [](auto& log) {
      return log.path().filename().string().starts_with("east") && std::filesystem::is_empty(log);
    });
  });
  CHECK_CONTAINS(east.TryAdmin({"insert", dir / "ann.skp"}).err, "may have left for another world");

  servers.erase("east");
  std::filesystem::remove_all(dir / "east");
  std::filesystem::rename(dir / "backup", dir / "east");
  const Words serve = {"shardkeep",  "serve",  "--config", dir / "east.toml", "--data",
                       dir / "east", "--port", "0",        "--take-over"};
  const auto snapshots = [&] { return Output({"savedump", "snapshots", dir / "east"}); };
  const std::string before = snapshots();
  const Ran refused = Run(serve);
  CHECK(refused.status == 2);
  CHECK_CONTAINS(refused.err, "the entries up to 2 have been pruned for their age");
  CHECK_CONTAINS(refused.err, "add --accept-dupes-and-losses");
  CHECK(snapshots() == before);
  CHECK_CONTAINS(Start("east", {"--take-over", "--accept-dupes-and-losses"}).Log(),
                 "the entries from 1 to 2 of this world's log have been pruned");

  const RunningServer& restored = Start("east");
  const std::string bob = IdOn(Client(restored.port).Ask("register bob pw"), "ok");
  CHECK_CONTAINS(restored.Admin({"transfer", bob, "--to", "west"}), "has reached west");
}

TEST_CASE_FIXTURE(TwoShards,
                  "links lead to a traveller again when she is home, and she is no staff") {
  for (const char* name : {"east", "west", "north"}) Start(name);
  WaitFor("all to meet", [&] {
    return std::ranges::all_of(servers, [](const auto& entry) {
      return entry.second.Status().at("exchange").at("worlds").size() == 2;
    });
  });
  const auto ann_in = [&](const std::string& name) {
    return IdOn(servers.at(name).Admin({"accounts"}), "Player");
  };
  const RunningServer& east = servers.at("east");
  Client(east.port).Ask("register ann pw");
  const std::string pet = IdOn(east.Admin({"add", "Monster", "--at", "1,1,0"}), "added");
  east.Admin({"set", pet, "target", ann_in("east")});
  east.Admin({"set", IdOn(east.Admin({"accounts"}), "ann"), "staff_level", "GameMaster"});
  east.Admin({"transfer", ann_in("east"), "--to", "west"});
  CHECK(servers.at("west").Admin({"accounts"}).find("GameMaster") == std::string::npos);
  for (int trip = 0; trip < 2; ++trip) {
    Start("west");
    servers.at("west").Admin({"transfer", ann_in("west"), "--to", "north"});
    servers.at("north").Admin({"transfer", ann_in("north"), "--to", "east"});
    CHECK_CONTAINS(east.Admin({"show", pet}), ann_in("east") + " (Player)");
    east.Admin({"transfer", ann_in("east"), "--to", "west"});
    CHECK_CONTAINS(east.Admin({"show", pet}), "(gone)");
  }
}

TEST_CASE_FIXTURE(TwoShards,
                  "no copy of a world, and no start without its config, meets its travellers") {
  Start("east").Admin({"backup", dir / "backup"});
  servers.clear();
  const auto serve = [&](const std::string& data, const Words& more) {
    const Ran ran = Run(Joined({"shardkeep", "serve", "--data", dir / data, "--port", "0"}, more));
    CHECK(ran.status == 2);
    return ran.err;
  };
  const Words config = {"--config", dir / "east.toml"};
  CHECK_CONTAINS(serve("east", {}), "which was --config " + config[1]);
  RunningServer(dir / "east", {"--maintenance"}).Stop();
  CHECK_CONTAINS(serve("east", {}), "add --drop-exchange");
  Output({"cp", "-a", dir / "east", dir / "copy"});
  CHECK_CONTAINS(serve("copy", config), "add --take-over");
  CHECK_CONTAINS(serve("east", {"--maintenance", "--take-over"}), "add --drop-exchange");
  WriteFile(dir / "trial.toml", "[exchange]\nname = 'trial'\ndirectory = 'trial-exchange'\n");
  std::filesystem::create_directory(dir / "trial-exchange");
  RunningServer(dir / "copy", {"--config", dir / "trial.toml"}).Stop();
  CHECK_CONTAINS(serve("copy", config), "add --take-over");
  CHECK_CONTAINS(serve("backup", config), "add --take-over");
  Output({"shardkeep", "admin", "--data", dir / "backup", "--offline", "add", "Goods"});
  CHECK_CONTAINS(serve("backup", config), "add --take-over");
  RunningServer(dir / "backup").Stop();
  CHECK_CONTAINS(serve("backup", config), "add --take-over");
  RunningServer(dir / "backup", Joined(config, {"--take-over"})).Stop();
  CHECK_CONTAINS(RunningServer(dir / "backup", config).Log(), "in the exchange as east");
}

}  // namespace
}  // namespace shardkeep::test
