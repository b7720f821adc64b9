// The sample game as a process of its own, and a player of it.
#pragma once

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

inline constexpr const char* kGamePort = "18594";
inline constexpr std::string_view kFirstBuild = "shardkeep-bench-game-1";
inline constexpr std::string_view kSecondBuild = "shardkeep-bench-game-2";

class Player {
 public:
  // Returns once the server has answered.
  Player() {
    const Clock::time_point deadline = Clock::now() + std::chrono::minutes(2);
    for (stream_.connect("127.0.0.1", kGamePort); !stream_;
         stream_.connect("127.0.0.1", kGamePort)) {
      if (Clock::now() > deadline) throw Error("the server has not started");
      stream_.clear();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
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
    while (done.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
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
  // It serves a copy of that world, whose name ends in `suffix`.
  Server(const std::string& world, const std::string& suffix) : data_(world + suffix) {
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

  double Admin(std::vector<std::string> words) const {  // NOLINT(modernize-use-nodiscard)
    words.insert(words.begin(), {"shardkeep", "admin", "--data", data_});
    return TimeProgram(words);
  }

  [[nodiscard]] const std::string& Data() const { return data_; }

  // With a second after it, in which the new build saves what it has upgraded.
  void Deploy(std::string_view build, const std::vector<std::string>& flags = {}) const {
    std::vector<std::string> words = {"deploy", ProgramPath(build)};
    words.insert(words.end(), flags.begin(), flags.end());
    Admin(words);
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }

 private:
  std::string data_;
};

}  // namespace shardkeep::bench
