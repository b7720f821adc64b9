#include <filesystem>

#include "cli/admin_grammar.h"
#include "cli/checks.h"
#include "host/host_core.h"

namespace shardkeep {
namespace detail {
namespace {

int RunTool(int argc, char** argv, Database& world, HostOptions options) {
  options.wake = nullptr;  // The game's loop is not running.
  options.from.clear();    // An edit must not also take the world back.
  const auto run_offline = [&](const HostOptions& chosen, const AdminRequest& request,
                               bool allows_dormant) {
    Players nobody;
    return HostCore(world, chosen, {.offline = true}, nobody, CommandsOfHost())
        .RunOffline(request, allows_dormant);
  };
  CommandLine program(std::filesystem::path(argv[0]).filename(), "",
                      "Shardkeep " SHARDKEEP_VERSION);
  program.RequireCommand();
  std::function<int()> action;
  AdminGrammar admin(program, CommandsOfHost(), options,
                     [&] { action = [&] { return admin.Run(run_offline); }; });
  AddLoadOptions(
      program.AddCommand("check", kCheckHelp,
                         [&] { action = [&] { return RehearseStart(world, options); }; }),
      options);
  program
      .AddCommand(
          "check-config", kCheckConfigHelp,
          [&] { action = [&] { return CheckConfigFile(options.config, options.settings); }; })
      .Add("FILE,--config", options.config)
      .Required();
  if (const std::optional<int> status = program.Parse(argc, argv)) return *status;
  return action();
}

}  // namespace
}  // namespace detail

int ToolsMain(int argc, char** argv, Database& world, const HostOptions& options) {
  return detail::RunProgram([&] { return detail::RunTool(argc, argv, world, options); });
}

}  // namespace shardkeep
