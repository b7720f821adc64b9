#include "cli/admin_grammar.h"

#include <filesystem>
#include <iostream>

#include "base/concat.h"
#include "base/os/process.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "config/config.h"
#include "store/decode_check.h"
#include "store/ledger_query.h"
#include "store/locked_directory.h"
#include "store/store_reader.h"

namespace shardkeep::detail {
namespace {

constexpr const char* kSerialParameter =
    "serial The whole ID, as SERIAL:GENERATION, since serials are reused";
constexpr const char* kDryRunParameter = "--dry-run Only say what it would do";
constexpr const char* kApplyParameter = "--apply Do it; without this, only show what would be done";

// The newest snapshot that a running server has synced, after asking it for one more. Its journal
// may already show a later one.
SnapshotNumber SaveForBackup(const std::string& directory) {
  const AdminReply reply = CallAdmin(directory, {"save", {}});
  // A server that cannot save is just when a copy of its last good save is wanted.
  if (reply.status != 0)
    std::cerr << "warning: the server could not save first: " << reply.error << '\n';
  const std::string status = CallAdmin(directory, {"status", {{"json", ""}}}).output;
  return SnapshotNumber{std::stoull(status.substr(status.find(':') + 1))};
}

// The copy is made here, from the files, so it costs a server nothing.
AdminReply BackUpTo(const std::string& destination, const std::string& directory,
                    const std::string& at, bool is_offline) {
  RefuseWorld(destination);
  const SnapshotNumber synced = is_offline ? SnapshotNumber{UINT64_MAX} : SaveForBackup(directory);
  StoreReader reader(FileSystem::Real(), directory);
  const SnapshotView view =
      reader.Open(at.empty() ? std::min(reader.Select(""), synced) : reader.Select(at));
  const Backup backup = WriteBackup(FileSystem::Real(), destination, reader, view);
  return {0, Concat("backed up snapshot ", view.Info().number, " of ", FormatTime(view.Info().time),
                    " to ", destination, ": ", backup.Describe(), "\n")};
}

void RefuseUnlessOfflineFits(const std::string& command, const std::string& directory) {
  for (const std::string_view online :
       {"status", "audit", "reload", "shutdown", "timers", "transfer", "kick", "broadcast"}) {
    if (command == online)
      throw UsageError(Concat("admin ", command, " is for a running server; leave out --offline"));
  }
  if (IsServed(directory))
    throw Error("a server is running on " + directory + "; leave out --offline");
}

}  // namespace

void RefuseWorld(const std::string& directory) {
  RefuseUrl(directory);
  if (ClassifyDirectory(FileSystem::Real(), directory) == DirectoryState::kNoWorld) return;
  throw Error(directory +
              " holds a world already, and is left as it is; give an absent or empty directory");
}

int RunProgram(const std::function<int()>& body) {
  SurviveFileSizeLimit();
  SurviveClosedPipe();
  try {
    return body();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

AdminGrammar::AdminGrammar(CliCommand program, HostOptions options, std::function<void()> chosen)
    : options_(std::move(options)),
      admin_(program.AddCommand("admin", "Talk to the running server, or change a stopped world",
                                std::move(chosen))) {
  admin_.RequireCommand();
  admin_.Add("--config", config_, "A TOML config file").ValueName("FILE");
  admin_.Add("--data", data_, "The data directory; the default is the config's, or ./data")
      .ValueName("DIR");
  admin_.AddFlag("--offline", is_offline_,
                 "Load the stopped world with this program, run the command, and save");
  admin_
      .AddFlag("--allow-dormant", allows_dormant_,
               "Do that even if this program lacks some of the world's types")
      .Needs("--offline");
  AddSavingCommands();
  AddObjectCommands();
  AddMendingCommands();
  run_.emplace(admin_.AddCommand(
      "run", "Run one of the game's own commands; with no name, list them", [this] {
        request_.command = "run";
        request_.words = run_->Rest();
      }));
  run_->LeaveRestUnparsed();
  run_->SetFooter(
      "All that follows the name goes to the game as it is, so put --data before run.\n\n"
      "Example:\n  shardkeep admin --data data run grant ann 50");
}

// Each parameter is "name", "--option=VALUE" or "--flag", then a space and its help.
CliCommand AdminGrammar::Add(const std::string& name, const std::string& description,
                             const std::string& example,
                             const std::vector<std::string>& parameters) {
  CliCommand command =
      admin_.AddCommand(name, description, [this, name] { request_.command = name; });
  command.AcceptOuterOptions();
  command.SetFooter(Concat("Example:\n  shardkeep admin --data data ", name,
                           example.empty() ? "" : " ", example));
  for (const std::string& parameter : parameters) {
    const std::string spelling = parameter.substr(0, parameter.find_first_of(" ="));
    const std::string key = spelling.substr(spelling.find_first_not_of('-'));
    const std::size_t space = parameter.find(' ');
    const std::string help = parameter.substr(space + 1);
    if (spelling != key && spelling.size() == space) {
      command.AddFlagCallback(spelling, [this, key] { request_.arguments[key] = ""; }, help);
      continue;
    }
    CliOption option = command.AddCallback<std::string>(
        spelling, [this, key](const std::string& value) { request_.arguments[key] = value; }, help);
    if (spelling == key) {
      option.Required();
    } else {
      option.ValueName(parameter.substr(spelling.size() + 1, space - spelling.size() - 1));
    }
  }
  return command;
}

void AdminGrammar::AddSavingCommands() {
  Add("status", "Show the last durable snapshot, the counts and the tick times", "--json",
      {"--json Print JSON"});
  Add("save", "Take a snapshot, and return once it is durable", "--name before-patch",
      {"--full Serialize every object",
       "--name=NAME Keep it as a restore point until it is removed",
       "--replace Give up the restore point that has that name"})
      .Find("--replace")
      .Needs("--name");
  Add("remove-save", "Forget a restore point", "before-patch",
      {"name Its name, or the number of its snapshot", "--all Remove every save of a schedule",
       kDryRunParameter});
  Add("backup", "Make a verified, self-contained copy of the world", "/backups/friday",
      {"destination An absent or empty directory",
       std::string("--at=SNAPSHOT An older snapshot. ") + kSnapshotHelp});
  Add("audit", "Look for changes that went round Edit()", "");
  Add("reload", "Read the config again, as SIGHUP does", "");
  Add("shutdown", "Save and stop", "");
}

void AdminGrammar::AddObjectCommands() {
  CliCommand add = Add("add", "Create an item or a mobile", "Gold --in 0x4:1",
                       {"type Its saved name", "--in=ID A container, or a mobile for its backpack",
                        "--to=ID The same as --in", "--at=X,Y,Z A place in the world",
                        "--map=N The map for --at; the default is 0"});
  add.Find("--in").Excludes("--to").Excludes("--at");
  add.Find("--to").Excludes("--at");
  add.Find("--map").Needs("--at");
  Add("show", "Show an object's fields", "0x40000012:3",
      {kSerialParameter, "--show-secrets Also show secret fields"});
  Add("set", "Change one field", "0x40000012:3 hue 33",
      {kSerialParameter, "field As show names it", "value A number, a word, an ID, null, or X,Y,Z",
       kDryRunParameter});
  CliCommand move =
      Add("move", "Put an object somewhere else", "0x40000012:3 --to 0x4:1",
          {kSerialParameter, "--to=ID A container, or a mobile for its backpack",
           "--in=ID The same as --to", "--at=X,Y,Z A place in the world",
           "--map=N The map for --at; the default is the one that it is on", kDryRunParameter});
  move.Find("--to").Excludes("--in").Excludes("--at");
  move.Find("--in").Excludes("--at");
  move.Find("--map").Needs("--at");
  Add("delete", "Delete an object and all that it holds", "0x40000012:3 --dry-run",
      {kSerialParameter, kDryRunParameter});
  Add("insert", "Bring in a parcel that savedump extract has written",
      "sword.skp --to 0x4:1 --apply",
      {"file The parcel. The server's user must be able to read it",
       "--to=ID A container, or a mobile for its backpack; the default is where it was",
       "--duplicate Do it even if the things exist, or have been brought back before",
       kApplyParameter});
  Add("transfer", "Move an object, with all that it holds, to another world of the exchange",
      "0x4:1 --to europe", {kSerialParameter, "--to=NAME The other world", kDryRunParameter})
      .Find("--to")
      .Required();
}

void AdminGrammar::AddMendingCommands() {
  std::vector<std::string> parameters;
  parameters.reserve(kLedgerOptions.size() + 2);
  for (const LedgerOption& option : kLedgerOptions)
    parameters.push_back(Concat("--", option.name, "=", option.value_name, " ", option.help));
  parameters.insert(parameters.end(),
                    {"--cascade Also take back the later transactions that are in the way",
                     "--delete-characters Do it even if it takes back the making of characters",
                     "--blank-secrets Bring an object back even if the ledger lacks its secrets",
                     kApplyParameter, "--dry-run Only say what it would do, which is the default"});
  Add("revert", "Take back the transactions that savedump log lists with the same filters",
      "--actor 0x7:1 --since \"1h ago\" --apply", parameters)
      .Find("--dry-run")
      .Excludes("--apply");
  Add("restore", "Give back what a character or container held then, and has since been destroyed",
      "0x4:1 --from \"1h ago\" --apply",
      {kSerialParameter, std::string("--from=SNAPSHOT ") + kSnapshotHelp, kApplyParameter,
       "--stacks Also restore stacks, which may have been merged into others",
       "--mint Also restore other things that hold a conserved amount, such as mail with gold",
       "--to=ID Give the things to another"})
      .Find("--from")
      .Required();
  CliCommand timers =
      Add("timers", "List the timers that are held, or retry or drop them", "--retry 0x40000012:3",
          {"--retry=WHOSE Let those of an ID, of a type, or of all, fire",
           "--drop=WHOSE Stop them for good", "--name=NAME Only timers of this name",
           "--json Print the list as JSON", kDryRunParameter});
  timers.Find("--dry-run").Needs("--drop");
  timers.Find("--retry").Excludes("--drop");
}

void AdminGrammar::AddPlayerCommands(std::function<std::string(AdminRequest&)> add_new_password) {
  constexpr const char* kAccount = "account The account's name";
  add_new_password_ = std::move(add_new_password);
  Add("accounts", "List the accounts, with their characters and who is online", "--online",
      {"--online Only those that are logged in", "--name=TEXT Only those whose names contain this",
       "--json Print JSON"});
  Add("reset-password", "Give an account a new, random password, and print it", "ann", {kAccount});
  Add("ban", "Disconnect a player, and refuse their logins", "ann --for 7d --reason duping",
      {kAccount, "--for=DURATION The default is until it is lifted",
       "--reason=TEXT The player is told it"});
  Add("unban", "Lift a ban", "ann", {kAccount});
  Add("erase", "Delete an account, with its characters and all that they hold", "ann --apply",
      {kAccount, kApplyParameter});
  Add("registration", "Let new players register, or stop them", "close",
      {"state Either open or close"});
  Add("attach", "Have an account play a mobile", "ann 0x4:1",
      {kAccount, kSerialParameter,
       "--also Add it to the account's characters, and not in the place of the first"});
  Add("kick", "Disconnect a player", "ann", {kAccount});
  Add("broadcast", "Tell every player", "The server restarts in five minutes.")
      .AddCallback<std::vector<std::string>>(
          "text", [this](const auto& words) { request_.arguments["text"] = Join(words, " "); })
      .Required();
}

int AdminGrammar::Run(const RunOffline& run_offline) {
  if (!config_.empty()) options_.config = config_;
  if (!config_.empty() || !data_.empty()) options_.data = data_;
  options_ = WithConfigBeside(options_);
  std::string directory = options_.data;
  if (directory.empty())
    directory = (options_.config.empty() ? Config() : LoadConfig(options_.config)).data;
  if (is_offline_) RefuseUnlessOfflineFits(request_.command, directory);
  const char* const sudo_user = std::getenv("SUDO_USER");  // NOLINT(concurrency-mt-unsafe)
  request_.claimed_user = Printable(sudo_user != nullptr ? sudo_user : "");
  request_.Identify(OwnUser());  // A server does that afresh.
  if (request_.command == "insert")
    request_.arguments["file"] = std::filesystem::absolute(request_.Get("file"));
  const std::string password =
      request_.command == "reset-password" ? add_new_password_(request_) : "";
  AdminReply reply;
  if (request_.command == "backup") {
    reply = BackUpTo(request_.Get("destination"), directory, request_.Get("at"), is_offline_);
  } else if (is_offline_) {
    reply = run_offline(options_, request_, allows_dormant_);
  } else {
    reply = CallAdmin(directory, request_);
  }
  if (!password.empty() && !reply.output.empty())
    reply.output += "the new password is " + password + "\n";
  std::cout << reply.output << std::flush;
  if (!reply.error.empty()) std::cerr << "error: " << reply.error << '\n';
  return reply.status;
}

}  // namespace shardkeep::detail
