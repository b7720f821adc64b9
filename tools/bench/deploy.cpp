// How long a player waits when a new build comes: by a deploy, and by a restart.
#include "served_world.h"

namespace shardkeep::bench {

void MeasureDeploy(const std::string& work, Results& results) {
  constexpr int kRounds = 5;
  const Server server(work + "/world", "-deployed");
  Player founder;
  founder.Ask("register ann secret");
  founder.Ask("conjure");

  std::map<std::string, Samples> waits;
  for (int round = 0; round < kRounds; ++round) {
    std::optional<Player> player;
    waits["restart"].push_back(Time([&] {
      server.Stop();
      server.Start();
      player.emplace();
    }));
    player->Ask("login ann secret");
    const auto measure = [&](const std::string& name, const std::function<void()>& deploy) {
      waits[name].push_back(player->LongestWaitDuring(deploy));
    };
    measure("no_deploy", [] { std::this_thread::sleep_for(std::chrono::seconds(2)); });
    measure("deploy", [&] { server.Deploy(kFirstBuild); });
    measure("upgrade", [&] { server.Deploy(kSecondBuild); });
    measure("rollback", [&] { server.Deploy(kFirstBuild, {"--drop-newer-fields"}); });
  }

  const double restart = Median(waits["restart"]);
  for (const auto& [name, samples] : waits) {
    const double wait = results.Add(name + "_wait", samples);
    if (name != "restart") results.ratios.emplace_back(name + "_wait_over_restart", wait / restart);
  }
}

}  // namespace shardkeep::bench
