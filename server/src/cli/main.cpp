// The command line: its grammar and its help. The work is elsewhere.

#include <iostream>

#include "base/concat.h"
#include "base/os/process.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "cli/commands.h"
#include "command_line/command_line.h"

namespace shardkeep {
namespace detail {
namespace {

constexpr const char* kSnapshotHelp =
    R"(A number, a name, or a time such as "2026-03-01 14:05" or "10m ago")";

std::string VersionOf(const Game& game) {
  if (game.name == Game().name && game.version.empty()) return "shardkeep " SHARDKEEP_VERSION;
  return Concat(Trim(game.name + " " + game.version), " (Shardkeep " SHARDKEEP_VERSION ")");
}

class Grammar {
 public:
  explicit Grammar(const Game& game)
      : game_(game),
        app_(game.name, "A world that is saved every second, with no pause.", VersionOf(game)) {
    app_.RequireCommand();
    app_.SetFooter("Examples:\n  " + game.name + " serve --data data\n  " + game.name +
                   " admin --data data save --name before-patch\n"
                   "Exit status: 0 for success, 1 for damage or a refusal, 2 for wrong usage or "
                   "configuration.");
    AddWorldCommands();
    AddTools();
    AddPull();
    AddAdmin();
  }

  int Run(int argc, char** argv) {
    if (const std::optional<int> status = app_.Parse(argc, argv)) return *status;
    return action_();
  }

 private:
  CliCommand Add(const std::string& name, const std::string& description,
                 const std::function<int()>& action) {
    return app_.AddCommand(name, description, [this, action] { action_ = action; });
  }

  CliOption AddData(CliCommand command, const std::string& help = "The data directory") {
    return command.Add("--data", serve_.data, help).ValueName("DIR");
  }

  void AddConfigAndData(CliCommand command) {
    command.Add("--config", serve_.config_path, "A TOML config file").ValueName("FILE");
    AddData(command, "The data directory; the default is the config's, or ./data");
  }

  void AddWorldCommands() {
    CliCommand serve =
        Add("serve", "Run the world", [this] { return Server(game_, serve_).Run(); });
    CliCommand check = Add("check", "Rehearse a start with this build's types, and write nothing",
                           [this] { return RunCheck(game_, serve_); });
    for (CliCommand command : {serve, check}) {
      AddConfigAndData(command);
      command.Add("--from", serve_.from, std::string("Go back to a snapshot. ") + kSnapshotHelp)
          .ValueName("SNAPSHOT");
      command.AddFlag("--drop-newer-fields", serve_.drop_newer_fields,
                      "Load a newer build's save, without the fields that this one lacks");
    }
    serve
        .AddCallback<int>(
            "--port", [this](int port) { serve_.port = static_cast<std::uint16_t>(port); },
            "The port for players; 0 picks one")
        .Between(0, 65535);

    serve
        .Add("--rescue-in", serve_.rescue_in,
             "Where to save if the data directory is lost; the default is beside it")
        .ValueName("DIR");
    serve
        .Add("--takeover-file", serve_.takeover_file,
             "Serve a standby only if this file exists, and then remove the file")
        .ValueName("FILE");
    serve.AddFlag("--maintenance", serve_.maintenance,
                  "Take admin commands only: run no timers or systems, and let no player in");
    serve
        .Add("--hold-timers", serve_.hold_timers,
             "Start with the timers of a serial, of a type, or of all, held; may be repeated")
        .OneValuePerUse()
        .ValueName("WHOSE");

    CliCommand generate = Add("generate", "Write a new world from a seed",
                              [this] { return RunGenerate(game_, serve_.data, generate_); });
    AddData(generate).Required();
    generate.Add("--items", generate_.items).Required().Between(0, 500'000'000);
    generate.Add("--mobiles", generate_.mobiles).Required().Between(0, 50'000'000);
    generate.Add("--seed", generate_.seed).ShowDefault();

    CliCommand import = Add("import-runuo", "Turn a RunUO or ServUO Saves folder into a new world",
                            [this] { return RunImport(game_, saves_, serve_.data); });
    import.Add("SAVES", saves_, "The Saves folder, its parent, or a backup of it").Required();
    AddData(import).Required();
  }

