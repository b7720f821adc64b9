// How long each repair of a live world takes, and the longest that a player waits meanwhile.
#include "history/act_revert.h"
#include "served_world.h"

namespace shardkeep::bench {
namespace {

constexpr const char* kNotTheTreasury = "serial!=0x40000000";  // The sample game refuses that.

std::string NewestAct(const Server& server) {
  detail::StoreReader store(FileSystem::Real(), server.Data());
  return std::to_string(detail::FindFirstOfAct(store, store.Select("")));
}

}  // namespace

void MeasureRepair(const std::string& work, Results& results) {
  constexpr int kRounds = 3;
  const double load = TimeLoad(work + "/world");
  const Server server(work + "/world", "-repaired");
  Player player;
  player.Ask("register ann secret");

  std::map<std::string, Samples> times;
  std::map<std::string, Samples> waits;
  const auto measure = [&](const std::string& name, const std::vector<std::string>& command) {
    waits[name].push_back(
        player.LongestWaitDuring([&] { times[name].push_back(server.Admin(command)); }));
  };
  for (int round = 0; round < kRounds; ++round) {
    const std::string name = fmt::format("round{}", round);
    waits["no_repair"].push_back(
        player.LongestWaitDuring([] { std::this_thread::sleep_for(std::chrono::seconds(2)); }));
    Player().Ask(fmt::format("register {} secret", name));
    server.Admin({"save", "--name", name});
    measure("update", {"update", "--type", "Item", "--where", kNotTheTreasury, "--set", "hue+=1",
                       "--again", "--apply"});
    measure("revert_of_update", {"revert", "--id", NewestAct(server), "--partly", "--apply"});
    measure("scrubbed_backup", {"backup", fmt::format("{}/{}", work, name), "--scrubbed"});
    measure("erasure", {"erase", name, "--apply"});
  }
  for (const auto& [name, samples] : times)
    results.ratios.emplace_back(name + "_over_load", results.Add(name, samples) / load);
  const double usual = Median(waits["no_repair"]);
  for (const auto& [name, samples] : waits) {
    const double wait = results.Add(name + "_wait", samples);
    if (name != "no_repair") results.ratios.emplace_back(name + "_wait_over_usual", wait / usual);
  }
}

}  // namespace shardkeep::bench
