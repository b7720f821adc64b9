// How long a player waits when a new build comes: by a deploy, and by a restart.
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/asio/ip/tcp.hpp>
#include <filesystem>
#include <future>
#include <thread>

#include "base/whole_file.h"
#include "bench.h"

namespace shardkeep::bench {
namespace {

using namespace std::chrono_literals;

constexpr const char* kGamePort = "18594";
constexpr std::string_view kFirstBuild = "shardkeep-bench-game-1";
constexpr std::string_view kSecondBuild = "shardkeep-bench-game-2";

class Player {
 public:
  // Returns once the server has answered.
  Player() {
    const Clock::time_point deadline = Clock::now() + 2min;
    for (stream_.connect("127.0.0.1", kGamePort); !stream_;
         stream_.connect("127.0.0.1", kGamePort)) {
      if (Clock::now() > deadline) throw Error("the server has not started");
      stream_.clear();
      std::this_thread::sleep_for(1ms);
    }
    Ask("ping");
  }

  void Ask(const std::string& command) {
    stream_ << command << '\n' << std::flush;
    for (std::string line; std::getline(stream_, line);) {
      if (line.starts_with("ok")) return;
      if (line.starts_with("error")) throw Error(fmt::format("{}: {}", command, line));
    }
    throw Error("the server has closed a connection");
  }

  // Each step changes the world, so its reply waits for the disk.
  double LongestWaitDuring(const std::function<void()>& work) {
    std::future<void> done = std::async(std::launch::async, work);
    double longest = 0;
    while (done.wait_for(1ms) != std::future_status::ready) {
      for (const char* const step : {"walk n", "walk s"})
        longest = std::max(longest, Time([&] { Ask(step); }));
    }
    done.get();
    return longest;
  }

 private:
  boost::asio::ip::tcp::iostream stream_;
};

// This process adopts each new build, so that it can wait for the last of them.
class Server {
 public:
  explicit Server(const std::string& world) : data_(world + "-deployed") {
    if (::prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) throw Error("cannot adopt processes");
    std::filesystem::copy(world, data_);
    const std::string settings = "[server]\ncommands_per_second = 1000000\n";
    WriteAndSync(data_ + ".toml", detail::AsBytes(settings));
    ::sync();  // Or the copy would hold up the first commits.
    Start();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): only a lack of memory.
  ~Server() {
    detail::IfPossible([&] { Stop(); });
  }

  void Start() const {
    Spawn({std::string(kFirstBuild), "serve", "--data", data_, "--config", data_ + ".toml",
           "--port", kGamePort});
  }

  void Stop() const {
    Spawn({"shardkeep", "admin", "--data", data_, "shutdown"});
    while (::wait(nullptr) > 0) continue;
  }

  // With a second after it, in which the new build saves what it has upgraded.
  void Deploy(std::string_view build, const std::vector<std::string>& flags = {}) const {
    std::vector<std::string> words = {"shardkeep", "admin",  "--data",
                                      data_,       "deploy", ProgramPath(build)};
    words.insert(words.end(), flags.begin(), flags.end());
    TimeProgram(words);
    std::this_thread::sleep_for(1s);
  }

 private:
  std::string data_;
};

}  // namespace

void MeasureDeploy(const std::string& work, Results& results) {
  constexpr int kRounds = 5;
  const Server server(work + "/world");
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
    measure("no_deploy", [] { std::this_thread::sleep_for(2s); });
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
