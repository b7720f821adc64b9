#include "command/command.h"

#include <algorithm>

#include "base/concat.h"
#include "base/invariant.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

CliOption AddParameter(CliCommand command, const Parameter& parameter, Arguments& given) {
  const std::string& spelling = parameter.spelling;
  const std::string key = parameter.Name();
  const auto take = [&given, key](const std::string& value) { given[key] = value; };
  if (spelling.starts_with('[')) return command.AddCallback<std::string>(key, take, parameter.help);
  const std::string typed = spelling.substr(0, spelling.find_first_of("=."));
  if (spelling == key + "...") {
    const auto take_all = [take](const auto& words) { take(Join(words, " ")); };
    return command.AddCallback<std::vector<std::string>>(key, take_all, parameter.help).Required();
  }
  if (typed == key) return command.AddCallback<std::string>(key, take, parameter.help).Required();
  if (typed == spelling)
    return command.AddFlagCallback(typed, [take] { take(""); }, parameter.help);
  const auto take_each = [take](const auto& values) { take(Join(values, kBetweenValues)); };
  CliOption option =
      parameter.is_repeatable
          ? command.AddCallback<std::vector<std::string>>(typed, take_each, parameter.help)
                .OneValuePerUse()
          : command.AddCallback<std::string>(typed, take, parameter.help);
  return option.ValueName(spelling.substr(typed.size() + 1));
}

}  // namespace

std::string Parameter::Name() const {
  const std::size_t start = spelling.find_first_not_of("-[");
  return spelling.substr(start, spelling.find_first_of("=.]") - start);
}

std::string CommandDeclaration::CommandLineFor(const Arguments& given) const {
  std::string operands;
  std::string options;
  bool has_dashed_operand = false;
  for (const Parameter& parameter : parameters) {
    const auto argument = given.find(parameter.Name());
    if (argument == given.end()) continue;
    const auto& [key, values] = *argument;
    if (parameter.spelling == "--" + key) {
      options += " --" + key;
      continue;
    }
    for (const std::string_view value : parameter.is_repeatable
                                            ? Split(values, kBetweenValues)
                                            : std::vector<std::string_view>{values}) {
      const bool is_dashed = value.starts_with('-');
      if (parameter.spelling.starts_with("--")) {
        options += Concat(" --", key, is_dashed ? "=" : " ", ShellWord(value));
      } else {
        operands += " " + ShellWord(value);
        has_dashed_operand = has_dashed_operand || is_dashed;
      }
    }
  }
  return name + (has_dashed_operand ? options + " --" + operands : operands + options);
}

bool CommandDeclaration::Takes(std::string_view spelling) const {
  return std::ranges::count(parameters, spelling, &Parameter::spelling) > 0;
}

CliCommand CommandDeclaration::AddTo(CliCommand parent, Arguments& given,
                                     std::function<void()> chosen) const {
  SHARDKEEP_CHECK(!description.empty(), "a command has its help");
  CliCommand command = parent.AddCommand(name, description, std::move(chosen));
  for (const Parameter& parameter : parameters) {
    // A rule names only options that come before its own.
    CliOption option = AddParameter(command, parameter, given);
    if (parameter.is_required) option.Required();
    if (!parameter.needs.empty()) option.Needs(parameter.needs);
    for (const std::string& other : parameter.excludes) option.Excludes(other);
  }
  return command;
}

}  // namespace shardkeep::detail
