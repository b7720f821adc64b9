// examples/arena, as scripts/check-package has built it from the package, under the stock tools.
#include <httplib.h>
#include <shardkeep/persist/database.h>

#include <cstring>
#include <filesystem>

#include "base/at_scope_exit.h"
#include "cluster/replica/s3_server.h"

namespace shardkeep::test {
namespace {

class RunningArena : public Process {
 public:
  RunningArena(const std::string& program, const std::string& config, const Words& more = {})
      : Process(Joined({program, "serve", config}, more)), config_(config) {
    WaitFor("the arena",
            [&] { return Log().find("metrics at") != std::string::npos || !IsRunning(); });
    REQUIRE_MESSAGE(IsRunning(), Log());
    WaitForLog("arena is on port");
    WaitFor("its port", [&] { return Log().ends_with('\n'); });
  }

  [[nodiscard]] int NumberAfter(const std::string& text) const {
    return std::stoi(Log().substr(Log().find(text) + text.size()));
  }
  std::string Admin(Words words) const {  // NOLINT(modernize-use-nodiscard)
    words.insert(words.begin(), {"shardkeep", "admin", "--config", config_});
    return Output(words);
  }

 private:
  std::string config_;
};

class Gladiator {
 public:
  enum Op : char { kJoin, kBuy, kEnterVault, kLootVault, kChampion };
  static constexpr std::int64_t kRefused = -1;

  Gladiator(const RunningArena& arena, const std::string& name)
      : client_(arena.NumberAfter("arena is on port ")) {
    serial = Ask(kJoin, name);
  }

  std::int64_t Ask(Op op, const std::string& text = "") {
    REQUIRE(client_.Send(std::string{op, static_cast<char>(text.size())} + text));
    const std::string reply = client_.Read(5);
    std::uint32_t number = 0;
    std::memcpy(&number, &reply.at(1), sizeof number);
    return reply[0] == 0 ? number : kRefused;
  }

  std::int64_t serial = 0;

