// The command line: its grammar and its help. The work is elsewhere.

#include "base/concat.h"
#include "base/os/process.h"
#include "base/parse_command_line.h"
#include "cli/commands.h"

namespace shardkeep {
namespace detail {
namespace {

constexpr const char* kSnapshotHelp =
    R"(A number, a name, or a time such as "2026-03-01 14:05" or "10m ago")";

class CommandLine {
 public:
  explicit CommandLine(const Game& game)
      : game_(game), app_("A world that is saved every second, with no pause.", game.name) {
    const bool is_ours = game.name == Game().name && game.version.empty();
    app_.set_version_flag("--version", is_ours ? "shardkeep " SHARDKEEP_VERSION
                                               : Concat(Trim(game.name + " " + game.version),
                                                        " (Shardkeep " SHARDKEEP_VERSION ")"));
    app_.require_subcommand(1);
    app_.footer("Examples:\n  " + game.name + " serve --data data\n  " + game.name +
                " admin --data data save --name before-patch\n"
                "Exit status: 0 for success, 1 for damage or a refusal, 2 for wrong usage or "
                "configuration.");
    AddWorldCommands();
    AddTools();
    AddPull();
    AddAdmin();
  }

  int Run(int argc, char** argv) {
    if (const std::optional<int> status = ParseCommandLine(app_, argc, argv)) return *status;
    return action_();
  }

 private:
  CLI::App* Add(const std::string& name, const std::string& description,
                const std::function<int()>& action) {
    return app_.add_subcommand(name, description)->callback([this, action] { action_ = action; });
  }

  CLI::Option* AddData(CLI::App* command) {
    return command->add_option("--data", serve_.data, "The data directory")->type_name("DIR");
  }

  void AddConfigAndData(CLI::App* command) {
    command->add_option("--config", serve_.config_path, "A TOML config file")->type_name("FILE");
    AddData(command)->description("The data directory; the default is the config's, or ./data");
  }

  void AddWorldCommands() {
    CLI::App* const serve =
        Add("serve", "Run the world", [this] { return Server(game_, serve_).Run(); });
    CLI::App* const check =
        Add("check", "Rehearse a start with this build's types, and write nothing",
            [this] { return RunCheck(game_, serve_); });
    for (CLI::App* command : {serve, check}) {
      AddConfigAndData(command);
      command
          ->add_option("--from", serve_.from,
                       std::string("Go back to a snapshot. ") + kSnapshotHelp)
          ->type_name("SNAPSHOT");
      command->add_flag("--drop-newer-fields", serve_.drop_newer_fields,
                        "Load a newer build's save, without the fields that this one lacks");
    }
    serve
        ->add_option_function<int>(
            "--port", [this](int port) { serve_.port = static_cast<std::uint16_t>(port); },
            "The port for players; 0 picks one")
        ->check(CLI::Range(0, 65535));

    CLI::App* const generate = Add("generate", "Write a new world from a seed",
                                   [this] { return RunGenerate(game_, serve_.data, generate_); });
    AddData(generate)->required();
    generate->add_option("--items", generate_.items)->required()->check(CLI::Range(0, 500'000'000));
    generate->add_option("--mobiles", generate_.mobiles)
        ->required()
        ->check(CLI::Range(0, 50'000'000));
    generate->add_option("--seed", generate_.seed)->capture_default_str();

    CLI::App* const import =
        Add("import-runuo", "Turn a RunUO or ServUO Saves folder into a new world",
            [this] { return RunImport(game_, saves_, serve_.data); });
    import->add_option("SAVES", saves_, "The Saves folder, its parent, or a backup of it")
        ->required();
    AddData(import)->required();
  }

