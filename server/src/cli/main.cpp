// The command line: its grammar and its help. The work is elsewhere.

#include "base/concat.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "cli/commands.h"
#include "command/command_line.h"
#include "players/player_admin.h"
#include "runuo/layout_file.h"

namespace shardkeep {
namespace detail {
namespace {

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
    admin_.emplace(app_, CommandsOfServer(), HostOptions(),
                   [this] { action_ = [this] { return RunAdmin(); }; });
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

  CliOption AddData(CliCommand command) {
    return command.Add("--data", serve_.host.data, "The data directory").ValueName("DIR");
  }

  void AddWorldCommands() {
    CliCommand serve =
        Add("serve", "Run the world", [this] { return Server(game_, serve_).Run(); });
    CliCommand check = Add("check", kCheckHelp, [this] { return RunCheck(game_, serve_.host); });
    for (const CliCommand command : {serve, check}) AddLoadOptions(command, serve_.host);
    serve
        .AddCallback<int>(
            "--port", [this](int port) { serve_.port = static_cast<std::uint16_t>(port); },
            "The port for players; 0 picks one")
        .Between(0, 65535);

    serve
        .Add("--rescue-in", serve_.host.rescue_in,
             "Where to save if the data directory is lost; the default is beside it")
        .ValueName("DIR");
    serve
        .Add("--takeover-file", serve_.host.takeover_file,
             "As --take-over, if this file exists; the file is then removed")
        .ValueName("FILE");
    serve.AddFlag("--maintenance", serve_.maintenance,
                  "Take admin commands only: run no timers or systems, and let no player in");
    serve
        .Add("--hold-timers", serve_.host.hold_timers,
             "Start with the timers of an ID, of a type, or of all, held; may be repeated")
        .OneValuePerUse()
        .ValueName("WHOSE");

    AddAcceptances(serve);

    CliCommand generate = Add("generate", "Write a new world from a seed",
                              [this] { return RunGenerate(game_, serve_.host.data, generate_); });
    AddData(generate).Required();
    generate.Add("--items", generate_.items).Required().Between(0, 500'000'000);
    generate.Add("--mobiles", generate_.mobiles).Required().Between(0, 50'000'000);
    generate.Add("--seed", generate_.seed).ShowDefault();
    generate.AddFlag("--lifelike", generate_.lifelike,
                     "Ask the game for a world to look at, and not one to measure");

    CliCommand import = Add("import-runuo", "Turn a RunUO or ServUO Saves folder into a new world",
                            [this] { return RunImport(game_, saves_, layout_, serve_.host.data); });
    import.Add("SAVES", saves_, "The Saves folder, its parent, or a backup of it").Required();
    AddData(import).Required();
    import.Add("--layout", layout_, runuo::kLayoutHelp).ValueName("FILE");
  }

  // Each accepts what a start is otherwise refused for.
  void AddAcceptances(CliCommand serve) {
    Accepted& accepted = serve_.host.accepted;
    serve.AddFlag("--take-over", accepted.take_over,
                  "Let a standby or a backup take the place of the world that it is a copy of");
    serve.AddFlag("--drop-replica", accepted.drop_replica,
                  "Go on without the last start's replica");
    serve.AddFlag("--drop-exchange", accepted.drop_exchange, "Go on without its exchange");
    serve.AddFlag("--drop-backups", accepted.drop_backups, "Go on without its scheduled backups");
    serve
        .Add("--go-back-again", accepted.go_back_again,
             "Allow the last start's --from once more, if this is the newest snapshot")
        .ValueName("NUMBER");
    serve.AddFlag("--accept-dupes-and-losses", accepted.dupes_and_losses,
                  "Go back across transfers even if that doubles or destroys things");
    serve.AddFlag("--undo-account-changes", serve_.undoes_account_changes,
                  "With --from: also take back bans and changes of password");
    serve.AddFlag("--adopt-world", accepted.adopt_world,
                  "Let the game's set-up add to a world that has types which this program lacks");
  }

  void AddTools() {
    Add("check-config", kCheckConfigHelp,
        [this] { return CheckConfigFile(serve_.host.config, game_.settings); })
        .Add("FILE,--config", serve_.host.config)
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

  int RunAdmin() {
    return admin_->Run(
        [this](const HostOptions& options, const AdminRequest& request, bool allows_dormant) {
          return Server(game_, {.host = options, .port = {}, .offline = true})
              .host.RunOffline(request, allows_dormant);
        });
  }

  const Game& game_;
  CommandLine app_;
  std::function<int()> action_;
  ServeOptions serve_;
  GenerateOptions generate_;
  BotOptions bots_;
  PullArguments pull_;
  std::string saves_;
  std::string layout_;
  std::optional<AdminGrammar> admin_;
};

}  // namespace
}  // namespace detail

int Main(int argc, char** argv, const Game& game) {
  return detail::RunProgram([&] {
    if (const std::string& mistake = detail::Access::State(game).mistake; !mistake.empty())
      throw detail::UsageError(mistake);
    return detail::Grammar(game).Run(argc, argv);
  });
}

}  // namespace shardkeep
