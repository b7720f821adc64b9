#pragma once

#include <shardkeep/host/host.h>

#include "admin/admin_call.h"

namespace shardkeep::detail {

// The `admin` subcommand, for the stock server and for ToolsMain.
class AdminGrammar {
 public:
  // As HostCore::RunOffline, for the program's own world.
  using RunOffline =
      std::function<AdminReply(const HostOptions&, const AdminRequest&, bool allows_dormant)>;

  // `chosen` runs during the parse. The command line may override the config and the data directory
  // of `options`.
  AdminGrammar(CliCommand program, AdminCommands commands, HostOptions options,
               std::function<void()> chosen);
  AdminGrammar(const AdminGrammar&) = delete;
  AdminGrammar& operator=(const AdminGrammar&) = delete;

  // After the parse. Prints the reply, and returns the exit status.
  int Run(const RunOffline& run_offline);

 private:
  // The one that was given, for a shell, and not as a dry run.
  [[nodiscard]] std::string CommandThatActs() const;

  const AdminCommands commands_;
  const AdminCommand* chosen_ = nullptr;
  HostOptions options_;
  std::string config_;
  std::string data_;
  bool is_offline_ = false;
  bool allows_dormant_ = false;
  AdminRequest request_;
};

// Runs the body of a main. If that throws, prints the error and returns the exit status for it.
int RunProgram(const std::function<int()>& body);

}  // namespace shardkeep::detail
