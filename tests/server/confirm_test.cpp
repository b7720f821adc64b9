// Confirmed replies, from the real server.
#include <random>

#include "support/bank.h"

namespace shardkeep::test {
namespace {

// Returns how many confirmed deposits were lost.
int LostInKills(const std::string& confirm, int kills) {
  std::mt19937 random(3);
  Bank bank(
      "[server]\ncommands_per_second = 1000000\n[retention]\nhistory = "
      "'5s'\n[snapshots]\naudit_every = '40ms'\nevery = '1h'\nconfirm = '" +
      confirm + "'");
  int lost = 0;
  for (int kill = 0; kill < kills; ++kill) {
    RunningServer& server = bank.Start();
    Depositors bots(bank, kill == 0 ? "register" : "login");
    server.Admin({"save"});
    bots.WaitForAnAnswerEach();
    std::this_thread::sleep_for(std::chrono::microseconds(20'000 + random() % 100'000));
    server.Stop(SIGKILL);
    lost += bots.MissingFrom(bank.data);
  }
  CHECK_CONTAINS(Output({"savedump", "verify", bank.data}), "ok\n");
  return lost;
}

TEST_CASE(
    "with confirm = disk, every ok is in the save after a kill, and without it some are not") {
  CHECK(LostInKills("disk", Scaled(6, 200)) == 0);
  CHECK(LostInKills("none", 2) > 0);
}

TEST_CASE(
    "a confirmed reply needs no tick, keeps its place, and reaches a client that has stopped "
    "sending") {
  Bank bank("[server]\ntick = '10s'\n[snapshots]\nevery = '1h'");
  RunningServer& server = bank.Start();
  Client ann(server.port);
  ann.Send("register ann pw\nwire\nping\ndeposit\nwire\n");
  ann.EndInput();
  std::string replies;
  for (int i = 0; i < 5; ++i) replies += ann.Reply();
  CHECK(replies == "ok you are ann 0x00000001:1\nok 1\nok pong\nok 2\nok 3\n");
  CHECK(server.Status().at("ticks") == 1);
  server.Stop(SIGKILL);
  CHECK(Fields(bank.data, "1").at("gold") == 3);

  // The commits are in the history of the object, but only the last is in the list.
  const Json listed = JsonOutput({"savedump", "snapshots", bank.data});
  const Json all = JsonOutput({"savedump", "snapshots", bank.data, "--all"});
  CHECK(listed.back().at("snapshot") == all.back().at("snapshot"));
  CHECK(JsonOutput({"savedump", "history", bank.data, "1"}).at(0).at("snapshot") == 2);
}

TEST_CASE("while saving fails, a confirmed change is refused, and what waits is bounded") {
  Bank bank("[snapshots]\nevery = '1h'\nconfirm = 'disk'");
  RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  const auto bob = bank.Join("register bob");
  const auto cat = bank.Join("register cat");
  server.LimitFileSize(1);
  ann->Send("deposit\n");  // It is made before the failure is known, so it can only wait.
  WaitFor("the failure", [&] { return server.Status().at("failures") > 0; });
  CHECK(bob->Ask("deposit") ==
        "error the server cannot save just now, so nothing was changed; try again later\n");
  CHECK_CONTAINS(server.TryAdmin({"set", "3:1", "hue", "5"}).err,
                 "that is done, but not saved yet");
  for (int i = 0; i < 20; ++i) cat->Send("page\n");
  CHECK_CONTAINS(cat->Reply(), "error the server cannot save, so the connection is closed");
  CHECK(server.Status().at("conserved").at("gold").at("total") == 1);

  bob->Send("balance\n");
  server.LimitFileSize(std::nullopt);
  CHECK(ann->Reply() == "ok 1\n");
  CHECK(bob->Reply() == "ok 0\n");
  CHECK(bob->Ask("deposit") == "ok 1\n");
  server.Stop(SIGKILL);
  CHECK(Fields(bank.data, "1").at("gold") == 1);
}

TEST_CASE("check-config warns of a folder that the server will not make") {
  const Bank bank(
      "[[snapshots.schedule]]\nname = 'n'\ncron = '@daily'\nbackup_to = 'backups'\n"
      "[exchange]\nname = 'east'\ndirectory = 'letters'");
  const Words check = {"shardkeep", "check-config", bank.dir / "c.toml"};
  const Ran ran = Run(check);
  CHECK(ran.status == 0);
  CHECK_CONTAINS(ran.err, "backups is not a directory");
  CHECK_CONTAINS(ran.err, "letters is not a directory");
  std::filesystem::create_directory(bank.dir / "backups");
  std::filesystem::create_directory(bank.dir / "letters");
  CHECK(Run(check).err.empty());
}

TEST_CASE("a confirmation that cannot be had is refused at the start") {
  const Bank bank("[server]\non_error = 'stop'\n[snapshots]\nconfirm = 'replica'");
  const Ran ran = Run({"shardkeep", "check-config", bank.dir / "c.toml"});
  CHECK(ran.status == 2);
  CHECK_CONTAINS(ran.err, R"(c.toml:2: unknown key "on_error" in [server])");
  CHECK_CONTAINS(ran.err, R"(c.toml:4: confirm: "replica" needs a [replica] section)");
}

}  // namespace
}  // namespace shardkeep::test
