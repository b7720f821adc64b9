#include "command/command.h"

#include <algorithm>

#include "base/concat.h"
#include "base/invariant.h"

namespace shardkeep::detail {
namespace {

CliOption AddParameter(CliCommand command, const Parameter& parameter, Arguments& given) {
  const std::string& spelling = parameter.spelling;
  if (spelling.starts_with('[')) {
    const std::string name = spelling.substr(1, spelling.size() - 2);
    return command.AddCallback<std::string>(
        name, [&given, name](const std::string& value) { given[name] = value; }, parameter.help);
  }
  const std::string typed = spelling.substr(0, spelling.find_first_of("=."));
  const std::string key = typed.substr(typed.find_first_not_of('-'));
  const auto take = [&given, key](const std::string& value) { given[key] = value; };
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
