// Runs tests/server/bank_game.cpp, and keeps count of what its customers are told.
#pragma once

#include <atomic>
#include <thread>

#include "support/programs.h"

namespace shardkeep::test {

inline constexpr const char* kBankProgram = SHARDKEEP_TEST_GAMES "/bank";

struct Bank {
  explicit Bank(const std::string& settings = "") { WriteFile(dir / "c.toml", settings); }

  RunningServer& Start(Words more = {}) {
    more.insert(more.end(), {"--config", dir / "c.toml"});
    return server.emplace(data, more, kBankProgram);
  }

  // `greeting` is "register NAME" or "login NAME".
  [[nodiscard]] std::unique_ptr<Client> Join(const std::string& greeting) const {
    auto client = std::make_unique<Client>(server->port);
    REQUIRE(client->Ask(greeting + " pw").starts_with("ok"));
    return client;
  }

  TempDir dir;
  std::string data = dir / "data";
  std::optional<RunningServer> server;
};

// Customers who deposit as fast as they are answered, each noting the last balance that it was
// told.
class Depositors {
 public:
  static constexpr std::size_t kCount = 3;

  // They are the mobiles 1 to kCount. `verb` is "register" or "login".
  Depositors(const Bank& bank, const std::string& verb) {
    for (std::size_t i = 0; i < kCount; ++i)
      clients_.push_back(bank.Join(verb + " bot" + std::to_string(i)));
    for (std::size_t i = 0; i < kCount; ++i) {
      threads_.emplace_back([this, i] {
        Client& client = *clients_[i];
        client.Send("deposit\n");  // So that a second is always on its way.
        for (std::string reply = client.Ask("deposit");
             reply.starts_with("ok ") && reply.ends_with('\n'); reply = client.Ask("deposit"))
          told_.at(i) = std::stoi(reply.substr(3));
      });
    }
  }
  Depositors(const Depositors&) = delete;
  Depositors& operator=(const Depositors&) = delete;
  ~Depositors() { WaitUntilCutOff(); }

  void WaitForAnAnswerEach() const {
    WaitFor("deposits", [&] { return std::count(told_.begin(), told_.end(), 0) == 0; });
  }

  // Once the server is gone: how many confirmed deposits the save at `path` lacks.
  int MissingFrom(const std::string& path) {
    WaitUntilCutOff();
    const Json saved =
        JsonOutput({"savedump", "find", path, "--type", "Customer", "--fields", "gold"});
    int missing = 0;
    for (std::size_t i = 0; i < kCount; ++i)
      missing += std::max(0, told_.at(i) - saved.at(i).at("gold").get<int>());
    return missing;
  }

 private:
  void WaitUntilCutOff() {
    for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  }

  std::vector<std::unique_ptr<Client>> clients_;
  std::array<std::atomic<int>, kCount> told_{};
  std::vector<std::thread> threads_;
};

}  // namespace shardkeep::test
