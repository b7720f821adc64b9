#include "base/time_text.h"

#include <shardkeep/persist/error.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <span>

#include "base/concat.h"
#include "base/os/c_library.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

using std::chrono::milliseconds;

struct Unit {
  std::string_view spellings;  // The first is the one that we print.
  std::int64_t length;
};

constexpr std::int64_t kDay = 86'400'000;
constexpr std::array<Unit, 6> kUnits = {{
    {"w wk wks week weeks", 7 * kDay},
    {"d day days", kDay},
    {"h hr hrs hour hours", 3'600'000},
    {"m min mins minute minutes", 60'000},
    {"s sec secs second seconds", 1000},
    {"ms msec msecs millis millisecond milliseconds", 1},
}};

std::int64_t UnitLength(std::string_view typed) {
  std::vector<std::string> all;
  for (const Unit& unit : kUnits) {
    for (const std::string_view spelling : Split(unit.spellings)) {
      if (spelling == typed) return unit.length;
      all.emplace_back(spelling);
    }
  }
  const std::string suggestion = Suggestion(typed, all);
  throw Error(Concat("\"", Printable(typed), "\" is not a unit of time",
                     suggestion.empty() ? "; use ms, s, m, h, d or w" : suggestion));
}

// Removes from `text`, and returns, its longest prefix of characters in `set`.
std::string_view Take(std::string_view& text, std::string_view set) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(set));
  text.remove_prefix(taken.size());
  return taken;
}

constexpr std::string_view kDigits = "0123456789";

[[noreturn]] void ThrowBadTime(std::string_view text) {
  throw Error(Concat("\"", Printable(text),
                     "\" is not a time; write it as \"2026-03-01 14:05\", "
                     "\"2026-03-01T13:05:30Z\" or \"10m ago\""));
}

// The seconds east of UTC that `zone` names.
std::optional<int> ParseOffset(std::string_view zone) {
  if (zone == "z" || zone == "utc") return 0;
  if (zone.size() < 3 || (zone[0] != '+' && zone[0] != '-')) return std::nullopt;
  const auto hours = ParseInteger<std::uint8_t>(zone.substr(1, 2));
  std::string_view rest = zone.substr(3);
  Take(rest, ":");
  const auto minutes = ParseInteger<std::uint8_t>(rest.empty() ? "0" : rest);
  if (!hours || !minutes || *hours > 23 || *minutes > 59) return std::nullopt;
  return (zone[0] == '-' ? -60 : 60) * (*hours * 60 + *minutes);
}

WallTime ParseCalendarTime(std::string_view original) {
  const std::string lower = Lowercase(original);
  std::string_view text = lower;
  const auto number_after = [&](std::string_view separators, int most) {
    Take(text, separators);
    const auto value = ParseInteger<int>(Take(text, kDigits));
    if (!value || *value > most) ThrowBadTime(original);
    return *value;
  };
  std::tm fields{};
  const int year = number_after("", 9999);
  const int month = number_after("-", 12);
  fields.tm_year = year - 1900;
  fields.tm_mon = month - 1;
  fields.tm_mday = number_after("-", 31);
  const std::chrono::year_month_day date{std::chrono::year(year),
                                         std::chrono::month(static_cast<unsigned>(month)),
                                         std::chrono::day(static_cast<unsigned>(fields.tm_mday))};
  if (!date.ok()) ThrowBadTime(original);
  int thousandths = 0;
  if (!text.empty()) {
    fields.tm_hour = number_after(" t", 23);
    fields.tm_min = number_after(":", 59);
    if (text.starts_with(':')) fields.tm_sec = number_after(":", 59);
    if (!Take(text, ".").empty()) {
      thousandths = ParseInteger<int>(Concat(Take(text, kDigits), "000").substr(0, 3)).value_or(0);
    }
  }
  std::time_t seconds = 0;
  if (Trim(text).empty()) {
    fields.tm_isdst = -1;
    seconds = std::mktime(&fields);
  } else {
    const std::optional<int> offset = ParseOffset(Trim(text));
    if (!offset) ThrowBadTime(original);
    const std::chrono::sys_seconds as_utc =
        std::chrono::sys_days(date) + std::chrono::hours(fields.tm_hour) +
        std::chrono::minutes(fields.tm_min) + std::chrono::seconds(fields.tm_sec);
    seconds = as_utc.time_since_epoch().count() - *offset;
  }
  return WallTime(std::chrono::seconds(seconds) + milliseconds(thousandths));
}

}  // namespace

milliseconds ParseDuration(std::string_view text) {
  const std::string lower = Lowercase(Trim(text));
  std::string_view rest = lower;
  double total = 0;
  do {
    const std::string_view digits = Take(rest, "0123456789.");
    const std::optional<double> count = ParseReal<double>(digits);
    if (!count) {
      throw Error(Concat("\"", Printable(text),
                         "\" is not a duration; write it as \"90s\", "
                         "\"5m\" or \"1h30m\""));
    }
    Take(rest, " ");
    const std::string_view unit = Take(rest, "abcdefghijklmnopqrstuvwxyz");
    if (unit.empty()) {
      throw Error(Concat("\"", Printable(text), "\" has no unit; write it as \"",
                         *count == 0 ? "1" : digits, "s\", or with ms, m, h or d"));
    }
    total += *count * static_cast<double>(UnitLength(unit));
    Take(rest, " ,");
  } while (!rest.empty());
  if (total < 1) throw Error("a duration must be more than zero: \"1ms\" at least, \"1s\" say");
  if (total > 36'500.0 * kDay) throw Error("a duration must be under 100 years");
  return milliseconds(std::llround(total));
}

std::string FormatDuration(milliseconds duration) {
  std::string text = duration.count() < 0 ? "-" : "";
  auto left = static_cast<std::uint64_t>(duration.count());
  if (duration.count() < 0) left = 0 - left;
  for (const Unit& unit : std::span(kUnits).subspan(1)) {
    const auto length = static_cast<std::uint64_t>(unit.length);
    if (left >= length) text += Concat(left / length, Split(unit.spellings).front());
    left %= length;
  }
  return text.empty() ? "0s" : text;
}

std::optional<WallTime> ParseTime(std::string_view text, WallTime now) {
  text = Trim(text);
  if (Lowercase(text).ends_with(" ago"))
    return now - ParseDuration(text.substr(0, text.size() - 4));
  if (text.find_first_not_of(kDigits) != 4 || text[4] != '-') return std::nullopt;
  return ParseCalendarTime(text);
}

std::string FormatTime(WallTime time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
  const std::tm fields = UtcFields(seconds.count());
  std::array<char, 96> text{};
  const int size = std::snprintf(text.data(), text.size(), "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ",
                                 fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday,
                                 fields.tm_hour, fields.tm_min, fields.tm_sec,
                                 static_cast<int>((time.time_since_epoch() - seconds).count()));
  return {text.data(), static_cast<std::size_t>(size)};
}

}  // namespace shardkeep::detail
