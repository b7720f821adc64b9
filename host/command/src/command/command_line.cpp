#include "command/command_line.h"

#include <CLI/CLI.hpp>

#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::detail {

CliOption CliOption::Required() { return CliOption(option_->required()); }
CliOption CliOption::ValueName(const std::string& name) {
  return CliOption(option_->type_name(name));
}
CliOption CliOption::ShowDefault() { return CliOption(option_->capture_default_str()); }
CliOption CliOption::Between(int least, int most) {
  return CliOption(option_->check(CLI::Range(least, most)));
}
CliOption CliOption::OneOf(const std::vector<std::string>& values) {
  return CliOption(option_->check(CLI::IsMember(values)));
}
CliOption CliOption::Excludes(const std::string& other_option) {
  return CliOption(option_->excludes(other_option));
}
CliOption CliOption::Needs(const std::string& other_option) {
  return CliOption(option_->needs(other_option));
}
bool CliOption::IsFlag() const { return option_->get_expected_max() == 0; }
CliOption CliOption::OneValuePerUse() { return CliOption(option_->allow_extra_args(false)); }
CliOption CliOption::SplitAtCommas() { return CliOption(option_->delimiter(',')); }
CliOption CliOption::TakesValues(int least, int most) {
  return CliOption(option_->expected(least, most));
}

CliCommand CliCommand::AddCommand(const std::string& name, const std::string& description,
                                  std::function<void()> chosen) {
  return CliCommand(app_->add_subcommand(name, description)->callback(std::move(chosen)));
}

template <class T>
CliOption CliCommand::Add(const std::string& name, T& value, const std::string& help) {
  return CliOption(app_->add_option(name, value, help));
}

template <class T>
CliOption CliCommand::AddCallback(const std::string& name,
                                  const std::function<void(const T&)>& take,
                                  const std::string& help) {
  return CliOption(app_->add_option_function<T>(name, take, help));
}

using Text = const std::string&;
using Texts = std::vector<std::string>;
template <class T>
using Take = const std::function<void(const T&)>&;

template CliOption CliCommand::Add(Text, std::string&, Text);
template CliOption CliCommand::Add(Text, Texts&, Text);
template CliOption CliCommand::Add(Text, int&, Text);
template CliOption CliCommand::Add(Text, std::uint16_t&, Text);
template CliOption CliCommand::Add(Text, std::uint32_t&, Text);
template CliOption CliCommand::Add(Text, std::uint64_t&, Text);
template CliOption CliCommand::AddCallback(Text, Take<std::string>, Text);
template CliOption CliCommand::AddCallback(Text, Take<Texts>, Text);
template CliOption CliCommand::AddCallback(Text, Take<int>, Text);
template CliOption CliCommand::AddCallback(Text, Take<std::int64_t>, Text);
template CliOption CliCommand::AddCallback(Text, Take<std::uint64_t>, Text);

CliOption CliCommand::AddFlag(const std::string& name, bool& value, const std::string& help) {
  return CliOption(app_->add_flag(name, value, help));
}

CliOption CliCommand::AddFlagCallback(const std::string& name, std::function<void()> given,
                                      const std::string& help) {
  return CliOption(app_->add_flag_callback(name, std::move(given), help));
}

CliOption CliCommand::Find(const std::string& name) const {
  return CliOption(app_->get_option(name));
}

std::vector<std::string> CliCommand::LongOptions() const {
  std::vector<std::string> names;
  for (const CLI::Option* option : app_->get_options()) {
    if (option != app_->get_help_ptr())
      names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
  }
  return names;
}

void CliCommand::SetFooter(const std::string& text) { app_->footer(text); }
void CliCommand::RequireCommand() { app_->require_subcommand(1); }
void CliCommand::AcceptOuterOptions() { app_->fallthrough(); }
void CliCommand::LeaveRestUnparsed(std::vector<std::string>& rest) {
  app_->prefix_command()->parse_complete_callback([&rest, app = app_] { rest = app->remaining(); });
}

CommandLine::CommandLine(const std::string& program, const std::string& description,
                         const std::string& version)
    : CliCommand(nullptr), owned_(std::make_unique<CLI::App>(description, program)) {
  app_ = owned_.get();
  app_->set_version_flag("--version", version);
}

CommandLine::~CommandLine() = default;

std::optional<int> CommandLine::Parse(int argc, char** argv) {
  try {
    app_->parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app_->exit(error);
    const CLI::App* level =
        app_->get_subcommands().empty() ? app_ : app_->get_subcommands().front();
    std::vector<std::string> names;
    for (const CLI::App* command : level->get_subcommands(nullptr))
      names.push_back(command->get_name());
    const std::vector<std::string> strays = level->remaining();
    if (strays.empty() || names.empty() || strays[0].starts_with('-'))
      throw UsageError(std::string(error.what()) + "; see --help");
    const std::string suggestion = Suggestion(strays[0], names);
    throw UsageError("there is no command " + Printable(strays[0]) +
                     (suggestion.empty() ? "; see --help" : suggestion));
  }
}

}  // namespace shardkeep::detail
