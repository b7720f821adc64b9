#include "cli/admin_grammar.h"

#include <iostream>

#include "base/concat.h"
#include "base/os/process.h"
#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::detail {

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
  std::cout << reply.output << std::flush;
  if (!reply.error.empty()) std::cerr << "error: " << reply.error << '\n';
  return reply.status;
}

}  // namespace shardkeep::detail
