// The sample's scripts on the real server, and props in the tools.
#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include "base/concat.h"
#include "support/programs.h"
#include "support/residue.h"

namespace shardkeep::test {
namespace {

using detail::Concat;

struct Town {
  Town() {
    std::filesystem::copy(SHARDKEEP_SOURCE "/examples/scripts", dir / "scripts");
    WriteFile(
        dir / "c.toml",
        "[server]\ncommands_per_second=100000\n[scripts]\ndirectory='scripts'\ntime_limit='10s'");
    Start();
    ann_id = IdOn(ann->Ask("register ann pw"), "you are");
  }

  void Start() {
    server.reset();
    server.emplace(data, config);
    ann.emplace(server->port);
  }

  [[nodiscard]] Json Props() const { return Fields(data, ann_id).value("props", Json::object()); }

  [[nodiscard]] std::int64_t Held(const Words& filters) const {
    std::int64_t sum = 0;
    for (const Json& row : JsonOutput(
             Joined({"savedump", "find", data, "--owner", ann_id, "--fields", "amount"}, filters)))
      sum += row.at("amount").get<std::int64_t>();
    return sum;
  }
  [[nodiscard]] std::int64_t Gold() const { return Held({"--type", "Gold"}); }

  std::string Script(const std::string& source, const Words& flags = {"--apply"}) {
    WriteFile(dir / "fix.lua", source);
    const Ran ran = server->TryAdmin(Joined({"script", dir / "fix.lua"}, flags));
    return ran.out + ran.err;
  }

  void LightCandles() {
    for (const char* const command : {"vigil", "buy candle 3", "light", "light", "light"})
      REQUIRE(ann->Ask(command).starts_with("ok"));
  }