  void AddTools() {
    Add("check-config", "Print the effective settings and the next scheduled runs, or the errors",
        [this] {
          std::cout << DescribeConfig(LoadConfig(serve_.config_path), WallNow());
          return 0;
        })
        ->add_option("FILE", serve_.config_path)
        ->required();

    CLI::App* const bots = Add("bots", "Play against a server on this machine",
                               [this] { return RunBots(game_, bots_); });
    bots->add_option("--port", bots_.port)->capture_default_str();
    bots->add_option("--count", bots_.count)->capture_default_str()->check(CLI::Range(1, 20'000));
    bots->add_option("--seconds", bots_.seconds)
        ->capture_default_str()
        ->check(CLI::Range(1, 86'400));
    bots->add_option("--pause-ms", bots_.pause_ms, "The mean wait between one bot's commands")
        ->capture_default_str()
        ->check(CLI::Range(0, 60'000));
    bots->add_option("--seed", bots_.seed)->capture_default_str();
  }

  void AddPull() {
    CLI::App* const pull = Add("pull", "Rebuild a data directory from a replica in S3",
                               [this] { return RunPull(pull_); });
    pull->footer(
        "Credentials come from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN.\n"
        "An interrupted pull goes on where it was.\nExample:\n  " +
        game_.name +
        " pull s3://saves/europe --endpoint https://s3.example.com --data data --follow");
    pull->add_option("REPLICA", pull_.url, "s3://BUCKET/PREFIX");
    pull->add_option("--endpoint", pull_.endpoint, "The store's address")->type_name("URL");
    pull->add_option("--data", pull_.directory,
                     "An absent or empty directory, or an earlier pull's")
        ->type_name("DIR");
    pull->add_option("--config", pull_.config_path,
                     "A server's config, for whatever is not given here")
        ->type_name("FILE");
    pull->add_option("--region", pull_.region,
                     "The default is the config's, AWS_REGION, or us-east-1");
    pull->add_option("--addressing", pull_.addressing,
                     "Where the bucket goes in a URL: auto, path or virtual");
    pull->add_option("--at", pull_.at, std::string("Fetch only this snapshot. ") + kSnapshotHelp)
        ->type_name("SNAPSHOT");
    pull->add_flag("--follow", pull_.follow,
                   "Stay current, until stopped or until serve takes the directory over")
        ->excludes("--at");
  }

  // Each parameter is "name", "--option=VALUE" or "--flag", then a space and its help.
  CLI::App* AddAdminCommand(CLI::App* admin, const std::string& name,
                            const std::string& description,
                            const std::vector<std::string>& parameters = {}) {
    CLI::App* const command =
        admin->add_subcommand(name, description)->fallthrough()->callback([this, name] {
          admin_.command = name;
        });
    for (const std::string& parameter : parameters) {
      const std::string spelling = parameter.substr(0, parameter.find_first_of(" ="));
      const std::string key = spelling.substr(spelling.find_first_not_of('-'));
      const std::size_t space = parameter.find(' ');
      const std::string help = parameter.substr(space + 1);
      if (spelling != key && spelling.size() == space) {
        command->add_flag_callback(
            spelling, [this, key] { admin_.arguments[key] = ""; }, help);
        continue;
      }
      CLI::Option* const option = command->add_option_function<std::string>(
          spelling, [this, key](const std::string& value) { admin_.arguments[key] = value; }, help);
      spelling == key
          ? option->required()
          : option->type_name(parameter.substr(spelling.size() + 1, space - spelling.size() - 1));
    }
    return command;
  }

  void AddAdmin() {
    CLI::App* const admin =
        Add("admin", "Talk to the running server", [this] {
          return RunAdmin(serve_.data.empty() ? serve_.LoadSettings().data : serve_.data, admin_);
        })->require_subcommand(1);
    AddConfigAndData(admin);
    const std::string serial = "serial In hex with 0x, or in decimal";
    AddAdminCommand(admin, "status",
                    "Show the last durable snapshot, the counts and the tick times",
                    {"--json Print JSON"});
    AddAdminCommand(admin, "save", "Take a snapshot, and return once it is durable",
                    {"--full Serialize every object",
                     "--name=NAME Keep it as a restore point until it is removed"});
    AddAdminCommand(admin, "remove-save", "Forget a named restore point", {"name Its name"});
    AddAdminCommand(admin, "backup", "Make a verified, self-contained copy of the world",
                    {"destination An absent or empty directory"});
    AddAdminCommand(admin, "audit", "Look for changes that went round Edit()");
    AddAdminCommand(admin, "reload", "Read the config again, as SIGHUP does");
    AddAdminCommand(admin, "shutdown", "Save and stop");
    CLI::App* const add = AddAdminCommand(
        admin, "add", "Create an item or a mobile",
        {"type Its saved name", "--in=SERIAL A container, or a mobile for its backpack",
         "--at=X,Y,Z A place in the world", "--map=N The map for --at; the default is 0"});
    add->get_option("--in")->excludes("--at");
    add->get_option("--map")->needs("--at");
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
        ->get_option("--from")
        ->required();
    AddAdminCommand(admin, "attach", "Have an account play a mobile",
                    {"account The account's name", serial});
    AddAdminCommand(admin, "kick", "Disconnect a player", {"account The account's name"});
    AddAdminCommand(admin, "broadcast", "Tell every player")
        ->add_option_function<std::vector<std::string>>(
            "text",
            [this](const auto& words) { admin_.arguments["text"] = CLI::detail::join(words, " "); })
        ->required();
  }

  const Game& game_;
  CLI::App app_;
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
    return detail::CommandLine(game).Run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const detail::UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

}  // namespace shardkeep
