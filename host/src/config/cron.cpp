#include "config/cron.h"

#include <cctz/time_zone.h>
#include <shardkeep/persist/error.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/concat.h"
#include "base/words.h"

namespace shardkeep::detail {
namespace {

struct FieldRule {
  const char* title;
  std::size_t least;
  std::size_t most;
  std::string_view names;  // From `least` up.
};

constexpr FieldRule kMinute{"minute", 0, 59, ""};
constexpr FieldRule kHour{"hour", 0, 23, ""};
constexpr FieldRule kDay{"day of the month", 1, 31, ""};
constexpr FieldRule kMonth{
    "month", 1, 12,
    "january february march april may june july august september october november december"};
constexpr FieldRule kWeekday{"day of the week", 0, 7,
                             "sunday monday tuesday wednesday thursday friday saturday"};

std::size_t ParseValue(std::string_view text, const FieldRule& rule) {
  const std::vector<std::string_view> names = Split(rule.names);
  std::vector<std::string> spellings;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (text.size() >= 3 && names[i].starts_with(text)) return rule.least + i;
    spellings.emplace_back(text.size() > 4 ? names[i] : names[i].substr(0, 3));
  }
  const auto number = ParseInteger<std::size_t>(text);
  if (number && *number >= rule.least && *number <= rule.most) return *number;
  throw Error(Concat("the ", rule.title, " is \"", Printable(text), "\", but must be from ",
                     rule.least, " to ", rule.most, names.empty() ? "" : " or a name",
                     number ? "" : Suggestion(text, spellings)));
}

std::bitset<60> ParseField(std::string_view field, const FieldRule& rule) {
  std::bitset<60> values;
  for (const std::string_view part : Split(field, ",")) {
    const std::size_t slash = part.find('/');
    const std::string_view range = part.substr(0, slash);
    const std::size_t dash = range.find('-');
    const std::size_t step = slash == std::string_view::npos
                                 ? 1
                                 : ParseValue(part.substr(slash + 1), {"step", 1, rule.most, ""});
    std::size_t first = rule.least;
    std::size_t last = rule.most;
    if (range != "*" && range != "?") {
      first = ParseValue(range.substr(0, dash), rule);
      if (dash != std::string_view::npos || slash == std::string_view::npos)
        last = ParseValue(range.substr(dash + 1), rule);
    }
    if (rule.most == 7 && last == 0 && first > 0) last = 7;  // "sat-sun"
    if (first > last) {
      throw Error(Concat("the ", rule.title, " range \"", range, "\" runs backwards; write ", first,
                         "-", rule.most, ",", rule.least, "-", last));
    }
    for (std::size_t value = first; value <= last; value += step) values.set(value);
  }
  if (values.none()) ParseValue(field, rule);
  return values;
}

std::string Expand(const std::string& expression) {
  const std::map<std::string, std::string> shorthands = {
      {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
      {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
      {"@annually", "0 0 1 1 *"}};
  if (Split(expression).size() != 1) return expression;
  std::vector<std::string> names;
  for (const auto& [name, fields] : shorthands) {
    if (name == expression) return fields;
    names.push_back(name);
  }
  throw Error(Concat("\"", Printable(expression),
                     "\" is neither five cron fields nor a shorthand such as @daily",
                     Suggestion(expression, names)));
}

cctz::time_zone LoadZone(const std::string& name) {
  cctz::time_zone zone = cctz::local_time_zone();
  // cctz would take an absolute path, or one with "..", for any file on the machine.
  const bool is_name = !name.starts_with('/') && name.find("..") == std::string::npos &&
                       name.find(':') == std::string::npos;
  if (name.empty() || (is_name && cctz::load_time_zone(name, &zone))) return zone;
  const std::filesystem::path root = "/usr/share/zoneinfo";
  std::vector<std::string> known;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root, ignored)) {
    const std::string candidate = entry.path().lexically_relative(root);
    if (entry.is_regular_file() && !candidate.starts_with("right/") &&
        !candidate.starts_with("posix"))
      known.push_back(candidate);
  }
  std::sort(known.begin(), known.end());
  throw Error(Concat("there is no time zone \"", Printable(name), "\"",
                     known.empty() ? "; is tzdata installed?" : Suggestion(name, known)));
}

}  // namespace

void CheckTimeZone(const std::string& zone) { LoadZone(zone); }

Cron::Cron(std::string expression, std::string zone)
    : expression_(std::move(expression)), zone_(std::move(zone)) {
  const std::string expanded = Expand(Lowercase(Trim(expression_)));
  const std::vector<std::string_view> fields = Split(expanded);
  if (fields.size() != 5) {
    throw Error(
        Concat("cron takes 5 fields (minute, hour, day of the month, month, day of the week), as "
               "in \"30 4 * * *\", but this has ",
               fields.size()));
  }
  minutes_ = ParseField(fields[0], kMinute);
  hours_ = ParseField(fields[1], kHour);
  days_ = ParseField(fields[2], kDay);
  months_ = ParseField(fields[3], kMonth);
  weekdays_ = ParseField(fields[4], kWeekday);
  if (weekdays_[7]) weekdays_.set(0);
  const auto restricts = [](std::string_view field) { return field[0] != '*' && field[0] != '?'; };
  either_day_ = restricts(fields[2]) && restricts(fields[4]);
  static_cast<void>(Next(WallTime()));
}

WallTime Cron::Next(WallTime after) const {
  constexpr int kCalendarCycleYears = 40;  // The longest wait for 29 February on a given weekday.
  const cctz::time_zone zone = LoadZone(zone_);
  const cctz::civil_day start(cctz::convert(after, zone));
  const auto has = [](const Values& values, int value) {
    return values[static_cast<std::size_t>(value)];
  };
  for (cctz::civil_day day = start; day.year() <= start.year() + kCalendarCycleYears; ++day) {
    const bool on_date = has(days_, day.day());
    const bool on_weekday = has(
        weekdays_, (static_cast<int>(cctz::get_weekday(day)) + 1) % 7);  // cctz starts on Monday.
    if (!has(months_, day.month()) ||
        !(either_day_ ? on_date || on_weekday : on_date && on_weekday))
      continue;
    for (cctz::civil_minute minute = day; minute < day + 1; ++minute) {
      if (!has(hours_, minute.hour()) || !has(minutes_, minute.minute())) continue;
      const auto moments = zone.lookup(minute);
      const WallTime run =
          moments.kind == cctz::time_zone::civil_lookup::SKIPPED ? moments.trans : moments.pre;
      if (run > after) return run;
    }
  }
  throw Error(Concat("\"", Printable(expression_), "\" names a date that never comes"));
}

std::string Cron::Format(WallTime time) const {
  return cctz::format("%Y-%m-%d %H:%M %Z", time, LoadZone(zone_));
}

}  // namespace shardkeep::detail