  TempDir dir;
  std::string data = dir / "data";
  Words config = {"--config", dir / "c.toml"};
  std::optional<RunningServer> server;
  std::optional<Client> ann;
  std::string ann_id;
};

TEST_CASE_FIXTURE(
    Town,
    "the sample's vendor and quest work, and a revert takes back reward and progress together") {
  CHECK_CONTAINS(ann->Ask("help"), "  buy WARE [COUNT]\n");
  CHECK(ann->Ask("wares") ==
        "  candle: 5 gold\n  torch: 12 gold\nok Mira the vendor sells these\n");
  CHECK(ann->Ask("buy torch 9") == "error you are short of 8 gold\n");
  CHECK(ann->Ask("buy") == "error usage: buy WARE [COUNT]\n");
  CHECK(Gold() == 100);
  LightCandles();
  const std::int64_t in_world = GoldIn(data);
  CHECK(ann->Ask("vigil") == "ok you are paid 25 gold for vigil 1\n");
  CHECK((Gold() == 110 && GoldIn(data) == in_world + 25 && Props() == Json{{"vigils_kept", 1}}));
  const std::string entry =
      JsonOutput({"savedump", "log", data, "--action", "vigil"}).back().at("id").dump();
  CHECK_CONTAINS(Output({"savedump", "log", data, "--id", entry}), "props.vigils_kept");

  REQUIRE(ann->Ask("buy torch").starts_with("ok"));
  server->Admin({"set", ann_id, "props.title", "Dame"});
  server->Admin({"revert", "--id", entry, "--apply"});
  CHECK((Gold() == 73 && GoldIn(data) == in_world));
  CHECK(Props() == Json{{"title", "Dame"}, {"vigil", {{"lit", 3}}}});
  CHECK_CONTAINS(Script("return shard.time_left(shard.online()[1], 'vigil ends') > 0"), "true");
  CHECK(ann->Ask("vigil") == "ok you are paid 25 gold for vigil 1\n");
}

TEST_CASE_FIXTURE(Town,
                  "with kills at random, the sample's quest never pays twice, nor loses an ok") {
  const std::int64_t in_world = GoldIn(data);
  std::mt19937 random(3);
  std::int64_t confirmed = 0;
  std::set<std::int64_t> stages;
  for (int kill = 0; kill < Scaled(30, 500); ++kill) {
    CAPTURE(kill);
    std::thread killer([&, wait = std::chrono::microseconds(random() % 60'000)] {
      std::this_thread::sleep_for(wait);
      ::kill(server->Id(), SIGKILL);
    });
    // The same lines at any stage, with the claim made twice.
    while (ann->Send("vigil\nvigil\nbuy candle\nlight\n")) {
      std::string replies;
      for (int line = 0; line < 4; ++line) replies += ann->Reply();
      if (const std::size_t paid = replies.find("for vigil "); paid != std::string::npos) {
        REQUIRE(std::stoll(replies.substr(paid + 10)) > confirmed);
        confirmed = std::stoll(replies.substr(paid + 10));
      }
      if (std::ranges::count(replies, '\n') < 4) break;
    }
    killer.join();
    server->Wait();

    const Json props = Props();
    const std::int64_t kept = props.value("vigils_kept", 0);
    const std::int64_t lit = props.value("vigil", Json::object()).value("lit", 0);
    const std::int64_t candles = 3 * kept + lit + Held({"--where", "props.ware=candle"});
    REQUIRE(kept >= confirmed);
    REQUIRE(Gold() == 100 + 25 * kept - 5 * candles);
    REQUIRE(GoldIn(data) == in_world + 25 * kept);
    confirmed = kept;
    stages.insert(lit);
    Start();
    REQUIRE(ann->Ask("login ann pw").starts_with("ok"));
  }
  CHECK(confirmed > 10);
  CHECK(stages.size() >= 3);
}

TEST_CASE_FIXTURE(
    Town, "a reload with a mistake leaves the old scripts, and a timer outlasts a restart") {
  const std::string nap = R"(
    shard.command("nap", "", function(player) shard.start_timer(player, "wake", "1s"); player.props.nap = "asleep" end)
    shard.timer("wake", function(player) player.props.nap = "awake" end)
    shard.on("login", function(player) shard.tell(player, "welcome") end)
    shard.on("logout", function(player) player.props.has_left = true end)
    shard.command("bug", "", function(player) player.hue = 5; return player.props.a.b end))";
  WriteFile(dir / "scripts/nap.lua", nap + " end");
  CHECK_CONTAINS(server->TryAdmin({"reload"}).err, "nap.lua:6: ");
  CHECK_CONTAINS(Run(Joined({"shardkeep", "check", "--data", data}, config)).err, "nap.lua:6: ");
  CHECK_CONTAINS(server->TryAdmin({"deploy"}).err, "nap.lua:6: ");
  CHECK_CONTAINS(ann->Ask("wares"), "ok Mira");
  CHECK_CONTAINS(ann->Ask("nap"), "unknown command");

  WriteFile(dir / "scripts/nap.lua", nap);
  CHECK_CONTAINS(Output(Joined({"shardkeep", "check", "--data", data}, config)),
                 "loaded 3 scripts");
  CHECK_CONTAINS(server->Admin({"reload"}), "loaded 3 scripts");
  CHECK(ann->Ask("bug") == "error that failed; the server's log says why\n");
  server->WaitForLog("nap.lua:6: attempt to index a nil value");
  CHECK(ann->Ask("nap") == "ok\n");
  server->Stop(SIGKILL);
  Start();
  CHECK_CONTAINS(ann->Ask("login ann pw"), "ok");
  CHECK_CONTAINS(ann->events, "welcome");
  ann.reset();
  WaitFor("the timer", [&] { return Props() == Json{{"nap", "awake"}, {"has_left", true}}; });
  CHECK(JsonOutput({"savedump", "find", data, "--name", "Mira"}).size() == 1);
}

TEST_CASE_FIXTURE(Town,
                  "a start hook must keep the totals, and broken scripts leave a way to repair") {
  WriteFile(dir / "scripts/bad.lua", "shard.on('start', function() shard.create('Gold') end)");
  CHECK_CONTAINS(server->TryAdmin({"reload"}).err, "the scripts do not load");
  server->Stop();
  CHECK(Run(Joined({"shardkeep", "serve", "--data", data, "--port", "0"}, config)).status == 2);
  WriteFile(dir / "fix.lua",
            "shard.all('Player')[1].props.fixes = (shard.all('Player')[1].props.fixes or 0) + 1");
  const Words offline = Joined({"shardkeep", "admin", "--offline", "--data", data},
                               Joined(config, {"script", dir / "fix.lua", "--apply"}));
  Output(offline);
  WriteFile(dir / "scripts/bad.lua", "if");
  Output(offline);
  server.emplace(data, Joined(config, {"--maintenance"}));
  server->WaitForLog("going on with no scripts");
  CHECK(Props() == Json{{"fixes", 2}});
}

TEST_CASE_FIXTURE(Town, "admin script is a dry run until it is applied, and is one entry") {
  const std::string gift = R"(for _, player in ipairs(shard.all("Player")) do
      local gold = shard.create("Gold")
      gold.amount = 7
      shard.put_in(gold, player)
      shard.tell(player, "a gift")
      print("paid", player.name)
    end
  )";
  CHECK_CONTAINS(Script(gift), "gold");
  CHECK_CONTAINS(Script(gift, {}), "gold");
  const std::string dry = Script(gift + "shard.mint('gold', 7)", {});
  CHECK_CONTAINS(dry, "paid ann\nwould create  Gold ");
  CHECK_CONTAINS(dry, "In all: 1 created, 1 changed, 0 deleted.\ngold: 7 minted, 0 burned\n");
  CHECK_CONTAINS(Script("local p = shard.online()[1]; p.hue = 5; p.props.a = { 1 }", {}),
                 "\"ann\": props.a (none) -> [1], hue 0 -> 5\n");
  CHECK_CONTAINS(Script("shard.delete(shard.online()[1])"), "add --delete-characters");
  CHECK_CONTAINS(Script("shard.find_section('accounts/ann').character = nil"),
                 "only an admin command");
  CHECK_CONTAINS(Script("shard.section('accounts/zed')"), "the server's own");
  CHECK_CONTAINS(Script("\nshard.equip(shard.create('Item'), shard.online()[1])"),
                 "fix.lua:2: that cannot be worn");
  CHECK_CONTAINS(Script(gift + "error('no')"), "fix.lua:8: no");
  ann->Ask("look");
  CHECK((Gold() == 100 && ann->events.empty()));
  CHECK_CONTAINS(Script(gift + "shard.mint('gold', 7)"), "It is done.");
  CHECK(Gold() == 107);
  server->Admin({"revert", "--action", "admin script", "--apply"});
  CHECK(Gold() == 100);
  CHECK_CONTAINS(Script("return shard.find_section('accounts/ann').password_hash"),
                 "it is a secret");
  CHECK_CONTAINS(server->Admin({"run"}), "admin run call-vendor X Y");
  CHECK(server->Admin({"run", "call-vendor", "5", "5"}) == "Mira the vendor has moved her stall\n");
  CHECK_CONTAINS(ann->Ask("buy candle"), "is at 5,5, which is too far");
}

TEST_CASE_FIXTURE(Town, "paths reach into props in set, update, find, diff, refs and SQL") {
  const std::string mira = IdOfRow(JsonOutput({"savedump", "find", data, "--name", "Mira"}).at(0));
  server->Admin({"save", "--name", "before"});
  CHECK_CONTAINS(server->TryAdmin({"set", ann_id, "props.quest.giver", mira}).err,
                 "could be text or a link");
  for (const auto& [path, value] : std::vector<std::pair<std::string, std::string>>{
           {"quest.kills", "3"},
           {"quest.giver", ToString(ParseObjectId(mira).value())},
           {"code", "'007'"},
           {"code", "42"},
           {"share", "0.5"},
           {"seen", "{}"},
           {"seen.0", "true"}})
    server->Admin({"set", ann_id, "props." + path, value});
  CHECK_CONTAINS(server->TryAdmin({"set", ann_id, "props.quest.kills", "3x"}).err,
                 "it is an integer");
  server->Admin({"update", "--type", "Player", "--set", "props.quest.kills*=2", "--set",
                 "props.fire+=12", "--apply"});
  CHECK(Props().dump() == Concat(R"({"code":"42","fire":12,"quest":{"giver":)",
                                 mira.substr(0, mira.find(':')),
                                 R"(,"kills":6},"seen":[true],"share":0.5})"));

  CHECK(JsonOutput({"savedump", "find", data, "--where", "props.quest.kills>5"}).size() == 1);
  CHECK(JsonOutput({"savedump", "find", data, "--where", "props.quest.kills>6"}).empty());
  const auto count = [&](const std::string& test) {
    return JsonOutput({"savedump", "find", data, "--where", test}).size();
  };
  CHECK((count("props.quest.giver=" + mira) == 1 && count("props.quest.giver=" + mira + "0") == 0));
  CHECK_CONTAINS(Run({"savedump", "diff", data, "--since", "before"}).out, "props.fire");
  CHECK_CONTAINS(Output({"savedump", "refs", data, mira}), "Player");
  Output({"savedump", "export", data, "--format", "sqlite", "-o", dir / "w.db"});
  CHECK(Output({"sqlite3", dir / "w.db", "SELECT props ->> '$.quest.kills' FROM Player"}) == "6\n");

  server->Admin(
      {"update", "--type", "Player", "--restore", "props.fire", "--from", "before", "--apply"});
  CHECK((!Props().contains("fire") && Props().contains("quest")));
  server->Admin(
      {"update", "--type", "Player", "--restore", "props", "--from", "before", "--apply"});
  CHECK(Props().empty());
  CHECK_CONTAINS(Output({"savedump", "verify", data}), "ok\n");
}

TEST_CASE_FIXTURE(Town, "an erasure takes the text of props out of history, keys too") {
  Script("shard.online()[1].props.friends = { ['Zyxwv Utsrq'] = { 'lives at Qwerty Lane', 5 } }");
  Script("shard.online()[1].props.friends['Zyxwv Utsrq'][2] = 6");
  Client bob(server->port);
  REQUIRE(bob.Ask("register bob pw").starts_with("ok"));
  Script(
      "shard.find_section('accounts/ann').props.referrer = "
      "shard.find_section('accounts/bob').character");
  server->Admin({"save", "--name", "then"});
  REQUIRE(FilesWith("Qwerty Lane", data) != "");
  CHECK_CONTAINS(server->Admin({"erase", "ann", "--apply"}), "The erasure is done.");
  CHECK(FilesWith("Qwerty Lane", data) + FilesWith("Zyxwv Utsrq", data) == "");
  CHECK_CONTAINS(bob.Ask("look"), "bob");
  CHECK_CONTAINS(Output({"savedump", "log", data, "--object", ann_id}), "admin script");
  CHECK_CONTAINS(Output({"savedump", "verify", data}), "ok\n");
}

}  // namespace
}  // namespace shardkeep::test
