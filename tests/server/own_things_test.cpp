// What a Game adds to the server, and admin --offline.
#include "support/bank.h"

namespace shardkeep::test {
namespace {

Ran Offline(const Bank& bank, Words words, const std::string& program = kBankProgram) {
  words.insert(words.begin(), {program, "admin", "--offline", "--data", bank.data});
  return Run(words);
}

TEST_CASE("a game's settings are checked, printed and reloaded with the rest of the config") {
  Bank bank("[game]\nmotto = 'sound'\nbonus = 99\n");
  const std::string config = bank.dir / "c.toml";
  CHECK_CONTAINS(Output({kBankProgram, "check-config", config}),
                 "[game]\nmotto = \"sound\"\nbonus = 99\n");
  CHECK_CONTAINS(Output({"shardkeep", "check-config", "--config", config}),
                 "[game] is not checked here");
  CHECK_CONTAINS(Run({"shardkeep", "serve", "--config", config}).err,
                 "this program has no such settings");
  const RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  CHECK(ann->Ask("motto") == "ok sound\n");

  WriteFile(config, "[game]\nmotto = 'rash'\nbonus = 100\nmoto = 1\n");
  const Ran refused = server.TryAdmin({"reload"});
  CHECK_CONTAINS(refused.err, "c.toml:3: bonus: must be a whole number from 0 to 99");
  CHECK_CONTAINS(refused.err, "c.toml:4: unknown key \"moto\" in [game]; did you mean motto");
  CHECK(ann->Ask("motto") == "ok sound\n");
  WriteFile(config, "[game]\nbonus = 99\n");
  server.Admin({"reload"});
  CHECK(ann->Ask("motto") == "ok safe\n");

  server.Admin({"shutdown"});
  CHECK_CONTAINS(Output({"savedump", "export", bank.data}), "closed/with-0");
}

TEST_CASE("a reply can come later, from another thread, and the player's next commands wait") {
  Bank bank;
  const RunningServer& server = bank.Start();
  const auto wait_for_applications = [&](int count) {
    WaitFor("the applications",
            [&] { return server.Status().at("game").at("bank_applications") == count; });
  };
  auto ann = bank.Join("register ann");
  ann->Send("apply now\nbalance\n");
  wait_for_applications(1);
  CHECK(Output({"shardkeep", "admin", "--data", bank.data, "run", "approve"}) == "approved 1\n");
  CHECK(ann->Reply() == "  received\nok 1\n");
  CHECK(ann->Reply() == "ok 1\n");

  CHECK(ann->Ask("apply fail") == "error the form is wrong\n");
  server.Admin({"run", "approve"});
  CHECK(ann->Ask("apply forget") == "error that failed; the server's log says why\n");
  CHECK(ann->Ask("balance") == "ok 1\n");
  server.WaitForLog("its LaterReply was destroyed with no Finish");

  ann->Send("apply now\n");
  wait_for_applications(1);
  server.Admin({"kick", "ann"});
  ann = nullptr;
  server.Admin({"run", "approve"});
  ann = bank.Join("login ann");
  CHECK(ann->Ask("balance") == "ok 2\n");

  ann->Send("apply now\n");  // It outlives the server.
  wait_for_applications(1);
  const Ran stopped = bank.server->Stop();
  CHECK(stopped.status == 1);
  CHECK_CONTAINS(stopped.err, "the command apply, by ann, is half done");
}

TEST_CASE("a clean stop waits for the second half of a command") {
  Bank bank("[game]\nbonus = 98");  // Its shutdown hook approves what is left.
  const RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  const auto bob = bank.Join("register bob");
  ann->Send("hue 1\napply slowly\n");
  CHECK(ann->Reply() == "ok\n");
  bob->Send("apply now\n");
  WaitFor("it", [&] { return server.Status().at("game").at("bank_applications") == 1; });
  CHECK(bank.server->Stop().status == 0);
  CHECK(ann->Reply() == "  received\nok 1\n");
  CHECK(Fields(bank.data, "1").at("gold") == 1);
  CHECK(Fields(bank.data, "2").at("gold") == 1);
}

TEST_CASE("the gold of an account is conserved with the rest, and is in the ledger") {
  Bank bank;
  const RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  CHECK(ann->Ask("credit 1").starts_with("error that failed"));
  server.WaitForLog("credit would make 1 gold that it does not mint");
  CHECK(ann->Ask("credit -1 paid").starts_with("error that failed"));
  server.WaitForLog("credit would take the gold of Account");
  CHECK(ann->Ask("deposit") == "ok 1\n");
  CHECK(ann->Ask("credit 1 paid") == "ok 1\n");
  CHECK(ann->Ask("balance") == "ok 0\n");
  server.Admin({"save"});
  CHECK(JsonOutput({"savedump", "log", bank.data, "--action", "credit"}).size() == 1);
}

TEST_CASE("the rest of a confirmed command is not undone when saving has begun to fail") {
  Bank bank("[snapshots]\nconfirm = 'disk'\nevery = '50ms'\n");
  const RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  ann->Send("apply now\n");
  WaitFor("the application",
          [&] { return server.Status().at("game").at("bank_applications") == 1; });
  server.LimitFileSize(1);
  WaitFor("a failure", [&] { return !server.Status().at("save_error").is_null(); });
  server.Admin({"run", "approve"});
  WaitFor("the deposit",
          [&] { return server.Status().at("conserved").at("gold").at("total") == 1; });
  server.LimitFileSize(std::nullopt);
  CHECK(ann->Reply() == "  received\nok 1\n");
}

TEST_CASE("a game can kick a player, unless that is undone, and can do without the text port") {
  Bank bank;
  const RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  const auto bob = bank.Join("register bob");
  CHECK(ann->Ask("eject 2 oops") == "error never mind\n");
  CHECK(bob->Ask("balance") == "ok 0\n");
  CHECK(ann->Ask("eject 2") == "ok\n");
  CHECK(bob->Reply().empty());
  CHECK(bob->events == "* the guard shows you out\n");
  WaitFor("the logout", [&] { return server.Status().at("players") == 1; });

  // The port that its config names is in use, so a server that opened it would not start.
  WriteFile(bank.dir / "shut.toml",
            "[server]\nlisten = '127.0.0.1:" + std::to_string(server.port) + "'\n");
  Process shut({"env", "BANK_HAS_NO_DOOR=1", kBankProgram, "serve", "--config",
                bank.dir / "shut.toml", "--data", bank.dir / "shut"});
  shut.WaitForLog("running, with no port for players");
  CHECK(shut.Stop().status == 0);
}

TEST_CASE("admin --offline mends a stopped world, and writes only if the command has worked") {
  Bank bank;
  CHECK_CONTAINS(Offline(bank, {"show", "1"}).err, "holds no world");
  bank.Start();
  CHECK(bank.Join("register ann")->Ask("deposit") == "ok 1\n");
  CHECK_CONTAINS(Offline(bank, {"show", "1"}).err, "a server is running on");
  const std::string fuse =
      IdOn(bank.server->Admin(
               {"add", "Fuse", "--in", IdOn(bank.server->Admin({"add", "Container"}), "added")}),
           "added");
  bank.server->Admin({"save", "--name", "lit"});
  bank.server->Stop();

  const std::string before = Fingerprint(bank.data);
  CHECK_CONTAINS(Offline(bank, {"show", "1"}).out, "gold");
  CHECK_CONTAINS(Offline(bank, {"run"}).out, "admin run bonus SERIAL [THEN]\n");
  CHECK_CONTAINS(Offline(bank, {"set", "1:1", "gold", "much"}).err, "much");
  CHECK_CONTAINS(Offline(bank, {"run", "bonus", "1", "oops"}).err, "never mind");
  CHECK_CONTAINS(Offline(bank, {"run", "bonus"}).err, "usage: admin run bonus SERIAL");
  CHECK_CONTAINS(Offline(bank, {"run", "bonsu", "1"}).err, "did you mean bonus");
  CHECK(Offline(bank, {"status"}).status == 2);
  CHECK_CONTAINS(Offline(bank, {"set", "1:1", "hue", "3"}, "shardkeep").err,
                 "lacks types that the world has: Customer, Fuse");
  CHECK_CONTAINS(Offline(bank, {"backup", bank.dir / "copy"}).out, "verified");
  CHECK(Fingerprint(bank.data) == before);

  CHECK_CONTAINS(Offline(bank, {"set", "1:1", "gold", "40"}).out, "\nsaved snapshot");
  CHECK(Offline(bank, {"run", "bonus", "1"}).status == 0);
  CHECK(Offline(bank, {"attach", "ann", "1:1"}).status == 0);
  const std::string box = Fields(bank.data, fuse).at("parent").dump() + ":1";
  CHECK(Offline(bank, {"delete", fuse}).status == 0);
  CHECK_CONTAINS(Offline(bank, {"restore", box, "--from", "lit", "--apply"}).out,
                 "Restored 1 objects");
  CHECK(Fields(bank.data, box).at("children").size() == 1);
  bank.Start();
  CHECK(bank.Join("login ann")->Ask("balance") == "ok 41\n");
}

}  // namespace
}  // namespace shardkeep::test
