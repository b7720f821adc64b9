// What a host asks of a game's scripts. shardkeep::lua has the class that answers.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace shardkeep {

struct GameAdminCommand;

// For each call of a script. One that takes more is undone.
struct ScriptLimits {
  std::chrono::milliseconds time{100};  // Of the processor's.
  std::uint64_t memory = 64'000'000;
};

namespace detail {

class ScriptRunner {
 public:
  // What the host has to say.
  struct Setting {
    std::string directory;  // Empty for no scripts.
    ScriptLimits limits;
    std::vector<std::string> admin_commands;  // The game's own.
    std::function<void(const std::string&)> log;
    bool runs_start_hooks = true;
  };

  ScriptRunner() = default;
  ScriptRunner(const ScriptRunner&) = delete;
  ScriptRunner& operator=(const ScriptRunner&) = delete;
  virtual ~ScriptRunner() = default;

  // Returns a line that says what it has loaded. If it throws, the old scripts stay.
  virtual std::string LoadForHost(const Setting& setting) = 0;
  virtual void ForgetHost() = 0;

  [[nodiscard]] virtual std::vector<GameAdminCommand> AdminCommands() = 0;

  // Runs one file as a transaction, and returns what it has printed.
  virtual std::string RunOnce(const std::string& name, const std::string& source) = 0;
};

}  // namespace detail
}  // namespace shardkeep
