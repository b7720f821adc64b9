// admin deploy, with the real programs.
#include <httplib.h>

#include "server/deploy/market.h"
#include "support/service_manager.h"

namespace shardkeep::test {
namespace {

using namespace std::chrono_literals;

Json FieldsOfAll(const Market& market, const std::string& type, const std::string& fields) {
  market.Admin({"save"});
  return JsonOutput({"savedump", "find", market.data, "--type", type, "--fields", fields});
}

TEST_CASE("drill: twenty deploys under 200 traders close no connection and lose no command") {
  Market market;
  market.Start();
  market.Join("register visitor").reset();
  INFO(market.first->Log());
  Traders traders(market, 200, 20ms, 1);
  int build = 1;
  for (const int next : {1, 2, 2, 1, 1, 2, 1, 2, 2, 1, 2, 1, 1, 2, 2, 1, 2, 1, 3, 3}) {
    Process deploy(
        market.DeployCommand(next, next < build ? Words{"--drop-newer-fields"} : Words{}));
    while (deploy.IsRunning())  // So that a login is being hashed at the pause.
      CHECK(market.Join("login visitor")->Ask("trades") == "ok 0\n");
    const Ran ran = deploy.Wait();
    REQUIRE_MESSAGE(ran.status == 0, ran.err);
    REQUIRE(traders.WaitForAnAnswerEach());
    build = next;
  }
  traders.StopAndCheck();
  CHECK(market.Join("login visitor")->Ask("build").starts_with("ok 3, after 20 deploys"));

  for (const Json& trader : FieldsOfAll(market, "Trader", "name,logins,logouts")) {
    if (trader.at("name") != "visitor")
      CHECK(Json{trader.at("logins"), trader.at("logouts")} == Json{1, 0});
  }
  CHECK(Run({"savedump", "verify", market.data}).status == 0);
  market.CheckLogIsClean();
}

TEST_CASE("a deploy takes along what no snapshot has") {
  Market market;
  market.Start();
  const auto ann = market.Join("register ann");
  Client stranger(market.first->port);
  CHECK(ann->Ask("pitch") == "ok done\n");
  ann->Ask("trap");
  WaitFor("the trap", [&] { return market.Status().at("held_timers") == 1; });
  const Json items = market.Status().at("items");
  ann->Send("tra");

  const std::string output = market.Deploy(2);
  CHECK_CONTAINS(output, "it has caught up");
  CHECK_CONTAINS(output, "the game paused for ");
  CHECK(market.first->Wait().status == 0);
  CHECK(ann->Ask("de 1") == "ok 1\n");
  CHECK(ann->Ask("build") == "ok 2, after 1 deploys, with 1 resumed\n");
  CHECK(stranger.Ask("register bob pw").starts_with("ok"));

  market.Deploy(2);
  CHECK(ann->Ask("tent") == "ok 1 unsaved\n");
  CHECK(market.Status().at("items") == items.get<int>() + 1);  // Bob's books, and one fountain.
  CHECK(market.Status().at("held_timers") == 1);
  CHECK(market.Status().at("undone") == 0);  // The trap has not run again.
  CHECK_CONTAINS(market.Admin({"timers"}), "a bug in a timer");

  market.Admin({"shutdown"});
  market.Start(2);
  CHECK(market.Join("login ann")->Ask("tent") == "error you have none\n");
}

TEST_CASE("a deploy upgrades the world as the old build left it, and going back takes its flags") {
  Market market;
  market.Start();
  const auto ann = market.Join("register ann");
  CHECK(ann->Ask("trade 1") == "ok 1\n");
  const std::string output = market.Deploy(2);
  CHECK(ann->Ask("trade 2") == "ok 2\n");
  CHECK(FieldsOfAll(market, "Books", "trades_at_upgrade").at(0).at("trades_at_upgrade") == 1);
  CHECK(FieldsOfAll(market, "Trader", "title").at(0).at("title") == "novice");

  const std::size_t at = output.find("before-upgrade-");
  REQUIRE_MESSAGE(at != std::string::npos, output);
  const std::string point = output.substr(at, output.find_first_not_of("0123456789", at + 15) - at);
  const Json books = JsonOutput({"savedump", "find", market.data, "--type", "Books"}).at(0);
  const Json before = JsonOutput({"savedump", "show", market.data, IdOfRow(books), "--at", point});
  CHECK(before.at("fields").at("trades") == 1);
  CHECK(!before.at("fields").contains("trades_at_upgrade"));

  const Ran refused = Run(market.DeployCommand(1));
  CHECK(refused.status == 1);
  CHECK_CONTAINS(refused.err, "--drop-newer-fields");
  CHECK_CONTAINS(refused.err, "The old build plays on");
  CHECK(ann->Ask("trade 3") == "ok 3\n");
  CHECK_CONTAINS(market.Deploy(1, {"--drop-newer-fields"}), "title");
  CHECK(ann->Ask("trade 4") == "ok 4\n");

  market.Deploy(3);
  CHECK(Run(market.DeployCommand(2)).status == 1);  // The flag held for one deploy only.
  CHECK_CONTAINS(Run(market.DeployCommand(2, {"--drop-newer-fields"})).err, "--reset-lost-fields");
  CHECK(ann->Ask("total") == "ok 1000\n");
}

TEST_CASE("a deploy saves what Upgrade has made together with what the set-up has changed") {
  Market market;
  market.Start();
  CHECK(market.Join("register porter")->Ask("stock 40000") == "ok\n");
  const auto ann = market.Join("register ann");  // Her books come after all of those.
  const std::string output = market.Deploy(2);
  const std::string first =
      std::to_string(std::stoi(output.substr(output.find("before-upgrade-") + 15)) + 1);
  const auto all = [&](const std::string& type, const std::string& field) {
    std::vector<int> values;
    for (const Json& row : JsonOutput(
             {"savedump", "find", market.data, "--at", first, "--type", type, "--fields", field}))
      values.push_back(row.at(field).is_number() ? row.at(field).get<int>() : -1);
    return Json(values);
  };
  CHECK(all("Square", "starts") == Json::array({2}));
  CHECK(all("Books", "trades_at_upgrade") == Json::array({0, 0}));
}

TEST_CASE("a deploy waits for a slow reply, and other players do not") {
  Market market;
  market.Start();
  const auto ann = market.Join("register ann");
  const auto bob = market.Join("register bob");
  CHECK(bob->Ask("haggle 1") == "ok 1\n");
  ann->Send("ponder\n");
  Process deploy(market.DeployCommand(2, {"--longest-pause", "1s"}));
  market.first->WaitForLog("waiting for the command ponder, by ann");
  CHECK(bob->Ask("haggle 2") == "ok 2\n");
  CHECK(deploy.IsRunning());
  CHECK(bob->Ask("decide") == "ok\n");
  CHECK(ann->Reply() == "ok decided\n");
  const Ran ran = deploy.Wait();
  CHECK_MESSAGE((ran.status == 0 || ran.err.find("--longest-pause") != std::string::npos), ran.err);
}

TEST_CASE("a deploy of what cannot serve names the cause, and the game goes on") {
  Market market;
  market.Start();
  const auto ann = market.Join("register ann");
  const auto error_of = [&](const Words& words) {
    const Ran ran = Run(market.AdminCommand(Joined({"deploy"}, words)));
    CHECK(ran.status != 0);
    CHECK(ann->Ask("build") == "ok 1, after 0 deploys, with 0 resumed\n");
    return ran.err;
  };
  const auto script = [&](const std::string& body) {
    WriteFile(market.dir / "script", "#!/bin/sh\n" + body + "\n");
    std::filesystem::permissions(market.dir / "script", std::filesystem::perms::owner_all);
    return market.dir / "script";
  };
  CHECK_CONTAINS(error_of({market.dir / "absent"}), "could not be started: No such file");
  CHECK_CONTAINS(error_of({market.config}), "Permission denied");
  CHECK_CONTAINS(error_of({script("echo 'no libfoo' >&2; exit 127")}), "no libfoo");
  CHECK_CONTAINS(error_of({script("exec sleep 60"), "--timeout", "200ms"}), "raise --timeout");
  CHECK_CONTAINS(error_of({"--timeout", "soon"}), "--timeout");
  market.Configure("[snapshots]\nevry = '1s'\n");
  CHECK_CONTAINS(error_of({}), "evry");

  market.Configure("");
  market.Admin({"deploy", script("exec " + MarketBuild(2) + " \"$@\"")});
  CHECK(ann->Ask("build") == "ok 2, after 1 deploys, with 1 resumed\n");
}

TEST_CASE("a deploy does not go back again, although the server was started with --from") {
  Market market;
  market.Start().Admin({"save", "--name", "empty"});
  market.Admin({"shutdown"});
  market.Start(1, {"--from", "empty"});
  const auto ann = market.Join("register ann");
  CHECK(ann->Ask("trade 1") == "ok 1\n");
  market.Admin({"deploy"});
  CHECK(ann->Ask("trade 2") == "ok 2\n");
}

TEST_CASE("metrics, the admin socket, a feed and systemd see no gap in a deploy") {
  const ServiceManager systemd;
  Market market("[metrics]\nlisten = '127.0.0.1:0'\n");
  const int port = market.Start().PortAfter("metrics at http://127.0.0.1:");
  INFO(market.first->Log());
  Traders traders(market, 2, 1ms);
  Process feed({"savedump", "export", market.data, "--follow"});
  WaitFor("the feed", [&] { return feed.OutputSoFar().find("position") != std::string::npos; });
  CHECK(systemd.News() == "READY=1");

  std::atomic<int> failures = 0;
  std::jthread scraper([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const httplib::Result result = httplib::Client("127.0.0.1", port).Get("/healthz");
      if (!result || result->status != 200) ++failures;
      std::this_thread::sleep_for(1ms);
    }
  });
  for (const int build : {1, 2, 3}) {
    Process deploy(market.DeployCommand(build));
    while (deploy.IsRunning()) market.Admin({"status"});
    REQUIRE(deploy.Wait().status == 0);
    CHECK(systemd.News() == "MAINPID=" + std::to_string(market.Processes().back()));
  }
  scraper = {};
  CHECK(failures == 0);
  traders.StopAndCheck();

