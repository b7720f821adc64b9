// The tickets of docs/game-masters.md, each worked with the real programs in at most three
// commands.
#include "base/os/process.h"
#include "support/programs.h"

namespace shardkeep::test {
namespace {

struct Helpdesk {
  Helpdesk() {
    REQUIRE(ann.Ask("register ann pw").starts_with("ok"));
    REQUIRE(bob.Ask("register bob pw").starts_with("ok"));
  }
  Helpdesk(const Helpdesk&) = delete;
  Helpdesk& operator=(const Helpdesk&) = delete;
  ~Helpdesk() {
    CHECK(commands <= 3);
    CHECK_CONTAINS(Output({"savedump", "verify", server.data}), "ok\n");
  }

  // These two are the game master's, and are counted.
  std::string Savedump(Words words) {
    ++commands;
    words.insert(words.begin() + 1, server.data);
    words.insert(words.begin(), "savedump");
    return Output(words);
  }
  std::string Admin(const Words& words) {
    ++commands;
    return server.Admin(words);
  }

  void AdminAs(const std::string& user, Words words) const {
    words.insert(words.begin(), {"env", "SUDO_USER=" + user, ProgramPath("shardkeep"), "admin",
                                 "--data", server.data});
    Output(words);
  }

  TempDir dir;
  RunningServer server{dir / "data"};
  Client ann{server.port};
  Client bob{server.port};
  int commands = 0;
};

TEST_CASE_FIXTURE(Helpdesk, "ticket: which staff member deleted this") {
  AdminAs("someone", {"delete", IdOn(bob.Ask("inventory"), "dagger")});
  AdminAs("gm2", {"delete", IdOn(ann.Ask("look"), "a hat")});

  const std::string log = Savedump({"log", "--action", "admin delete", "--since", "1h ago"});
  const std::string hat = IdOn(log, "a hat");
  const Json history = Json::parse(Savedump({"history", hat, "--json"}));
  CHECK(history.back().at("event") == "vanished");
  CHECK(history.back().at("action") == "admin delete");
  // The kernel knows who has logged in, if anyone has. What the command claims is marked as that.
  const detail::UserOfProcess self = detail::OwnUser();
  const std::string person = self.login_user.empty() ? "claimed:gm2" : self.login_user;
  CHECK(history.back().at("staff") == self.user);
  CHECK(history.back().at("sudo_user") == (person == self.user ? Json() : Json(person)));
  CHECK(JsonOutput({"savedump", "log", server.data, "--staff", "gm2"}).empty());
  CHECK_CONTAINS(Admin({"revert", "--object", hat, "--staff", person, "--apply"}), "revived");
  CHECK_CONTAINS(ann.Ask("look"), "a hat at 1000,1001");
  CHECK(bob.Ask("inventory").find("dagger") == std::string::npos);
}

TEST_CASE_FIXTURE(Helpdesk, "ticket: where did this gold come from, and undo the dupe") {
  const std::string bobs = IdOn(bob.Ask("inventory"), "Gold");
  AdminAs("gm2", {"set", bobs, "amount", "5000"});
  const std::string part = IdOn(bob.Ask("split " + bobs + " 4000"), "ok");
  REQUIRE(bob.Ask("give " + part + " ann 3000").starts_with("ok"));
  const std::string pile =
      IdOn(ann.Ask("drop " + IdOn(ann.Ask("inventory"), "Gold") + " 2500"), "ok");
  const std::int64_t all_gold = GoldIn(server.data);

  std::vector<std::string> actions;
  std::string origin;
  for (const Json& event : Json::parse(Savedump({"history", pile, "--json"}))) {
    if (event.at("action") == "admin set") origin = event.at("id").dump();
    if (!origin.empty()) actions.push_back(event.at("action"));
  }
  CHECK(actions == Words{"admin set", "split", "give", "drop"});
  CHECK_CONTAINS(Admin({"revert", "--id", origin}), "1 is blocked; --cascade");
  CHECK_CONTAINS(Admin({"revert", "--id", origin, "--cascade", "--apply"}),
                 "\"ann\": amount 600 -> 100\n");
  for (Client* player : {&ann, &bob}) CHECK_CONTAINS(player->Ask("inventory"), "Gold x100\n");
  CHECK(ann.Ask("look").find("Gold") == std::string::npos);
  CHECK(GoldIn(server.data) == all_gold);
}

TEST_CASE_FIXTURE(Helpdesk, "ticket: a griefer trashed this area") {
  const std::string square = ann.Ask("look");
  const std::string chest = IdOn(square, "chest");
  const std::string hat = IdOn(square, "a hat");
  const std::string loaf = IdOn(ann.Ask("look " + chest), "a loaf");
  for (const std::string& line : Words{"get " + hat, "get " + loaf, "walk n", "drop " + loaf,
                                       "drop " + IdOn(bob.Ask("inventory"), "Gold") + " 1"})
    REQUIRE(bob.Ask(line).starts_with("ok"));
  REQUIRE(ann.Ask("put " + IdOn(ann.Ask("inventory"), "dagger") + " " + chest).starts_with("ok"));

  const std::string griefer =
      IdOn(Savedump({"log", "--area", "990,990,1010,1010", "--action", "drop"}), "\"bob\"");
  const Words revert = {"revert", "--actor", griefer, "--area", "990,990,1010,1010"};
  CHECK_CONTAINS(Admin(revert), "4 transactions would be reverted");
  CHECK_CONTAINS(bob.Ask("inventory"), "a hat");
  Words apply = revert;
  apply.emplace_back("--apply");
  CHECK_CONTAINS(Admin(apply), "Reverted 4 transactions.");
  CHECK_CONTAINS(ann.Ask("look"), hat + " a hat at 1000,1001");
  CHECK(ann.Ask("look").find("Gold") == std::string::npos);
  for (const char* thing : {"a loaf", "a dagger"}) CHECK_CONTAINS(ann.Ask("look " + chest), thing);
}

TEST_CASE_FIXTURE(Helpdesk, "ticket: give the stolen sword back") {
  const std::string dagger = IdOn(ann.Ask("inventory"), "dagger");
  ann.Ask("drop " + dagger);
  REQUIRE(bob.Ask("get " + dagger).starts_with("ok"));

  const std::string history = Savedump({"history", dagger});
  CHECK_CONTAINS(history.substr(history.find(" get ")), "bob 0x");
  const std::string owner = IdOn(ann.Ask("look"), "you are");
  CHECK_CONTAINS(Admin({"move", IdOn(history, "dagger"), "--to", owner}), "moved Goods");
  CHECK_CONTAINS(ann.Ask("inventory"), dagger);
  CHECK(bob.Ask("inventory").find(dagger) == std::string::npos);
}

TEST_CASE_FIXTURE(Helpdesk, "ticket: a character was deleted") {
  REQUIRE(ann.Ask("get " + IdOn(ann.Ask("look"), "a hat")).starts_with("ok"));
  const std::int64_t all_gold = GoldIn(server.data);
  AdminAs("gm2", {"delete", IdOn(ann.Ask("look"), "you are")});
  SUBCASE("and nobody has noticed") {}
  SUBCASE("and its player has got a new one") {
    Client again(server.port);
    again.Ask("login ann pw");
    REQUIRE(again.Ask("inventory").find("a hat") == std::string::npos);
  }

  const std::string log = Savedump({"log", "--action", "admin delete"});
  CHECK_CONTAINS(log, "removed  Player");
  Admin({"revert", "--id", log.substr(1, log.find(' ') - 1), "--apply"});
  Client back(server.port);
  REQUIRE(back.Ask("login ann pw").starts_with("ok"));
  for (const char* thing : {"a hat", "a dagger", "Gold x100"})
    CHECK_CONTAINS(back.Ask("inventory"), thing);
  CHECK(GoldIn(server.data) == all_gold);
}

TEST_CASE("ticket: show the economy over time") {
  const TempDir dir;
  const RunningServer server(dir / "data", {}, SHARDKEEP_TEST_GAMES "/bank");
  Client ann(server.port);
  const std::string customer = IdOn(ann.Ask("register ann pw"), "ok");
  for (const char* line : {"deposit", "deposit", "dupe", "wire"}) ann.Ask(line);
  server.Admin({"set", customer, "gold", "1"});

  const Json gold = JsonOutput({"savedump", "economy", server.data, "--every", "1 day"}).at(0);
  CHECK(Json{gold.at("quantity"), gold.at("total"), gold.at("periods").back().at("total")} ==
        Json{"gold", 1, 1});
  std::map<std::string, Json> flows;
  for (const Json& row : gold.at("by_action"))
    flows[row.at("action")] = {row.at("minted"), row.at("burned")};
  CHECK(Json(flows) == Json::parse(R"({"deposit": [2, 0], "wire": [1, 0], "admin set": [0, 2]})"));
  CHECK(Json{gold.at("by_actor").at(0).at("name"), gold.at("by_actor").at(0).at("minted")} ==
        Json{"ann", 3});
}

TEST_CASE_FIXTURE(Helpdesk, "commands that destroy name what they hit, and have a dry run") {
  const std::string hat = IdOn(ann.Ask("look"), "a hat");
  server.Admin({"save", "--name", "kept"});
  for (const Words& words : {Words{"delete", hat, "--dry-run"},
                             {"set", hat, "hue", "3", "--dry-run"},
                             {"move", hat, "--at", "1,1,0", "--dry-run"}})
    CHECK_CONTAINS(server.Admin(words), "Goods " + hat + " \"a hat\"");
  server.Admin({"remove-save", "kept", "--dry-run"});
  server.Admin({"save"});
  CHECK(JsonOutput({"savedump", "log", server.data, "--action", "admin"}).empty());
  CHECK(Fields(server.data, hat).at("hue") == 0);
  CHECK_CONTAINS(Output({"savedump", "snapshots", server.data}), "kept");
  CHECK(server.TryAdmin({"delete", hat + "2"}).status != 0);
  CHECK(server.TryAdmin({"revert", "--apply"}).status == 2);
  CHECK(server.TryAdmin({"revert", "--id", "9999", "--apply"}).status == 1);
}

TEST_CASE_FIXTURE(Helpdesk,
                  "a revert deletes characters only if asked to, and gives passwords back") {
  for (const Words& filter :
       {Words{"--area", "0,0,2000,2000"}, Words{"--action", "register", "--cascade"}})
    CHECK_CONTAINS(server.TryAdmin(Joined({"revert", "--apply"}, filter)).err,
                   "add --delete-characters");
  CHECK_CONTAINS(ann.Ask("inventory"), "Gold x100");
  server.Admin({"revert", "--action", "register", "--cascade", "--delete-characters", "--apply"});
  CHECK(Client(server.port).Ask("login ann pw").starts_with("error"));
  server.Admin({"revert", "--action", "admin revert", "--apply"});
  CHECK(Client(server.port).Ask("login ann pw").starts_with("ok"));

  server.Admin({"erase", "bob", "--apply"});
  const Ran undoing =
      server.TryAdmin({"revert", "--action", "admin erase", "--blank-secrets", "--apply"});
  CHECK(undoing.status == 1);
  CHECK_CONTAINS(undoing.out, "it has been erased");
  for (const char* line : {"login bob pw", "login bob"})
    CHECK(Client(server.port).Ask(line).starts_with("error"));
  CHECK(Output({"savedump", "log", server.data, "--json"}).find("argon") == std::string::npos);
}

TEST_CASE_FIXTURE(Helpdesk, "no mix of restores and reverts brings one object back twice") {
  const std::string owner = IdOn(ann.Ask("look"), "you are");
  const auto restore = [&](const std::string& from) {
    server.Admin({"restore", owner, "--from", from, "--apply"});
  };
  const auto revert = [&](const std::string& action) {
    return server.TryAdmin({"revert", "--action", action, "--apply"}).status;
  };
  server.Admin({"save", "--name", "start"});
  const std::string dagger = IdOn(ann.Ask("inventory"), "dagger");
  server.Admin({"delete", dagger});
  restore("start");
  CHECK_CONTAINS(server.TryAdmin({"show", dagger}).err, "it has been brought back as Goods");
  CHECK_CONTAINS(Run({"savedump", "history", server.data, dagger}).err, "brought back, as 0x");
  server.Admin({"save", "--name", "mid"});
  REQUIRE(revert("admin restore") == 0);
  SUBCASE("a revert first") { CHECK(revert("admin delete") == 0); }
  SUBCASE("a restore first") {}
  restore("mid");
  restore("start");
  CHECK(revert("admin delete") == 1);
  CHECK(
      JsonOutput({"savedump", "find", server.data, "--name", "dagger", "--owner", owner}).size() ==
      1);
}

TEST_CASE("each admin command has an example of its own") {
  for (const std::string command :
       {"status", "save",   "remove-save", "backup", "audit",  "reload", "shutdown",
        "add",    "show",   "set",         "move",   "delete", "revert", "restore",
        "timers", "insert", "transfer",    "run",    "attach", "kick",   "broadcast"}) {
    CHECK_CONTAINS(Output({"shardkeep", "admin", command, "--help"}),
                   "Example:\n  shardkeep admin --data data " + command);
  }
}

}  // namespace
}  // namespace shardkeep::test
