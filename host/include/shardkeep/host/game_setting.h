#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <utility>
#include <variant>

namespace shardkeep {
namespace detail {

struct Access;

using SettingValue =
    std::variant<bool, std::int64_t, double, std::string, std::chrono::milliseconds>;

struct SettingState {
  std::string key;
  SettingValue usual;
  std::function<void(const SettingValue&)> assign;
  SettingValue least{};  // For a number.
  SettingValue most{};
};

}  // namespace detail

// Ties a key of the config's [game] table to a variable, which must outlive the server. What the
// variable holds now is the default. It is set on the game thread, before the load and at each
// reload, and only if the whole file is right.
class GameSetting {
 public:
  GameSetting(std::string key, bool& variable) : state_(Tie<bool>(std::move(key), variable)) {}
  GameSetting(std::string key, std::string& variable)
      : state_(Tie<std::string>(std::move(key), variable)) {}
  GameSetting(std::string key, std::chrono::milliseconds& variable)
      : state_(Tie<std::chrono::milliseconds>(std::move(key), variable)) {}

  GameSetting(std::string key, double& variable, double least, double most)
      : state_(Tie<double>(std::move(key), variable, least, most)) {}

  // The range is narrowed to what the variable can hold.
  template <std::integral Integer>
  GameSetting(std::string key, Integer& variable, std::int64_t least, std::int64_t most)
      : state_(Tie<std::int64_t>(std::move(key), variable, Within<Integer>(least),
                                 Within<Integer>(most))) {}

 private:
  friend struct detail::Access;

  template <class Integer>
  static std::int64_t Within(std::int64_t limit) {
    using Limits = std::numeric_limits<Integer>;
    if (std::in_range<Integer>(limit)) return limit;
    return static_cast<std::int64_t>(limit < 0 ? Limits::min() : Limits::max());
  }

  template <class Value, class Variable>
  static detail::SettingState Tie(std::string key, Variable& variable, Value least = {},
                                  Value most = {}) {
    const auto assign = [&variable](const detail::SettingValue& value) {
      variable = static_cast<Variable>(std::get<Value>(value));
    };
    return {std::move(key), static_cast<Value>(variable), assign, std::move(least),
            std::move(most)};
  }

  detail::SettingState state_;
};

}  // namespace shardkeep