  void AddTools() {
    Add("check-config", "Print the effective settings and the next scheduled runs, or the errors",
        [this] {
          std::cout << DescribeConfig(LoadConfig(serve_.config_path), WallNow());
          return 0;
        })
        .Add("FILE", serve_.config_path)
        .Required();

    CliCommand bots = Add("bots", "Play against a server on this machine",
                          [this] { return RunBots(game_, bots_); });
    bots.Add("--port", bots_.port).ShowDefault();
    bots.Add("--count", bots_.count).ShowDefault().Between(1, 20'000);
    bots.Add("--seconds", bots_.seconds).ShowDefault().Between(1, 86'400);
    bots.Add("--pause-ms", bots_.pause_ms, "The mean wait between one bot's commands")
        .ShowDefault()
        .Between(0, 60'000);
    bots.Add("--seed", bots_.seed).ShowDefault();
  }

  void AddPull() {
    CliCommand pull = Add("pull", "Rebuild a data directory from a replica in S3",
                          [this] { return RunPull(pull_); });
    pull.SetFooter(
        "Credentials come from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN,\n"
        "or else from ~/.aws/credentials.\n"
        "An interrupted pull goes on where it was.\nExample:\n  " +
        game_.name +
        " pull s3://saves/europe --endpoint https://s3.example.com --data data --follow");
    pull.Add("REPLICA", pull_.url, "s3://BUCKET/PREFIX");
    pull.Add("--endpoint", pull_.endpoint, "The store's address").ValueName("URL");
    pull.Add("--data", pull_.directory, "An absent or empty directory, or an earlier pull's")
        .ValueName("DIR");
    pull.Add("--config", pull_.config_path, "A server's config, for whatever is not given here")
        .ValueName("FILE");
    pull.Add("--region", pull_.region, "The default is the config's, AWS_REGION, or us-east-1");
    pull.Add("--addressing", pull_.addressing,
             "Where the bucket goes in a URL: auto, path or virtual");
    pull.Add("--at", pull_.at, std::string("Fetch only this snapshot. ") + kSnapshotHelp)
        .ValueName("SNAPSHOT");
    pull.AddFlag("--follow", pull_.follow,
                 "Stay current, until stopped or until serve takes the directory over")
        .Excludes("--at");
  }

  // Each parameter is "name", "--option=VALUE" or "--flag", then a space and its help.
  CliCommand AddAdminCommand(CliCommand admin, const std::string& name,
                             const std::string& description,
                             const std::vector<std::string>& parameters = {}) {
    CliCommand command =
        admin.AddCommand(name, description, [this, name] { admin_.command = name; });
    command.AcceptOuterOptions();
    for (const std::string& parameter : parameters) {
      const std::string spelling = parameter.substr(0, parameter.find_first_of(" ="));
      const std::string key = spelling.substr(spelling.find_first_not_of('-'));
      const std::size_t space = parameter.find(' ');
      const std::string help = parameter.substr(space + 1);
      if (spelling != key && spelling.size() == space) {
        command.AddFlagCallback(spelling, [this, key] { admin_.arguments[key] = ""; }, help);
        continue;
      }
      CliOption option = command.AddCallback<std::string>(
          spelling, [this, key](const std::string& value) { admin_.arguments[key] = value; }, help);
      if (spelling == key) {
        option.Required();
      } else {
        option.ValueName(parameter.substr(spelling.size() + 1, space - spelling.size() - 1));
      }
    }
    return command;
  }

  void AddAdmin() {
    CliCommand admin = Add("admin", "Talk to the running server", [this] {
      return RunAdmin(serve_.data.empty() ? serve_.LoadSettings().data : serve_.data, admin_);
    });
    admin.RequireCommand();
    AddConfigAndData(admin);
    const std::string serial = "serial In hex with 0x, or in decimal";
    AddAdminCommand(admin, "status",
                    "Show the last durable snapshot, the counts and the tick times",
                    {"--json Print JSON"});
    AddAdminCommand(admin, "save", "Take a snapshot, and return once it is durable",
                    {"--full Serialize every object",
                     "--name=NAME Keep it as a restore point until it is removed"});
    AddAdminCommand(
        admin, "remove-save", "Forget a restore point",
        {"name Its name, or the number of its snapshot", "--all Remove every save of a schedule"});
    AddAdminCommand(admin, "backup", "Make a verified, self-contained copy of the world",
                    {"destination An absent or empty directory"});
    AddAdminCommand(admin, "audit", "Look for changes that went round Edit()");
    AddAdminCommand(admin, "reload", "Read the config again, as SIGHUP does");
    AddAdminCommand(admin, "shutdown", "Save and stop");
    CliCommand add = AddAdminCommand(
        admin, "add", "Create an item or a mobile",
        {"type Its saved name", "--in=SERIAL A container, or a mobile for its backpack",
         "--at=X,Y,Z A place in the world", "--map=N The map for --at; the default is 0"});
    add.Find("--in").Excludes("--at");
    add.Find("--map").Needs("--at");
    AddAdminCommand(admin, "show", "Show an object's fields",
                    {serial, "--show-secrets Also show secret fields"});
    AddAdminCommand(
        admin, "set", "Change one field",
        {serial, "field As show names it", "value A number, a word, a serial, null, or X,Y,Z"});
    AddAdminCommand(admin, "delete", "Delete an object and all that it holds", {serial});
    AddAdminCommand(
        admin, "restore",
        "Give back what a character or container held then, and has since been destroyed",
        {serial, std::string("--from=SNAPSHOT ") + kSnapshotHelp,
         "--apply Do it; without this, only show what would be done",
         "--stacks Also restore stacks, which may have been merged into others",
         "--to=SERIAL Give the things to another"})
        .Find("--from")
        .Required();
    CliCommand timers =
        AddAdminCommand(admin, "timers", "List the timers that are held, or retry or drop them",
                        {"--retry=WHOSE Let those of a serial, of a type, or of all, fire",
                         "--drop=WHOSE Stop them for good", "--name=NAME Only timers of this name",
                         "--json Print the list as JSON"});
    timers.Find("--retry").Excludes("--drop");
    AddAdminCommand(admin, "attach", "Have an account play a mobile",
                    {"account The account's name", serial});
    AddAdminCommand(admin, "kick", "Disconnect a player", {"account The account's name"});
    AddAdminCommand(admin, "broadcast", "Tell every player")
        .AddCallback<std::vector<std::string>>(
            "text", [this](const auto& words) { admin_.arguments["text"] = Join(words, " "); })
        .Required();
  }

  const Game& game_;
  CommandLine app_;
  std::function<int()> action_;
  ServeOptions serve_;
  GenerateOptions generate_;
  BotOptions bots_;
  PullArguments pull_;
  std::string saves_;
  AdminRequest admin_;
};

}  // namespace
}  // namespace detail

int Main(int argc, char** argv, const Game& game) {
  detail::SurviveFileSizeLimit();
  detail::SurviveClosedPipe();
  try {
    if (const std::string& mistake = detail::Access::State(game).mistake; !mistake.empty())
      throw detail::UsageError(mistake);
    return detail::Grammar(game).Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const detail::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace shardkeep
