// Runs the builds of tests/server/deploy/game.cpp, and keeps count of what their traders are told.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>
#include <filesystem>
#include <sstream>
#include <thread>

#include "support/programs.h"

namespace shardkeep::test {

inline std::string MarketBuild(int build) {
  return SHARDKEEP_TEST_GAMES "/market_" + std::to_string(build);
}

// A new build outlives its parent. This process adopts it, so as to end it and wait for it.
class Market {
 public:
  explicit Market(const std::string& settings = "") {
    REQUIRE(::prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    ::setenv("MARKET_HOME", (dir / "").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
    Configure(settings);
  }
  Market(const Market&) = delete;
  Market& operator=(const Market&) = delete;
  ~Market() { Kill(); }

  void Configure(const std::string& settings) const {
    WriteFile(config, "[server]\ncommands_per_second = 1000000\n" + settings);
  }

  RunningServer& Start(int build = 1, const Words& more = {}) {
    Kill();
    return first.emplace(data, Joined({"--config", config}, more), MarketBuild(build));
  }

  [[nodiscard]] Words AdminCommand(const Words& words) const {
    return Joined({"shardkeep", "admin", "--data", data}, words);
  }
  std::string Admin(const Words& words) const {  // NOLINT(modernize-use-nodiscard)
    return Output(AdminCommand(words));
  }
  [[nodiscard]] Json Status() const { return JsonOutput(AdminCommand({"status"})); }
  [[nodiscard]] Words DeployCommand(int build, const Words& more = {}) const {
    return AdminCommand(Joined({"deploy", MarketBuild(build)}, more));
  }
  std::string Deploy(int build, const Words& more = {}) const {  // NOLINT(modernize-use-nodiscard)
    return Output(DeployCommand(build, more));
  }

  // `greeting` is "register NAME" or "login NAME".
  [[nodiscard]] std::unique_ptr<Client> Join(const std::string& greeting) const {
    auto client = std::make_unique<Client>(first->port);
    REQUIRE(client->Ask(greeting + " pw").starts_with("ok"));
    return client;
  }

  // All of the servers that have been started, oldest first.
  [[nodiscard]] std::vector<pid_t> Processes() const {
    std::istringstream lines(
        std::filesystem::exists(dir / "processes") ? ReadFile(dir / "processes") : "");
    return {std::istream_iterator<pid_t>(lines), {}};
  }

  // It signals only children of this process, whose IDs cannot have been reused.
  void Kill() {
    if (first && first->IsRunning()) ::kill(first->Id(), SIGKILL);
    while (first && first->IsRunning()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    for (const pid_t process : Processes()) {
      if (::waitpid(process, nullptr, WNOHANG) == 0 && ::kill(process, SIGKILL) == 0)
        ::waitpid(process, nullptr, 0);
    }
    std::filesystem::remove(dir / "processes");
  }

  // Every build writes to the first one's log.
  void CheckLogIsClean() const {
    const std::string log = first->Log();
    for (const char* const trouble : {"Sanitizer", "runtime error:", "invariant"})
      CHECK_MESSAGE(log.find(trouble) == std::string::npos, log);
  }

  TempDir dir;
  std::string data = dir / "data";
  std::string config = dir / "c.toml";
  std::optional<RunningServer> first;
};

// They trade until they are stopped or cut off, each with two commands on their way.
class Traders {
 public:
  // `others` is how many more accounts the market has.
  Traders(const Market& market, std::size_t count, std::chrono::milliseconds pause,
          std::size_t others = 0)
      : total_("ok " + std::to_string(1000 * (count + others)) + "\n"), bots_(count) {
    for (std::size_t i = 0; i < count; ++i) bots_[i].client = market.Join("register " + NameOf(i));
    for (Bot& bot : bots_) bot.thread = std::jthread([&bot, pause, this] { Play(bot, pause); });
  }
  Traders(const Traders&) = delete;
  Traders& operator=(const Traders&) = delete;
  ~Traders() { Stop(); }

  // Returns false if some have been cut off instead.
  bool WaitForAnAnswerEach() {
    for (Bot& bot : bots_) bot.is_awaited = true;
    for (const Bot& bot : bots_)
      WaitFor("a trade", [&] { return !bot.is_awaited || bot.has_ended; });
    return std::ranges::none_of(bots_, [](const Bot& bot) { return bot.has_ended.load(); });
  }

  // Each trade has been answered once and in order, and so has each timer that it has started.
  void StopAndCheck() {
    Stop();
    for (Bot& bot : bots_) {
      REQUIRE(bot.surprise == "nothing");
      std::string settled;
      for (int number = 1; number <= bot.told; ++number)
        settled += "* settled " + std::to_string(number) + "\n";
      WaitFor("the timers", [&] {
        REQUIRE(bot.client->Ask("trades") == "ok " + std::to_string(bot.told) + "\n");
        return bot.client->events.ends_with("* settled " + std::to_string(bot.told) + "\n");
      });
      CHECK(bot.client->events.substr(bot.client->events.find("* settled")) == settled);
    }
    CHECK(bots_[0].client->Ask("total") == total_);
  }

  // For a server that has been started since they were cut off.
  void CheckNoTradeIsLost(const Market& market) {
    Stop();
    for (std::size_t i = 0; i < bots_.size(); ++i) {
      CHECK_MESSAGE(!bots_[i].surprise.starts_with("ok"), bots_[i].surprise);
      const auto client = market.Join("login " + NameOf(i));
      CHECK(std::stoi(client->Ask("trades").substr(3)) >= bots_[i].told.load());
      CHECK(client->Ask("total") == total_);
    }
  }

 private:
  struct Bot {
    std::unique_ptr<Client> client;
    std::atomic<int> told = 0;
    std::atomic<bool> is_awaited = false;
    std::atomic<bool> has_ended = false;
    std::string surprise = "nothing";
    std::jthread thread;
  };

  static std::string NameOf(std::size_t index) { return "bot" + std::to_string(index); }

  void Play(Bot& bot, std::chrono::milliseconds pause) const {
    for (int sent = 0; !is_stopping_ || bot.told < sent;) {
      for (; !is_stopping_ && sent < bot.told + 2; ++sent)
        bot.client->Send((sent % 16 == 5 ? "haggle " : "trade ") + std::to_string(sent + 1) + "\n");
      if (bot.told == sent) break;
      const std::string reply = bot.client->Reply();
      if (reply != "ok " + std::to_string(bot.told + 1) + "\n") {
        bot.surprise = reply.ends_with('\n') ? reply : "the end of the connection";
        break;
      }
      ++bot.told;
      bot.is_awaited = false;
      std::this_thread::sleep_for(pause);
    }
    bot.has_ended = true;
  }

  void Stop() {
    is_stopping_ = true;
    for (Bot& bot : bots_) bot.thread = {};
  }

  std::string total_;  // The reply that tells of all gold.
  std::atomic<bool> is_stopping_ = false;
  std::vector<Bot> bots_;
};

}  // namespace shardkeep::test