  WaitFor("the feed", [&] {
    REQUIRE_MESSAGE(feed.IsRunning(), feed.Log());
    return feed.OutputSoFar().find("copper") != std::string::npos;
  });
  CHECK(feed.Log() == "");
  ::kill(market.Processes().back(), SIGHUP);
  market.first->WaitForLog("reloaded");
  CHECK(market.Processes().size() == 4);
  CHECK(systemd.News() == "");
  ::kill(market.Processes().back(), SIGTERM);
  WaitFor("the stop", [&] { return systemd.News() == "STOPPING=1"; });
}

TEST_CASE("parcels that are in transit during deploys arrive once") {
  const TempDir exchange;
  const auto settings = [&](const std::string& name) {
    return "[exchange]\ndirectory = '" + exchange / "" + "'\npoll = '10ms'\nname = '" + name +
           "'\n";
  };
  Market west(settings("west"));
  west.Start();
  Market east(settings("east"));
  east.Start();
  const auto ann = east.Join("register ann");
  const auto bob = west.Join("register bob");
  WaitFor("the worlds to meet", [&] {
    return !east.Status().at("exchange").at("worlds").empty() &&
           !west.Status().at("exchange").at("worlds").empty();
  });

  std::ptrdiff_t sent = 0;
  for (const int build : {1, 2, 2, 3}) {
    Process deploy(east.DeployCommand(build));
    do {
      CHECK(ann->Ask("travel west") == "ok\n");
      CHECK(bob->Ask("travel east") == "ok\n");
      ++sent;
      std::this_thread::sleep_for(5ms);
    } while (deploy.IsRunning());
    REQUIRE(deploy.Wait().status == 0);
  }
  for (const Market* market : {&east, &west}) {
    const auto arrivals = [&] {
      market->Admin({"save"});
      return std::ssize(JsonOutput({"savedump", "find", market->data, "--name", "crate"}));
    };
    WaitFor("the crates", [&] { return arrivals() >= sent; });
    CHECK(arrivals() == sent);
  }
}

}  // namespace
}  // namespace shardkeep::test
