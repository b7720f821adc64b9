// What a running server's replica costs, and how it fares in an outage, against a mock store.
#include <filesystem>

#include "cluster/replica/mock_store.h"
#include "support/bank.h"

namespace shardkeep::test {
namespace {

void LetSnapshotsPass(const RunningServer& server, const std::function<void()>& meanwhile) {
  const std::uint64_t later = server.Status().at("snapshot").get<std::uint64_t>() + 40;
  WaitFor("more snapshots", [&] {
    meanwhile();
    return server.Status().at("snapshot") >= later;
  });
}

std::string ReplicaHealthOf(const RunningServer& server) {
  return Client(server.PortAfter("metrics at http://127.0.0.1:"))
      .Ask("GET /healthz/replica HTTP/1.0\r\n\r");
}

TEST_CASE("an idle world writes nothing to its replica, and a busy one as replica.every allows") {
  MockStore store;
  const std::string settings =
      "[server]\ntick = '5ms'\ncommands_per_second = 1000\n[snapshots]\nevery = '10ms'\n" +
      store.Section();
  Bank bank(settings);
  RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  SaveAndUpload(server);
  const auto puts_during = [&](const std::function<void()>& play) {
    const int before = store.puts;
    LetSnapshotsPass(server, play);
    return store.puts - before;
  };
  CHECK(puts_during([] {}) <= 4);  // What a start has left to do.
  CHECK(server.Status().at("replica").at("lag_seconds") == 0);
  const int idle = store.puts;
  ann->Ask("deposit");
  WaitFor("an upload", [&] { return store.puts >= idle + 2; });

  WriteFile(bank.dir / "c.toml", settings + "every = '1h'");
  server.Admin({"reload"});
  CHECK(puts_during([&] { ann->Ask("deposit"); }) <= 4);
  CHECK(server.Status().at("replica").at("lag_seconds") > 0);
  server.Stop();
  Output({"shardkeep", "pull", "--config", bank.dir / "c.toml", "--data", bank.dir / "pulled"});
  CHECK(Fields(bank.dir / "pulled", "1") == Fields(bank.data, "1"));
}

TEST_CASE("a standby that takes over during an outage has the replica once the store is back") {
  MockStore store;
  const std::string settings =
      "[snapshots]\nevery = '50ms'\n[metrics]\nlisten = '127.0.0.1:0'\n" + store.Section();
  Bank primary(settings);
  Bank standby(settings);
  const auto pull = [&](const std::string& data, const std::string& at = "") {
    Output({"shardkeep", "pull", "--config", standby.dir / "c.toml", "--data", data, "--at", at});
    return Fields(data, "1").at("gold").get<int>();
  };
  RunningServer& old_server = primary.Start();
  const auto deposit_at = [](const Bank& bank, const std::string& greeting, int times) {
    const auto ann = bank.Join(greeting);
    for (int i = 0; i < times; ++i) ann->Ask("deposit");
    bank.server.value().Admin({"save"});
  };
  deposit_at(primary, "register ann", 1);
  SaveAndUpload(old_server);
  REQUIRE(pull(standby.data) == 1);
  deposit_at(primary, "login ann", 1);
  old_server.Stop();

  const Words guarded = {"--takeover-file", standby.dir / "take-over"};
  const Ran rebooted = Run({kBankProgram, "serve", "--config", standby.dir / "c.toml", "--port",
                            "0", guarded[0], guarded[1]});
  CHECK(rebooted.status == 2);
  CHECK_CONTAINS(rebooted.err, "make the file " + guarded[1]);

  store.outage = 503;
  WriteFile(guarded[1], "");
  standby.Start(guarded);
  CHECK_FALSE(std::filesystem::exists(guarded[1]));
  deposit_at(standby, "login ann", 5);
  standby.server.value().Stop(SIGKILL);
  store.outage = 0;
  const RunningServer& successor = standby.Start(guarded);
  SaveAndUpload(successor);
  WaitFor("good health", [&] { return ReplicaHealthOf(successor).starts_with("HTTP/1.1 200"); });
  CHECK(pull(standby.dir / "newest") == 6);
  const std::string left_behind =
      JsonOutput({"savedump", "info", primary.data}).at("snapshot").dump();
  CHECK(pull(standby.dir / "left", "before-takeover-" + left_behind) == 2);
  successor.WaitForLog("pull --at before-takeover-" + left_behind);

  const auto serve_primary = [&] {
    return Run({kBankProgram, "serve", "--config", primary.dir / "c.toml", "--port", "0"});
  };
  const Ran returned = serve_primary();
  CHECK(returned.status == 2);
  CHECK_CONTAINS(returned.err, "another server has taken over");
  store.outage = 503;  // It remembers that.
  CHECK_CONTAINS(serve_primary().err, "another server has taken the place of");
}

TEST_CASE("a primary that learns that it has been replaced says no more ok, and stops") {
  const MockStore store;
  Bank primary(store.Section());
  Bank standby(store.Section());
  RunningServer& old_server = primary.Start();
  const auto ann = primary.Join("register ann");
  SaveAndUpload(old_server);
  Output({"shardkeep", "pull", "--config", standby.dir / "c.toml"});
  const Ran tried = Run({kBankProgram, "serve", "--config", standby.dir / "c.toml", "--port", "0"});
  CHECK(tried.status == 2);
  CHECK_CONTAINS(tried.err, "add --take-over");
  SaveAndUpload(old_server);

  standby.Start({"--take-over"});
  WaitFor("the end of its service", [&] { return !ann->Ask("deposit").starts_with("ok"); });
  const Ran stopped = old_server.Wait();
  CHECK(stopped.status == 1);
  CHECK_CONTAINS(stopped.err, "So this server serves nobody");
  CHECK(primary.server.emplace(primary.data, Words{"--drop-replica"}, kBankProgram).IsRunning());
}

TEST_CASE("a backup that takes over has the replica, which keeps the play that it lacks") {
  const MockStore store;
  Bank primary(store.Section());
  Bank restored(store.Section());
  RunningServer& old_server = primary.Start();
  const auto ann = primary.Join("register ann");
  old_server.Admin({"backup", restored.data});
  ann->Ask("deposit");
  SaveAndUpload(old_server);
  old_server.Stop();
  const RunningServer& successor = restored.Start({"--take-over"});
  SaveAndUpload(successor);
  successor.WaitForLog("pull --at before-takeover-");
  Output({"shardkeep", "pull", "--config", restored.dir / "c.toml", "--data",
          restored.dir / "pulled"});
  CHECK(Fields(restored.dir / "pulled", "1").at("gold") == 0);
}

TEST_CASE("an older backup can take over from one that has taken over") {
  const MockStore store;
  Bank primary(store.Section());
  Bank monday(store.Section());
  Bank tuesday(store.Section());
  RunningServer& server = primary.Start();
  for (const Bank* day : {&monday, &tuesday}) server.Admin({"backup", day->data});
  SaveAndUpload(server);
  server.Stop();
  for (Bank* day : {&tuesday, &monday}) {
    RunningServer& successor = day->Start({"--take-over"});
    SaveAndUpload(successor);
    CHECK(successor.Stop().status == 0);
  }
}

TEST_CASE("a rescued world goes on with its replica") {
  const MockStore store;
  Bank bank("[snapshots]\nevery = '20ms'\n" + store.Section());
  RunningServer& server = bank.Start();
  const auto ann = bank.Join("register ann");
  SaveAndUpload(server);
  std::filesystem::rename(bank.data, bank.dir / "old");
  CHECK(server.Wait().status == 1);
  std::filesystem::rename(bank.data + ".rescue-1", bank.data);
  SaveAndUpload(bank.Start());
}

}  // namespace
}  // namespace shardkeep::test
