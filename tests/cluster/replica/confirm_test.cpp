// Replies that wait for the replica, from the real server and a real store.
#include <filesystem>
#include <set>

#include "cluster/replica/s3_server.h"
#include "support/bank.h"

namespace shardkeep::test {
namespace {

std::string ConfirmingBy(const std::string& confirm, const S3Server& s3) {
  return "[server]\ncommands_per_second = 1000000\n[snapshots]\nconfirm = '" + confirm +
         "'\n[replica]\nbucket = 'saves'\nprefix = '" + confirm + "'\nendpoint = '" +
         s3.Endpoint() + "'";
}

TEST_CASE("with confirm = replica, every ok outlasts the loss of the primary's disk") {
  NEEDS_S3_SERVER();
  S3Server s3;
  Bank bank(ConfirmingBy("replica", s3));
  for (int loss = 0; loss < Scaled(3, 30); ++loss) {
    RunningServer& server = bank.Start({"--take-over"});
    Depositors bots(bank, loss == 0 ? "register" : "login");
    bots.WaitForAnAnswerEach();
    std::this_thread::sleep_for(std::chrono::milliseconds(150 + 37 * loss % 200));
    server.Stop(SIGKILL);
    std::filesystem::remove_all(bank.data);
    Output({"shardkeep", "pull", "--config", bank.dir / "c.toml", "--data", bank.data});
    REQUIRE(bots.MissingFrom(bank.data) == 0);
  }

  RunningServer& server = bank.Start({"--take-over"});
  const auto ann = bank.Join("register ann");
  const auto bob = bank.Join("register bob");
  s3.Stop();
  ann->Send("deposit\n");
  server.WaitForLog("replication is failing");
  CHECK_CONTAINS(bob->Ask("deposit"), "error the server cannot save just now");
  CHECK(server.Stop().status == 0);
  CHECK_CONTAINS(ann->Reply(), "a command that has had no answer may or may not last");
}

TEST_CASE("commits that need only the disk go up about once a second") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  Bank bank(ConfirmingBy("disk", s3));
  RunningServer& server = bank.Start();
  WaitFor("the first upload", [&] { return server.Status().at("replica").at("snapshot") > 0; });
  const auto start = std::chrono::steady_clock::now();
  const Depositors bots(bank, "register");
  std::set<std::uint64_t>
      uploads;  // Enough that the few which a start sends at once are a minority.
  for (Json status = server.Status(); uploads.size() < 9 || status.at("snapshots") < 200;
       status = server.Status())
    uploads.insert(status.at("replica").at("snapshot").get<std::uint64_t>());
  const auto seconds = (std::chrono::steady_clock::now() - start) / std::chrono::seconds(1);
  server.Stop(SIGKILL);
  CHECK(std::ssize(uploads) <= 3 + 2 * seconds);
}

}  // namespace
}  // namespace shardkeep::test
