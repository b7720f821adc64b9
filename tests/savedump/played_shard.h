// The sample game with three players. What they are told is on disk, so savedump sees it at once.
#pragma once

#include "support/programs.h"

namespace shardkeep::test {

struct PlayedShard {
  PlayedShard() { Start({}, "register"); }

  // Stops the server, and starts it from an earlier snapshot.
  void GoBackTo(const std::string& snapshot) {
    REQUIRE(server->Stop().status == 0);
    Start({"--from", snapshot}, "login");
  }

  static void Do(const std::unique_ptr<Client>& player, const std::string& command) {
    const std::string reply = player->Ask(command);
    REQUIRE_MESSAGE(reply.starts_with("ok"), command, ": ", reply);
  }
  static std::string Carried(const std::unique_ptr<Client>& player, const std::string& mark) {
    return IdOn(player->Ask("inventory"), mark);
  }

  // Ann's dagger, under a name of its own.
  [[nodiscard]] std::string Sword() const {
    std::string sword = Carried(ann, "dagger");
    server->Admin({"set", sword, "name", "a runed sword"});
    return sword;
  }

  // Once the game has gone on for some ticks.
  [[nodiscard]] bool Has(const std::unique_ptr<Client>& player, const std::string& mark) const {
    for (int tick = 0; tick < 3; ++tick) server->Admin({"save"});
    return player->Ask("inventory").find(mark) != std::string::npos;
  }

  [[nodiscard]] Words Savedump(const std::string& command, const Words& more = {}) const {
    return Joined({"savedump", command, data}, more);
  }

  // Runs a command that was offered, as its advice says: as it is, and then to do it. The shell is
  // in another folder, far east of the machine that offered it.
  static std::string Follow(const std::string& command) {
    const auto run = [](const std::string& line) {
      return Output(
          {"sh", "-c", "cd /; export TZ=XXX-13 PATH=" SHARDKEEP_PROGRAMS ":$PATH; " + line});
    };
    CHECK_CONTAINS(run(command), "would ");
    const std::size_t dry = command.find(" --dry-run");
    return run(dry != std::string::npos ? command.substr(0, dry) : command + " --apply");
  }

  TempDir dir;
  std::string data = dir / "it's data";
  std::unique_ptr<RunningServer> server;
  std::unique_ptr<Client> ann;
  std::unique_ptr<Client> bob;
  std::unique_ptr<Client> cat;

 private:
  void Start(const Words& options, const std::string& greeting) {
    server = std::make_unique<RunningServer>(data, options);
    for (const auto& [player, name] :
         {std::pair(&ann, " ann"), std::pair(&bob, " bob"), std::pair(&cat, " cat")}) {
      *player = std::make_unique<Client>(server->port);
      Do(*player, greeting + name + " pw");
    }
  }
};

}  // namespace shardkeep::test
