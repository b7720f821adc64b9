// savedump serve: how soon it answers, and whether its memory stays level while it follows a world.
#include <httplib.h>
#include <sys/wait.h>

#include <csignal>
#include <iostream>

#include "base/concat.h"
#include "bench.h"

namespace shardkeep::bench {
namespace {

constexpr const char* kToken = "the-token-of-the-benchmark";

std::string WriteToken(const std::string& path) {
  FileSystem::Real().Open(path, FileSystem::Mode::kCreate)->Write(0, detail::AsBytes(kToken));
  return path;
}

class Explorer {
 public:
  explicit Explorer(const std::string& world)
      : process_(Spawn({"savedump", "serve", world, "--port", std::to_string(kPort), "--token-file",
                        WriteToken(world + ".token")})) {
    client_.set_bearer_token_auth(kToken);
    for (int tries = 0; tries < 100 && !client_.Get("/"); ++tries)
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  Explorer(const Explorer&) = delete;
  Explorer& operator=(const Explorer&) = delete;
  ~Explorer() {
    ::kill(process_, SIGTERM);
    ::waitpid(process_, nullptr, 0);
  }

  // These ask what the page asks, but one thing after another, and give the milliseconds.
  double WholeMap() { return Ask({"info", "map?area=0,0,6000,4000&squares=370&limit=1000"}); }
  double CloseMap() { return Ask({"info", "map?area=3000,2000,3400,2250&squares=370&limit=1000"}); }
  double ObjectPage(Serial serial) {
    const std::string object = "?serial=" + ToString(serial);
    return Ask({"info", "locate" + object, "show" + object + "&as-text",
                "tree" + object + "&depth=1&limit=201", "refs" + object + "&limit=51"});
  }
  double History(Serial serial) { return Ask({"history?limit=11&serial=" + ToString(serial)}); }
  double Dealings(Serial serial) { return Ask({"dealings?limit=11&serial=" + ToString(serial)}); }

  [[nodiscard]] double Mib() const { return StatusMib("VmRSS:", std::to_string(process_)); }

 private:
  static constexpr int kPort = 18'593;

  double Ask(const std::vector<std::string>& requests) {
    return Time([&] {
      for (const std::string& request : requests) {
        const httplib::Result result = client_.Get("/api/" + request);
        if (!result || result->status != 200)
          throw Error(request + " failed: " + (result ? result->body : "there was no answer"));
      }
    });
  }

  pid_t process_;
  httplib::Client client_{"127.0.0.1", kPort};
};

void MeasureAnswers(Explorer& explorer, const std::string& world, const std::string& age, int times,
                    Results& results) {
  const double load = results.Add("load_" + age, Repeat(5, [&] { return TimeLoad(world); }));
  const auto measure = [&](const std::string& name, const std::function<double()>& ask) {
    const std::string label = detail::Concat(name, "_", age);
    results.ratios.emplace_back(label + "_over_load",
                                results.Add(label, Repeat(times, ask)) / load);
  };
  std::uint32_t turn = 0;
  const auto next_object = [&] {  // Mobiles and items by turns.
    ++turn;
    return Serial{ToNumber(FirstSerial(turn % 2 == 0 ? EntityKind::kMobile : EntityKind::kItem)) +
                  turn};
  };
  measure("whole_map", [&] { return explorer.WholeMap(); });
  measure("close_map", [&] { return explorer.CloseMap(); });
  measure("object_page", [&] { return explorer.ObjectPage(next_object()); });
  measure("history", [&] { return explorer.History(next_object()); });
  measure("dealings", [&] { return explorer.Dealings(Serial{++turn}); });
}

// An hour's snapshots, one after another, with a live map and a live object's page asked for after
// each. They come some twenty times as fast as in play, so the history is cut to match.
void FollowForAnHour(Explorer& explorer, const std::string& world, Results& results) {
  constexpr std::size_t kSnapshots = 3600;
  constexpr std::size_t kEditsPerSnapshot = 2000;
  Shard shard;
  shard.Open({.directory = world, .retention = {std::chrono::seconds(45), 0, 0, 0}});
  GameLoop game(shard);
  Samples follows;
  Samples memory;
  for (std::size_t i = 0; i < kSnapshots; ++i) {
    game.EditRandom(kEditsPerSnapshot);
    shard.Transact({.action = "drop"}, [&] {
      shard.MoveTo(shard.Create<Item>(), 0, {3100, 2100 + static_cast<int>(i), 0});
    });
    shard.EndTick(std::chrono::seconds(1));
    Require(shard.SaveNow());
    follows.push_back(explorer.CloseMap() + explorer.ObjectPage(FirstSerial(EntityKind::kMobile)));
    memory.push_back(explorer.Mib());
  }
  Require(shard.Close());
  results.Add("follow_one_snapshot", follows);
  for (std::size_t quarter = 0; quarter < 4; ++quarter) {
    const auto samples = std::span(memory).subspan(quarter * kSnapshots / 4, kSnapshots / 4);
    results.sizes.emplace_back(detail::Concat("explorer_peak_mib_in_quarter_", quarter + 1),
                               std::ranges::max(samples));
  }
}

}  // namespace

void MeasureExplorer(const std::string& work, int times, Results& results) {
  const std::string world = work + "/world";
  Explorer explorer(world);
  results.Add("first_map", {explorer.WholeMap()});
  MeasureAnswers(explorer, world, "new", times, results);
  std::cerr << "following the world\n";
  FollowForAnHour(explorer, world, results);
  explorer.WholeMap();
  MeasureAnswers(explorer, world, "aged", times, results);
}

}  // namespace shardkeep::bench
