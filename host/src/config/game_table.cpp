#include "config/game_table.h"

#include "base/time_text.h"
#include "base/toml_reader.h"
#include "record/value_json.h"

namespace shardkeep::detail {
namespace {

std::string SettingText(const SettingValue& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return Concat(*whole);
  if (const auto* real = std::get_if<double>(&value)) return ShortestDecimal(*real);
  const auto* const text = std::get_if<std::string>(&value);
  std::string quoted;
  AppendJsonString(
      quoted, text != nullptr ? *text : FormatDuration(std::get<std::chrono::milliseconds>(value)));
  return quoted;
}

template <class Number>
Number InRange(std::optional<Number> number, const SettingState& setting, std::string_view kind) {
  if (number && *number >= std::get<Number>(setting.least) &&
      *number <= std::get<Number>(setting.most))
    return *number;
  throw Error(Concat("must be ", kind, " from ", SettingText(setting.least), " to ",
                     SettingText(setting.most)));
}

SettingValue ReadSetting(const toml::node& node, const SettingState& setting) {
  if (std::holds_alternative<bool>(setting.usual)) {
    if (!node.is_boolean()) throw Error("must be true or false, with no quotes");
    return node.as_boolean()->get();
  }
  if (std::holds_alternative<std::int64_t>(setting.usual))
    return InRange(WholeNumberOf<std::int64_t>(node), setting, "a whole number");
  if (std::holds_alternative<double>(setting.usual))
    return InRange(node.is_number() ? node.value<double>() : std::nullopt, setting, "a number");
  if (!std::holds_alternative<std::string>(setting.usual)) return ParseDuration(TextOf(node));
  if (!node.is_string()) throw Error("must be text in quotes");
  return node.as_string()->get();
}

void CheckSetting(const SettingState& setting) {
  const auto is_bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  const std::string subject = Concat("the game's setting \"", Printable(setting.key), "\" ");
  if (setting.key.empty() || !std::ranges::all_of(setting.key, is_bare))
    throw UsageError(subject + "must be named with letters, digits, '_' and '-'");
  const bool is_number = std::holds_alternative<std::int64_t>(setting.usual) ||
                         std::holds_alternative<double>(setting.usual);
  if (is_number && !(setting.least <= setting.usual && setting.usual <= setting.most)) {
    throw UsageError(Concat(subject, "has the default ", SettingText(setting.usual),
                            ", which is not from ", SettingText(setting.least), " to ",
                            SettingText(setting.most)));
  }
}

}  // namespace

void TakeGameDefaults(const GameSettings& settings, Config& config) {
  for (const GameSetting& setting : settings) {
    const SettingState& state = Access::State(setting);
    CheckSetting(state);
    if (std::ranges::any_of(config.game,
                            [&](const auto& other) { return other.first == state.key; }))
      throw UsageError(Concat("the game has two settings named ", Printable(state.key)));
    config.game.emplace_back(state.key, state.usual);
  }
}

void ReadGameTable(TableReader& table, const GameSettings& settings, Config& config) {
  for (std::size_t i = 0; i < settings.size(); ++i) {
    const SettingState& setting = Access::State(settings[i]);
    table.Key(setting.key, [&](const toml::node& node) {
      config.game.at(i).second = ReadSetting(node, setting);
    });
  }
}

void ApplyGameSettings(const Config& config, const GameSettings& settings) {
  for (std::size_t i = 0; i < settings.size(); ++i)
    Access::State(settings[i]).assign(config.game.at(i).second);
}

std::string DescribeGameTable(const Config& config) {
  if (config.has_unchecked_game_table)
    return "\n# [game] is not checked here. The game's own program checks it when it starts.\n";
  std::string text = config.game.empty() ? "" : "\n[game]\n";
  for (const auto& [key, value] : config.game) text += Concat(key, " = ", SettingText(value), "\n");
  return text;
}

}  // namespace shardkeep::detail
