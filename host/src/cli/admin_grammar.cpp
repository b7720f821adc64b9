#include "cli/admin_grammar.h"

#include <cerrno>
#include <iostream>

#include "base/concat.h"
#include "base/os/process.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "history/character_names.h"

namespace shardkeep::detail {
namespace {

// Puts an ID in the place of each character's name, and returns whether there was any. It reads
// the files, so that the game does not wait for a search.
bool ReplaceNames(const CommandDeclaration& command, const std::string& directory,
                  Arguments& given) {
  bool has_replaced = false;
  for (const Parameter& parameter : command.parameters) {
    const auto argument = given.find(parameter.Name());
    const bool takes_an_id =
        parameter.spelling == IdParameter().spelling || parameter.spelling.ends_with("=ID");
    if (!takes_an_id || parameter.is_repeatable || argument == given.end() ||
        !IsName(argument->second))
      continue;
    StoreReader store(FileSystem::Real(), directory);
    argument->second =
        Concat(CharacterSearch::Find(argument->second, store.Open(store.Select("")), &store));
    has_replaced = true;
  }
  return has_replaced;
}

// So that the command which a dry run prints means the same moments, however late it is run.
void PinRelativeTimes(const CommandDeclaration& command, Arguments& given) {
  for (const Parameter& parameter : command.parameters) {
    const auto argument = given.find(parameter.Name());
    const bool takes_a_time =
        parameter.spelling.ends_with("=WHEN") || parameter.spelling.ends_with("=SNAPSHOT");
    if (!takes_a_time || argument == given.end() ||
        !Lowercase(Trim(argument->second)).ends_with(" ago"))
      continue;
    const std::optional<WallTime> time = AsUsage(Concat("--", parameter.Name(), ": "), [&] {
      return ParseTime(argument->second, WallNow());
    });
    if (time) argument->second = FormatTime(*time);
  }
}

}  // namespace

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

AdminGrammar::AdminGrammar(CliCommand program, AdminCommands commands, HostOptions options,
                           std::function<void()> chosen)
    : commands_(std::move(commands)), options_(std::move(options)) {
  CliCommand admin = program.AddCommand(
      "admin", "Talk to the running server, or change a stopped world", std::move(chosen));
  admin.RequireCommand();
  admin.Add("--config", config_, "A TOML config file").ValueName("FILE");
  admin.Add("--data", data_, "The data directory; the default is the config's, or ./data")
      .ValueName("DIR");
  admin.AddFlag("--offline", is_offline_,
                "Load the stopped world with this program, run the command, and save");
  admin
      .AddFlag("--allow-dormant", allows_dormant_,
               "Do that even if this program lacks some of the world's types")
      .Needs("--offline");
  for (const AdminCommand& command : commands_) {
    const CommandDeclaration& declared = command.declaration;
    CliCommand added =
        declared.AddTo(admin, request_.arguments, [this, &command] { chosen_ = &command; });
    std::string footer =
        Concat("Example:\n  ",
               Trim(Concat("shardkeep admin --data data ", declared.name, " ", declared.example)));
    if (declared.name == kRunCommand) {
      added.LeaveRestUnparsed(request_.words);
      footer.insert(
          0, "All that follows the name goes to the game as it is, so put --data before run.\n\n");
    } else {
      added.AcceptOuterOptions();
    }
    added.SetFooter(footer);
  }
}

std::string AdminGrammar::CommandThatActs() const {
  Arguments arguments = request_.arguments;
  arguments.erase("dry-run");
  arguments["apply"];  // If the command takes it.
  return Concat(ShellWord(program_invocation_name), " admin ",
                config_.empty() ? "" : Concat("--config ", ShellWord(config_), " "),
                data_.empty() ? "" : Concat("--data ", ShellWord(data_), " "),
                is_offline_ ? "--offline " : "", allows_dormant_ ? "--allow-dormant " : "",
                chosen_->declaration.CommandLineFor(arguments));
}

int AdminGrammar::Run(const RunOffline& run_offline) {
  if (!config_.empty()) options_.config = config_;
  if (!config_.empty() || !data_.empty()) options_.data = data_;
  options_ = WithConfigBeside(options_);
  std::string directory = options_.data;
  if (directory.empty())
    directory = (options_.config.empty() ? Config() : LoadConfig(options_.config)).data;
  request_.command = chosen_->declaration.name;
  if (is_offline_ && (chosen_->traits & AdminCommand::kNeedsServer) != 0)
    throw UsageError(
        Concat("admin ", request_.command, " is for a running server; leave out --offline"));
  if (is_offline_ && IsServed(directory))
    throw Error("a server is running on " + directory + "; leave out --offline");
  // By the time that a command is run again, a name may be somebody else's.
  const bool acts_by_name = ReplaceNames(chosen_->declaration, directory, request_.arguments) &&
                            (chosen_->traits & AdminCommand::kOnlyReads) == 0;
  if (acts_by_name) PinRelativeTimes(chosen_->declaration, request_.arguments);
  if (acts_by_name && !chosen_->IsDryRun(request_)) {
    throw UsageError(
        "a command that changes the world takes a name only in its dry run, so nothing was "
        "changed. With whole IDs, it is:\n  " +
        CommandThatActs());
  }
  const char* const sudo_user = std::getenv("SUDO_USER");  // NOLINT(concurrency-mt-unsafe)
  request_.claimed_user = Printable(sudo_user != nullptr ? sudo_user : "");
  request_.Identify(OwnUser());  // A server does that afresh.
  const auto send = [&](const AdminRequest& request) {
    return is_offline_ ? run_offline(options_, request, allows_dormant_)
                       : CallAdmin(directory, request);
  };
  const AdminReply reply = chosen_->in_client
                               ? chosen_->in_client(request_, {directory, is_offline_, send})
                               : send(request_);
  std::cout << reply.output;
  if (acts_by_name && reply.status == 0)
    std::cout << "To do it, give whole IDs:\n  " << CommandThatActs() << '\n';
  std::cout << std::flush;
  if (!reply.error.empty()) std::cerr << "error: " << reply.error << '\n';
  return reply.status;
}

}  // namespace shardkeep::detail
