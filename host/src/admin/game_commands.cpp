#include "admin/game_commands.h"

#include <algorithm>

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "engine/ledger_notes.h"

namespace shardkeep::detail {
namespace {

std::string UsageOf(const GameAdminCommand& command) {
  return std::string(Trim(Concat("admin run ", command.name, " ", command.usage)));
}

}  // namespace

std::string SafeLines(std::string_view text) {
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines += Printable(line) + "\n";
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

std::string LoadScripts(const Config& config, const HostOptions& options,
                        std::function<void(const std::string&)> log, const HostMode& mode) {
  if (options.scripts == nullptr) {
    if (config.scripts.empty()) return "";
    throw UsageError(Concat("the config has scripts.directory, but ", kHasNoScripts));
  }
  ScriptRunner::Setting setting{
      config.scripts, config.script_limits, {}, std::move(log), !mode.offline && !mode.maintenance};
  for (const GameAdminCommand& command : options.admin_commands)
    setting.admin_commands.push_back(command.name);
  try {
    std::string loaded = options.scripts->LoadForHost(setting);
    return config.scripts.empty() ? "" : loaded;
  } catch (const Error& error) {
    throw UsageError(Concat("the scripts do not load: ", Printable(error.what())));
  }
}

bool IsCommandName(const std::string& name) {
  return !name.empty() && name == Lowercase(name) && name.find_first_of(" \t") == std::string::npos;
}

bool FitsUsage(std::size_t arguments, std::string_view usage) {
  std::size_t names = 0;
  std::size_t required = 0;
  std::ptrdiff_t open_brackets = 0;
  std::string_view last;
  ForEachPiece(usage, kBlanks, [&](std::string_view name) {
    ++names;
    if (open_brackets == 0 && !name.starts_with('[')) ++required;
    open_brackets += std::ranges::count(name, '[') - std::ranges::count(name, ']');
    last = name;
  });
  return arguments >= required &&
         (arguments <= names || last.find("...") != std::string_view::npos);
}

void CheckGameAdminCommands(const std::vector<GameAdminCommand>& commands) {
  for (const GameAdminCommand& command : commands) {
    const auto refuse = [&](std::string_view cause) {
      throw UsageError(
          Concat("the game adds the admin command \"", Printable(command.name), "\", ", cause));
    };
    if (!IsCommandName(command.name) || command.name.starts_with('-'))
      refuse("which must be one word in lower case");
    if (std::ranges::count(commands, command.name, &GameAdminCommand::name) > 1)
      refuse("which it has added twice");
    if (!command.run) refuse("with no function");
  }
}

namespace {

// With no words, it lists them.
std::string AdminRun(const AdminCall& call) {
  std::vector<GameAdminCommand> of_scripts;
  if (call.options.scripts != nullptr) of_scripts = call.options.scripts->AdminCommands();
  std::vector<const GameAdminCommand*> commands;
  for (const auto* some : {&call.options.admin_commands, &std::as_const(of_scripts)}) {
    for (const GameAdminCommand& command : *some) commands.push_back(&command);
  }
  std::vector<std::string> names;
  std::string list;
  for (const GameAdminCommand* command : commands) {
    names.push_back(command->name);
    list += UsageOf(*command) + "\n";
  }
  if (call.words.empty())
    return commands.empty() ? "this game has no admin commands of its own\n" : list;
  const std::string& name = call.words.front();
  const auto found = std::ranges::find(commands, Lowercase(name), &GameAdminCommand::name);
  if (found == commands.end()) {
    const std::string suggestion = Suggestion(name, names);
    throw UsageError(Concat("this game has no admin command ", Printable(name),
                            suggestion.empty() ? "; to list them: admin run" : suggestion));
  }
  const GameAdminCommand* const command = *found;
  const std::vector<std::string> arguments(call.words.begin() + 1, call.words.end());
  if (!FitsUsage(arguments.size(), command->usage)) throw UsageError("usage: " + UsageOf(*command));
  NoteForLedger(call.world);  // It may act outside the world.
  return SafeLines(command->run(arguments));
}

}  // namespace

void AddRunCommand(AdminCommands& commands) {
  commands.push_back(
      {{kRunCommand, "Run one of the game's own commands; with no name, list them", "grant ann 50"},
       AdminRun});
}

}  // namespace shardkeep::detail
