// admin deploy: what is checked before the new build is started.
#include <filesystem>

#include "base/concat.h"
#include "base/os/mapping.h"
#include "base/os/paths.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "host/host_core.h"
#include "net/own_process.h"

namespace shardkeep::detail {
namespace {

// Beside its own world, the new build holds the stored records while it follows the log.
void RefuseLackOfMemory() {
  const std::uint64_t needed = ResidentBytes() / 2 * 3;
  const std::optional<std::uint64_t> available = AvailableMemory();
  if (!available || *available >= needed) return;
  throw Error(Concat("a deploy holds two worlds for a while, and needs about ", FormatBytes(needed),
                     " more memory; ", FormatBytes(*available),
                     " is free\n  Nothing was started. Free some, or restart the server instead."));
}

// Of `shardkeep serve`. The new build would pass over them anyway, but they would mislead whoever
// looks at its command line.
void DropFlagsOfOneStart(std::vector<std::string>& words) {
  const std::set<std::string> with_values = {"--from", "--hold-timers", "--go-back-again"};
  const std::set<std::string> bare = {"--take-over",           "--drop-replica",
                                      "--drop-exchange",       "--drop-backups",
                                      "--adopt-world",         "--drop-newer-fields",
                                      "--reset-lost-fields",   "--accept-dupes-and-losses",
                                      "--undo-account-changes"};
  bool is_its_value = false;
  std::erase_if(words, [&](const std::string& word) {
    const std::string flag = word.substr(0, word.find('='));
    return std::exchange(is_its_value, !is_its_value && with_values.contains(word)) ||
           with_values.contains(flag) || bare.contains(flag);
  });
}

std::chrono::milliseconds DurationOf(const AdminCall& call, const std::string& option,
                                     std::chrono::milliseconds usual) {
  if (!call.Has(option)) return usual;
  return AsUsage("--" + option + ": ", [&] { return ParseDuration(call.Get(option)); });
}

AdminOutput Deploy(const AdminCall& call) {
  OldBuild::Plan plan{.launch = OwnLaunch(),
                      .offer = {},
                      .timeout = DurationOf(call, "timeout", std::chrono::minutes(10)),
                      .longest_pause = DurationOf(call, "longest-pause", std::chrono::seconds(5))};
  if (call.Has("program")) plan.launch.words.front() = call.Get("program");
  if (!call.mode.serve_command.empty()) DropFlagsOfOneStart(plan.launch.words);
  for (const auto& [name, value] : call.arguments) plan.offer.flags.insert(name);

  if (!call.players.CanBeHandedOver() && !call.options.on_hand_over) {
    throw Error(
        "this game has no on_hand_over, so a deploy would cut its players off\n  Nothing was "
        "started. See docs/deploying.md, or restart the server instead.");
  }
  if (const std::string why = WhyNoProcessOutlivesUs(); !why.empty())
    throw Error("this server cannot be replaced, since " + why);
  RefuseLackOfMemory();
  call.host.StartDeploy(std::move(plan), call.respond);
  return kRespondsItself;
}

// The server has a working directory of its own. A bare name that is no file here is for its PATH.
AdminReply DeployWithWholePath(AdminRequest request, const AdminClient& client) {
  const std::string program = request.Get("program");
  if (request.Has("program") && program.empty()) throw UsageError("the program's name is empty");
  if (program.find('/') != std::string::npos || std::filesystem::exists(program))
    request.arguments["program"] = std::filesystem::absolute(program).string();
  return client.send(request);
}

}  // namespace

void AddDeployCommand(AdminCommands& commands) {
  commands.push_back(
      {{kDeployCommand,
        "Have a new build take over, with nobody disconnected",
        "/opt/mygame/2.1/mygame",
        {{"[program]", "The default is the path that the server was started from"},
         {"--timeout=DURATION", "How long it may take while the game goes on; the default is 10m"},
         {"--longest-pause=DURATION", "How long players may be kept waiting; the default is 5s"},
         {"--drop-newer-fields", "Go back to an older build, without the fields that it lacks"},
         {"--reset-lost-fields", "Do that even if some of its own fields then lose their values"},
         {"--adopt-world", "Let its set-up add to a world that has types which it lacks"},
         {"--drop-replica", "Go on without the replica, which the config no longer has"},
         {"--drop-exchange", "Likewise for the exchange"},
         {"--drop-backups", "Likewise for scheduled backups"}}},
       Deploy,
       AdminCommand::kNeedsServer,
       DeployWithWholePath});
}

}  // namespace shardkeep::detail
