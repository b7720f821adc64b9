// The real server, running a game full of bugs.
#include "support/bank.h"

namespace shardkeep::test {
namespace {

std::ptrdiff_t Occurrences(const std::string& text, std::string_view part) {
  std::ptrdiff_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

TEST_CASE(
    "a command that throws is undone, tells nobody, is logged at a bounded rate, and play goes "
    "on") {
  Bank bank("[metrics]\nlisten = '127.0.0.1:0'");
  RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  const auto bob = bank.Join("register bob");
  CHECK(ann->Ask("hue banana") == "error give a whole number from 0 to 99\n");
  CHECK(ann->Ask("shout oops") == "error that failed; the server's log says why\n");
  CHECK(ann->Ask("shout hello") == "ok\n");
  bob->Ask("ping");
  CHECK(bob->events == "* hello\n");
  ann->Ask("deposit");
  for (int i = 0; i < 40; ++i) CHECK(ann->Ask("dupe").starts_with("error"));
  CHECK(ann->Ask("balance") == "ok 1\n");
  server.Admin({"set", "2:1", "gold", "9"});

  const Json status = server.Status();
  CHECK(status.at("undone") == 42);
  CHECK(
      status.at("conserved").dump() ==
      R"({"gold":{"by_action":{"admin set":{"burned":0,"minted":9},"deposit":{"burned":0,"minted":1}},"total":10}})");
  CHECK_CONTAINS(server.Admin({"status"}),
                 "conserved    10 gold\n               admin set: minted 9");
  for (const char* metric : {"undone_total 42", R"(conserved{quantity="gold"} 10)",
                             R"(minted_total{quantity="gold",action="deposit"} 1)"}) {
    WaitFor(metric, [&] {
      return Client(server.PortAfter("metrics at http://127.0.0.1:"))
                 .Ask("GET /metrics HTTP/1.0\r\n\r")
                 .find(metric) != std::string::npos;
    });
  }
  const Ran stopped = server.Stop();
  CHECK(stopped.status == 0);
  CHECK_CONTAINS(
      stopped.err,
      "undid dupe, by ann as Customer 0x00000001:1 \"ann\": dupe would make 50 gold that "
      "it does not mint: Customer 0x00000001:1 went from 1 to 51");
  CHECK(Occurrences(stopped.err, "undid dupe") <= 6);
}

TEST_CASE(
    "a bug in a login hook, an admin command or a system is undone, unless that has no undo") {
  Bank bank;
  RunningServer& server = bank.Start();
  CHECK(Client(server.port).Ask("register cursed pw").starts_with("error that failed"));
  CHECK(Client(server.port).Ask("register nobody pw").starts_with("error that failed"));
  CHECK(server.Status().at("mobiles") == 0);
  CHECK(Client(server.port).Ask("register banned pw") == "error you are banned\n");
  Client player(server.port);
  const std::string stubborn = IdOn(player.Ask("register stubborn pw"), "you are");
  CHECK_CONTAINS(server.TryAdmin({"delete", stubborn}).err, "it will not go");
  const auto thief = bank.Join("register thief");
  server.Admin({"kick", "thief"});
  server.WaitForLog("logout would make 9 gold");

  const auto ann = bank.Join("register ann");
  ann->Ask("hue 13");
  server.WaitForLog("undid system weather: a bug in a system");
  server.Admin({"save"});
  ann->Ask("hue 14");
  const Ran stopped = server.Wait();
  CHECK(stopped.status == 1);
  CHECK_CONTAINS(stopped.err, "system bulk threw after changing the world");
  CHECK(Fields(bank.data, stubborn).at("mana") == 1);  // Its logout stands.
  CHECK(JsonOutput({"savedump", "find", bank.data, "--where", "body=1"}).empty());
}

TEST_CASE("a command that calls SaveNow is undone whole") {
  Bank bank("[snapshots]\nevery = '1h'");
  RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  CHECK(ann->Ask("save").starts_with("error that failed"));
  server.WaitForLog("a snapshot cannot be taken inside the transaction save");
  CHECK(ann->Ask("balance") == "ok 0\n");

  // A command's own WhenDurable needs no schedule, and a bug in a callback takes nothing back.
  CHECK(ann->Ask("receipt") == "ok\n");
  WaitFor("the receipt", [&] { return ann->Ask("ping") == "ok pong\n" && !ann->events.empty(); });
  CHECK(Fields(bank.data, "1").at("gold") == 1);
  server.WaitForLog("a callback of receipt failed, after that was committed: a late bug");
}

TEST_CASE(
    "a timer that throws is undone and held, through a restart, until it is retried or dropped") {
  Bank bank;
  RunningServer* server = &bank.Start();
  const auto wait_until_held = [&](int count) {
    WaitFor("held timers", [&] { return server->Status().at("held_timers") == count; });
  };
  {
    const auto ann = bank.Join("register ann");
    ann->Ask("light one");
    ann->Ask("light two");
    wait_until_held(2);
    ann->Ask("ping");
    CHECK(ann->events == "");
  }
  server->WaitForLog("undid timer one of Fuse 0x40000000:1: a null Ref was followed");
  server->Stop();
  server = &bank.Start();
  wait_until_held(2);
  CHECK_CONTAINS(server->Admin({"timers"}), "Fuse 0x40000001:1  two  a null Ref was followed");
  CHECK(Json::parse(server->Admin({"timers", "--json", "--name", "one"})).at(0).at("serial") ==
        "0x40000000");
  CHECK_CONTAINS(server->TryAdmin({"timers", "--retry", "Fuze"}).err, "did you mean Fuse?");
  CHECK_CONTAINS(server->TryAdmin({"timers", "--drop", "Customer"}).err, "no such timer is held");

  server->Admin({"set", "0x40000000:1", "target", "1:1"});
  CHECK_CONTAINS(server->Admin({"timers", "--retry", "all"}), "released 2 timers");
  wait_until_held(1);
  const std::string dropped = server->Admin({"timers", "--drop", "0x40000001:1"});
  CHECK(
      (dropped.starts_with("Fuse 0x40000001:1  two") && dropped.ends_with("\ndropped 1 timers\n")));
  CHECK(server->Admin({"timers"}) == "no timer is held\n");
  server->Stop();
  CHECK(Fields(bank.data, "0x40000000:1").at("hue") == 1);
  CHECK(Fields(bank.data, "0x40000001:1").at("hue") == 0);
  CHECK_FALSE(Fields(bank.data, "0x40000001:1").contains("timers"));
}

TEST_CASE("a timer that crashes the server can be held from the start, or mended in maintenance") {
  Bank bank("[snapshots]\nconfirm = 'disk'");
  bank.Start();
  bank.Join("register ann")->Ask("light crash");
  CHECK(bank.server->Wait().status == 70);
  for (const char* whose : {"0x40000000:1", "Item", "all"}) {
    RunningServer& server = bank.Start({"--hold-timers", whose});
    WaitFor("ticks", [&] { return server.Status().at("ticks") > 6; });
    CHECK(server.Status().at("held_timers") == 1);
    CHECK(server.Stop().status == 0);
  }
  CHECK(Run({kBankProgram, "serve", "--data", bank.data, "--port", "0", "--hold-timers", "Fuze"})
            .status == 2);

  RunningServer& server = bank.Start({"--maintenance"});
  WaitFor("ticks", [&] { return server.Status().at("ticks") > 2; });
  CHECK_CONTAINS(Client(server.port).Reply(), "error the server is closed for maintenance");
  CHECK_CONTAINS(server.Admin({"status"}), "maintenance  on");
  server.Admin({"delete", "0x40000000:1"});
  server.Stop(SIGKILL);
  bank.Start();
  CHECK(bank.Join("login ann")->Ask("balance") == "ok 0\n");
}

}  // namespace
}  // namespace shardkeep::test
