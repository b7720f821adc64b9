// The sample game, the player protocol and the admin commands, over real sockets.
#include "support/programs.h"

namespace shardkeep::test {
namespace {

struct Town {
  explicit Town(const std::string& settings = "") {
    WriteFile(dir / "c.toml", settings);
    server.emplace(data, Words{"--config", dir / "c.toml"});
  }
  RunningServer& Server() { return server.value(); }  // NOLINT(bugprone-unchecked-optional-access)

  std::unique_ptr<Client> Join(const std::string& command) {
    auto client = std::make_unique<Client>(Server().port);
    REQUIRE(client->Ask(command + " a password").starts_with("ok"));
    return client;
  }

  TempDir dir;
  std::string data = dir / "data";
  std::optional<RunningServer> server;
};

TEST_CASE_FIXTURE(Town,
                  "after a kill, a pending transition, a corpse, a quest and a fight each go on") {
  auto ann = Join("register ann");
  for (int step = 0; step < 5; ++step) ann->Ask("walk east");
  const std::string me = IdOn(ann->Ask("look"), "you are");
  const auto add_foe = [&](const std::string& hits) {
    std::string foe = IdOn(Server().Admin({"add", "Monster", "--at", "1005,1000,0"}), "added");
    Server().Admin({"set", foe, "hits", hits});
    Server().Admin({"set", foe, "aggression", "0"});
    return foe;
  };
  const std::string troll = add_foe("500");
  CHECK_CONTAINS(ann->Ask("attack " + add_foe("1")), "ok you kill");
  const std::string corpse = IdOn(ann->Ask("look"), "corpse");
  CHECK_CONTAINS(ann->Ask("attack " + troll), "ok you hit");
  CHECK_CONTAINS(ann->Ask("quests"), "ok 71% done");
  Server().Admin({"save"});
  Server().Stop(SIGKILL);

  CHECK(Fields(data, troll).at("target") == std::stoul(me, nullptr, 16));
  CHECK(Fields(data, me).at("target") == std::stoul(troll, nullptr, 16));
  CHECK_CONTAINS(Fields(data, troll).at("mind").at("pending").dump(), "strike");
  const Json decay = Fields(data, corpse).at("timers");
  WriteFile(dir / "c.toml", "[server]\ntick = '100ms'");
  // Held until she is there to see it, however long her login takes.
  server.emplace(data, Words{"--config", dir / "c.toml", "--hold-timers", troll});
  ann = Join("login ann");
  CHECK_CONTAINS(Server().Admin({"timers"}), troll);
  Server().Admin({"timers", "--retry", troll});
  WaitFor("the pending blow", [&] {
    return ann->Ask("ping") == "ok pong\n" &&
           ann->events.find("* Monster hits you") != std::string::npos;
  });
  CHECK(Fields(data, corpse).at("timers") == decay);
  CHECK_CONTAINS(ann->Ask("quests"), "ok 71% done");
  Server().Admin({"set", me, "location", "1000,1000,0"});
  ann->Ask("get " + IdOn(ann->Ask("look"), "a hat"));
  ann->Ask("get " + IdOn(Server().Admin({"add", "Gold", "--at", "1000,1000,0"}), "added"));
  const std::string purse = IdOn(ann->Ask("inventory"), "Gold x");
  Server().Admin({"set", purse, "amount", "400"});
  ann->Ask("get " + purse);
  CHECK_CONTAINS(ann->Ask("quests"), "ok 100% done");
  if (Scaled(0, 1) == 1)
    WaitFor("decay", [&] { return Server().TryAdmin({"show", corpse}).status == 1; });
  Server().Stop();
  CHECK(GoldIn(data) == 1'000'000'000);
}

TEST_CASE_FIXTURE(Town,
                  "players trade, and cannot reach each other's things or the admin commands") {
  const auto ann = Join("register ann");
  const auto bob = Join("register bob");
  const std::string held = ann->Ask("inventory");
  const std::string gold = IdOn(held, "Gold x100");
  const std::string pack = IdOn(held, "backpack");
  for (const std::string& theft : {"get " + gold, "look " + pack, "drop " + gold,
                                   "put " + IdOn(bob->Ask("inventory"), "dagger") + " " + pack}) {
    CHECK(bob->Ask(theft) == "error you cannot reach that\n");
  }
  CHECK_CONTAINS(bob->Ask("shutdown"), "error unknown command");
  CHECK(ann->Ask("give " + gold + " bob -5") == "error there is not that much of it\n");
  CHECK_CONTAINS(ann->Ask("give " + gold + " bob 30"), "ok");
  CHECK_CONTAINS(bob->Ask("inventory"), "Gold x130");
  CHECK_CONTAINS(ann->Ask("equip " + IdOn(held, "dagger")), "ok you wear");
  CHECK_CONTAINS(ann->Ask("put " + gold + " " + IdOn(ann->Ask("look"), "chest") + " 5"),
                 "ok you put");
  CHECK_CONTAINS(ann->Ask("say \x1b[2Jhello"), "error a line must be UTF-8");
  CHECK_CONTAINS(ann->Ask("say a\rok b"), "error a line must be UTF-8");
  Server().Admin({"broadcast", "two\nlines"});
  bob->Ask("ping");
  CHECK_CONTAINS(bob->events, "* two\\x0alines\n");
  Server().Admin({"kick", "ANN"});
  CHECK(ann->Reply() == "");
  Server().Admin({"attach", "ann", "1:1"});
  CHECK_CONTAINS(Join("login ann")->Ask("look"), "you are 0x00000001:1 a rat");
  CHECK_CONTAINS(Server().TryAdmin({"attach", "bob", "1:1"}).err, "belongs to ann");
  CHECK_CONTAINS(Server().TryAdmin({"set", gold, "amont", "1"}).err, "did you mean amount?");
  CHECK_CONTAINS(Server().TryAdmin({"set", gold, "parent", "1"}).err, "cannot be set");
  CHECK_CONTAINS(Server().TryAdmin({"set", gold, "amount", "0"}).err, "at least 1");
  CHECK_CONTAINS(Server().TryAdmin({"set", "0x40000000:1", "amount", "5"}).err, "own pile");
  Server().Admin({"delete", "0x80000000:1"});
  Server().Stop();
  server.emplace(data);
  CHECK(GoldIn(data) == 1'000'000'000);
  CHECK_CONTAINS(Server().TryAdmin({"set", gold, "layer", "256"}).err,
                 "is not a value of the type u8");
}

TEST_CASE("a client past a limit gets a clear refusal and harms no one else") {
  Town town("[server]\nmax_connections = 3\ncommands_per_second = 5");
  const int port = town.Server().port;
  const auto ann = town.Join("register ann");
  Client rude(port);
  CHECK(rude.Ask(std::string(100'000, 'x')) == "error a line may be at most 1024 bytes long\n");
  CHECK(rude.Ask("look").starts_with("error log in first"));
  WaitFor("the rate limit",
          [&] { return rude.Ask("help").starts_with("error too many commands"); });
  {
    Client guesser(port);
    CHECK(guesser.Ask("login ann guess") == "error wrong name or password\n");
    CHECK(Client(port).Reply() == "error the server is full; try again later\n");
    for (int guess = 0; guess < 3; ++guess) guesser.Ask("login ann guess");
    CHECK_CONTAINS(guesser.Ask("login ann guess"), "too many failed logins");
  }
  std::string flood;
  for (int i = 0; i < 20'000; ++i) flood += "help\n";
  WaitFor("the send queue to fill",
          [&] { return !rude.Send(flood) || town.Server().Status().at("connections") == 1; });
  CHECK(ann->Ask("ping") == "ok pong\n");
}

TEST_CASE_FIXTURE(Town,
                  "restore gives back what was destroyed, never what exists, and nothing twice") {
  const auto ann = Join("register ann");
  const auto bob = Join("register bob");
  const std::string me = IdOn(ann->Ask("look"), "you are");
  const std::string bag = IdOn(Server().Admin({"add", "Bag", "--in", me}), "added");
  const std::string gem = IdOn(Server().Admin({"add", "Goods", "--to", bag}), "added");
  const std::string held = ann->Ask("inventory");
  Server().Admin({"set", gem, "name", "a gem"});
  Server().Admin({"save", "--name", "then"});
  ann->Ask("give " + IdOn(held, "dagger") + " bob");
  Server().Admin({"delete", bag});
  Server().Admin({"delete", IdOn(held, "Gold x")});

  const std::string plan = Server().Admin({"restore", me, "--from", "then"});
  CHECK_CONTAINS(plan, "\"a dagger\", held by Player 0x00000005:1 \"bob\"");
  CHECK_CONTAINS(plan, "x100: it may have been merged");
  CHECK_CONTAINS(plan, "2 objects would come back. Nothing was changed");
  CHECK(ann->Ask("inventory").find("Bag") == std::string::npos);
  CHECK_CONTAINS(Server().Admin({"restore", me, "--from", "then", "--apply"}),
                 "Restored 2 objects");
  CHECK_CONTAINS(ann->Ask("look " + IdOn(ann->Ask("inventory"), "Bag")), "a gem");
  Server().Stop(SIGKILL);
  server.emplace(data);
  CHECK_CONTAINS(Server().Admin({"restore", me, "--from", "then", "--apply", "--stacks"}),
                 "Restored 1 objects");
  CHECK_CONTAINS(Server().Admin({"restore", me, "--from", "then", "--apply", "--stacks"}),
                 "Restored 0 objects");
  CHECK(GoldIn(data) == 1'000'000'000);
  Output({"savedump", "verify", data});
}

TEST_CASE("metrics and health are served when enabled, and an idle server writes no objects") {
  Town town("[metrics]\nlisten = '127.0.0.1:0'\n[snapshots]\nevery = '50ms'");
  const auto get = [&](const std::string& path) {
    return Client(town.Server().PortAfter("metrics at http://127.0.0.1:"))
        .Ask("GET " + path + " HTTP/1.0\r\n\r");
  };
  const Json before = town.Server().Status();
  WaitFor("snapshots", [&] {
    return town.Server().Status().at("snapshot") > before.at("snapshot").get<int>() + 3;
  });
  CHECK(town.Server().Status().at("objects_written") == before.at("objects_written"));
  CHECK_CONTAINS(get("/healthz"), "200 OK");
  for (const char* metric :
       {"tick_seconds_count ", "cut_seconds_total ", "barrier_seconds_total ", "dirty_objects 0",
        "written_bytes_total ", "snapshot_age_seconds ", "snapshot_failures_total 0"}) {
    CHECK_CONTAINS(get("/metrics"), std::string("\nshardkeep_") + metric);
  }
  CHECK(town.Server().Stop().status == 0);
}

}  // namespace
}  // namespace shardkeep::test
