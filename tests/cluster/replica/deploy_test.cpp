// Deploys of a world that has a replica and a follower.
#include "cluster/replica/s3_server.h"
#include "server/deploy/market.h"

namespace shardkeep::test {
namespace {

TEST_CASE("a deploy sends the replica no new base, and its follower goes on") {
  NEEDS_S3_SERVER();
  const S3Server s3;
  Market market(
      "[snapshots]\nconfirm = 'replica'\n[replica]\nbucket = 'saves'\nprefix = 'm'\n"
      "endpoint = '" +
      s3.Endpoint() + "'\n");
  const RunningServer& server = market.Start();
  Traders traders(market, 3, std::chrono::milliseconds(1));
  const std::string standby = market.dir / "standby";
  Process follower({"shardkeep", "pull", "--config", market.config, "--data", standby, "--follow"});
  const auto bases = [&] {
    std::map<std::string, std::uint64_t> keys = detail::Bucket(s3.Access("m")).List("");
    std::erase_if(keys,
                  [](const auto& key) { return key.first.find("base") == std::string::npos; });
    return keys;
  };
  REQUIRE(traders.WaitForAnAnswerEach());
  const auto bases_before = bases();
  REQUIRE(!bases_before.empty());

  for (const int build : {1, 2, 2}) {
    market.Deploy(build);
    REQUIRE(traders.WaitForAnAnswerEach());
  }
  traders.StopAndCheck();
  CHECK(bases() == bases_before);
  const auto books_in = [](const std::string& path) {
    return Run({"savedump", "find", path, "--type", "Books", "--fields", "trades"}).out;
  };
  WaitFor("the follower", [&] {
    REQUIRE_MESSAGE(follower.IsRunning(), follower.Log());
    return books_in(standby) == books_in(market.data);
  });
  CHECK_MESSAGE(server.Log().find("replication is failing") == std::string::npos, server.Log());
  market.CheckLogIsClean();

  follower.Stop();
  market.Kill();
  market.data = standby;
  market.Start(2, {"--take-over"});
  traders.CheckNoTradeIsLost(market);
}

}  // namespace
}  // namespace shardkeep::test
