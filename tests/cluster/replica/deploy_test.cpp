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
  // So large that the trades bring no compaction.
  CHECK(market.Join("register porter")->Ask("stock 30000") == "ok\n");
  market.Admin({"save", "--full"});
  Traders traders(market, 3, std::chrono::milliseconds(1), 1);
  const std::string standby = market.dir / "standby";
  Process follower({"shardkeep", "pull", "--config", market.config, "--data", standby, "--follow"});
  const auto bases = [&] {
    std::map<std::string, std::uint64_t> keys = detail::Bucket(s3.Access("m")).List("");
    std::erase_if(keys,
                  [](const auto& key) { return key.first.find("base") == std::string::npos; });
    return keys;
  };
  WaitFor("the large base", [&] {
    return std::ranges::any_of(bases(), [](const auto& key) { return key.second > 10'000; });
  });
  const auto bases_before = bases();

  for (const int build : {1, 2, 2}) {
    market.Deploy(build);
    REQUIRE(traders.WaitForAnAnswerEach());
  }
  traders.StopAndCheck();
  for (const auto& base : bases()) CHECK_MESSAGE(bases_before.contains(base.first), base.first);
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