 private:
  Client client_;
};

std::int64_t PotionsIn(const std::string& path) {
  return std::ssize(JsonOutput({"savedump", "find", path, "--type", "Potion"}));
}

TEST_CASE(
    "drill: the arena example is scheduled, backed up, restored, killed, taken over and deployed") {
  const char* const program = std::getenv("SHARDKEEP_ARENA");  // NOLINT(concurrency-mt-unsafe)
  if (program == nullptr) {
    MESSAGE("SKIPPED: scripts/check-package builds the example, and runs this");
    return;
  }
  const S3Server s3;
  const TempDir dir;
  // Its regular snapshots are an hour apart, so only a commit can have saved a purchase.
  const std::string settings =
      "[game]\nport = 0\npotion_price = 30\n[metrics]\nlisten = '127.0.0.1:0'\n"
      "[replica]\nbucket = 'saves'\nendpoint = '" +
      s3.Endpoint() +
      "'\n[snapshots]\nevery = '1h'\n"
      "[[snapshots.schedule]]\nname = 'daily'\ncron = '@daily'\n";
  WriteFile(dir / "one.toml", "[world]\ndata = 'one'\n" + settings);
  WriteFile(dir / "two.toml", "[world]\ndata = 'two'\n" + settings);
  {
    Database old;  // Last saved two days ago, so that the schedule has a run to make up.
    old.Open({.directory = dir / "one",
              .wall_clock = [] { return WallNow() - std::chrono::hours(48); }});
    REQUIRE(old.Close().Saved());
  }
  std::optional<RunningArena> arena(std::in_place, program, dir / "one.toml");
  arena->WaitForLog("as daily");
  CHECK_CONTAINS(Output({"savedump", "snapshots", dir / "one"}), "daily");

  std::optional<Gladiator> ann(std::in_place, *arena, "ann");
  Gladiator bob(*arena, "bob");
  CHECK(ann->Ask(Gladiator::kBuy) == 1);
  CHECK(bob.Ask(Gladiator::kEnterVault) == 3);
  CHECK(ann->Ask(Gladiator::kEnterVault) == 3);
  CHECK(ann->Ask(Gladiator::kLootVault) == 1);
  CHECK(bob.Ask(Gladiator::kChampion) == ann->serial);
  CHECK_CONTAINS(arena->Admin({"save", "--name", "rich"}), "as rich");
  CHECK_CONTAINS(arena->Admin({"backup", dir / "backup"}), "verified");
  CHECK(PotionsIn(dir / "backup") == 4);  // Those in bob's vault are not saved.

  const std::string hero = std::to_string(ann->serial);
  const auto id_of = [&](const std::string& serial) {
    return IdOfRow(JsonOutput({"savedump", "show", dir / "one", serial}));
  };
  arena->Admin({"delete", id_of(Fields(dir / "one", hero).at("backpack").dump())});
  CHECK_CONTAINS(arena->Admin({"restore", id_of(hero), "--from", "rich", "--apply"}),
                 "Restored 5 objects");
  httplib::Client metrics("127.0.0.1", arena->NumberAfter("metrics at http://127.0.0.1:"));
  WaitFor("the game's metric", [&] {
    return metrics.Get("/metrics")->body.find("\narena_heroes 2\n") != std::string::npos;
  });
  CHECK_CONTAINS(metrics.Get("/metrics")->body, "shardkeep_conserved{quantity=\"gold\"} 170");
  CHECK(metrics.Get("/healthz")->status == 200);

  CHECK(ann->Ask(Gladiator::kBuy) == 5);
  CHECK(ann->Ask(Gladiator::kBuy) == 6);
  CHECK(ann->Ask(Gladiator::kBuy) == Gladiator::kRefused);
  arena->Stop(SIGKILL);
  CHECK(PotionsIn(dir / "one") == 6);
  CHECK_CONTAINS(Output({program, "admin", "--config", dir / "one.toml", "--offline", "run",
                         "grant", "ann", "50"}),
                 "granted 50 gold to ann\nsaved snapshot");

  CHECK_CONTAINS(Output({program, "check", "--config", dir / "one.toml"}), "pass their round trip");
  CHECK_CONTAINS(Output({program, "check-config", dir / "one.toml"}), "potion_price = 30");
  arena.emplace(program, dir / "one.toml");
  CHECK(Gladiator(*arena, "bob").Ask(Gladiator::kLootVault) == Gladiator::kRefused);
  CHECK(ann.emplace(*arena, "ann").Ask(Gladiator::kBuy) == 7);
  arena->Admin({"save"});
  WaitFor("the upload", [&] {
    const Json status = Json::parse(arena->Admin({"status", "--json"}));
    return status.at("replica").at("snapshot") == status.at("snapshot");
  });
  arena->Stop(SIGKILL);
  std::filesystem::remove_all(dir / "one");

  Output({"shardkeep", "pull", "--config", dir / "two.toml"});
  arena.emplace(program, dir / "two.toml", Words{"--take-over"});
  arena->WaitForLog("taking over s3://saves");
  CHECK(ann.emplace(*arena, "ann").Ask(Gladiator::kBuy) == 8);

  CHECK(ann->Ask(Gladiator::kEnterVault) == 3);
  const detail::AtScopeExit stop(
      [&] { Run({"shardkeep", "admin", "--data", dir / "two", "shutdown"}); });
  CHECK_CONTAINS(arena->Admin({"deploy"}), "the new build is serving");
  CHECK(arena->Wait().status == 0);
  CHECK(ann->Ask(Gladiator::kLootVault) == 2);  // Her second. It was unsaved, and has gone along.
  CHECK(Gladiator(*arena, "bob").serial == bob.serial);
  arena->Admin({"shutdown"});
  arena->WaitForLog("the replica has snapshot");
  MESSAGE("the arena has been taken over");
}

}  // namespace
}  // namespace shardkeep::test
