// Three real servers with replicas, and an exchange in a real store.
#include <filesystem>
#include <random>

#include "base/concat.h"
#include "cluster/replica/mock_store.h"
#include "exchange/courier.h"

namespace shardkeep::test {
namespace {

constexpr std::array kShardNames = {"a", "b", "c"};

class Shards {
 public:
  Shards() {
    for (const std::string name : kShardNames) {
      const std::string bucket = "bucket='saves'\nendpoint='" + s3.Endpoint() + "'\n";
      WriteFile(dir / name + ".toml",
                detail::Concat("[replica]\nprefix='", name, "'\n", bucket,
                               "[exchange]\nprefix='x'\nname='", name, "'\n", bucket,
                               Scaled(0, 1) == 0 ? "poll='100ms'\n" : ""));
      Start(name);
    }
    WaitFor("the worlds to meet", [&] { return Sum("worlds") == 6; });
  }

  void Start(const std::string& name) {
    servers.erase(name);
    servers.try_emplace(name, dir / name, Words{"--config", dir / name + ".toml", "--take-over"});
  }

  // Of a number in each one's status, or of a list's length.
  [[nodiscard]] std::size_t Sum(const std::string& key) const {
    std::size_t sum = 0;
    for (const auto& [name, server] : servers) {
      const Json value = server.Status().at("exchange").at(key);
      sum += value.is_array() ? value.size() : value.get<std::size_t>();
    }
    return sum;
  }

  // Has the player travel from wherever they are, unless they are on their way. Returns whether
  // they have set out.
  bool Send(const std::string& player, std::size_t hops) {
    for (std::size_t i = 0; i < kShardNames.size(); ++i) {
      Client client(servers.at(kShardNames.at(i)).port);
      if (!HasAccount(kShardNames.at(i), player)) continue;
      return client.Ask("login " + player + " pw").starts_with("ok") &&
             client.Ask(std::string("travel ") + kShardNames.at((i + hops) % 3)).starts_with("ok");
    }
    return false;
  }

  // By its save, since failed logins are limited.
  [[nodiscard]] bool HasAccount(const std::string& name, const std::string& player) const {
    return !JsonOutput({"savedump", "find", dir / name, "--where", "path=accounts/" + player})
                .empty();
  }

  void WaitUntilAllHaveArrived() const {
    WaitFor("the travellers", [&] { return Sum("in_transit") == 0; });
    for (const auto& [name, server] : servers) server.Admin({"save"});
  }

  S3Server s3;
  TempDir dir;
  std::map<std::string, RunningServer> servers;
};

// Reported, never asserted: see docs/shards.md.
void ReportTransferTime(Shards& shards) {
  std::vector<double> seconds;
  for (int i = 0; i < Scaled(2, 30); ++i) {
    const RunningServer& from = shards.servers.at("a");
    const std::string item = IdOn(from.Admin({"add", "Goods"}), "added");
    std::this_thread::sleep_for(std::chrono::milliseconds(i * 33));  // Out of step with the polls.
    const std::size_t before = shards.servers.at("b").Status().at("exchange").at("arrived");
    const auto start = std::chrono::steady_clock::now();
    Process transfer({"shardkeep", "admin", "--data", from.data, "transfer", item, "--to", "b"});
    WaitFor("the arrival",
            [&] { return shards.servers.at("b").Status().at("exchange").at("arrived") > before; });
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    CHECK(transfer.Wait().status == 0);
  }
  std::ranges::sort(seconds);
  MESSAGE("seconds until it arrives: median ", seconds[seconds.size() / 2], ", most ",
          seconds.back());
}

TEST_CASE("drill: players travel among three shards, through kills, an outage and a takeover") {
  NEEDS_S3_SERVER();
  Shards shards;
  const Words players = {"ann", "bob", "cat", "dan"};
  for (const std::string& player : players)
    REQUIRE(
        Client(shards.servers.at("a").port).Ask("register " + player + " pw").starts_with("ok"));
  shards.WaitUntilAllHaveArrived();
  const std::int64_t gold = 3 * GoldIn(shards.dir / "a");
  const Process bots_of_b = shards.servers.at("b").Bots(4, 300);
  const Process bots_of_c = shards.servers.at("c").Bots(4, 300);
  ReportTransferTime(shards);

  std::mt19937 random(7);
  int journeys = 0;
  const auto travel = [&] {
    for (const std::string& player : players) journeys += shards.Send(player, 1 + random() % 2);
  };
  for (int round = 0; round < Scaled(3, 40); ++round) {
    travel();
    std::this_thread::sleep_for(std::chrono::milliseconds(random() % 300));
    shards.Start("a");  // Which kills it first.
    shards.WaitUntilAllHaveArrived();
  }
  travel();
  shards.s3.Stop();
  travel();
  shards.s3.Start();
  shards.WaitUntilAllHaveArrived();

  travel();
  shards.servers.erase("b");
  std::filesystem::remove_all(shards.dir / "b");
  Output({"shardkeep", "pull", "--config", shards.dir / "b.toml", "--data", shards.dir / "b"});
  shards.Start("b");
  shards.WaitUntilAllHaveArrived();

  CHECK(journeys >= 12);
  std::int64_t gold_now = 0;
  for (const std::string name : kShardNames) {
    gold_now += GoldIn(shards.dir / name);
    CHECK_CONTAINS(Output({"savedump", "verify", shards.dir / name}), "ok\n");
  }
  CHECK(gold_now == gold);
  for (const std::string& player : players) {
    const auto is_there = [&](const char* name) { return shards.HasAccount(name, player); };
    REQUIRE(std::ranges::count_if(kShardNames, is_there) == 1);
    Client client(shards.servers.at(*std::ranges::find_if(kShardNames, is_there)).port);
    client.Ask("login " + player + " pw");
    CHECK_CONTAINS(client.Ask("inventory"), "a dagger");
  }
}

TEST_CASE("a log in a bucket is pruned, and a world that is behind that cannot add to it") {
  const MockStore store;
  const auto bucket =
      detail::ExchangeStore::InBucket(store.Access().location, [] { return false; });
  detail::ExchangeLog log(*bucket, "a.1");
  detail::Letter verdict{.stage = detail::TransferStage::kArrived, .author = "a", .peer = "b"};
  verdict.postmark.route = "b.2.a";
  for (std::uint64_t number = 1; number <= 40; ++number) {
    verdict.id = detail::TransferId{number};
    verdict.postmark.number = number;
    REQUIRE(log.Append(number, verdict));
  }
  for (int step = 0; step < 2; ++step) log.PruneSome(38, {{"b.2.a", 35}});
  CHECK(log.IsPrunedThrough(38));
  CHECK(!log.Append(38, verdict));
  CHECK(bucket->List("log/a.1") == Words{"39", "40"});
  CHECK(bucket->List("horizon/a.1") == Words{"38"});
  const detail::PrunedLog pruned = log.ReadPruned();
  CHECK(pruned.settled.at("b.2.a") == 35);
  CHECK(pruned.verdicts.size() == 3);
}

TEST_CASE("a world with nothing to do makes one request in a round, and writes nothing") {
  const MockStore store;
  const auto bucket =
      detail::ExchangeStore::InBucket(store.Access().location, [] { return false; });
  detail::Courier courier(*bucket, "a", detail::NewWorldId(), nullptr);
  REQUIRE(courier.Run({}).error == "");
  const std::pair<int, int> before(store.requests, store.puts);
  REQUIRE(courier.Run({}).error == "");
  CHECK(store.requests == before.first + 1);
  CHECK(store.puts == before.second);
}

}  // namespace
}  // namespace shardkeep::test
