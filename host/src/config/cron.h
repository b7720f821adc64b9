#pragma once

#include <shardkeep/persist/time.h>

#include <bitset>
#include <string>

namespace shardkeep::detail {

// Throws Error, with the nearest valid spelling, unless `zone` is an IANA name. Empty is local.
void CheckTimeZone(const std::string& zone);

// A five-field cron expression, or @hourly, @daily, @weekly, @monthly or @yearly.
class Cron {
 public:
  // Throws Error, naming the field and the cause.
  Cron(std::string expression, std::string zone);

  // The first run after `after`. A time that daylight saving skips runs at the moment of the
  // change, and one that it repeats runs the first time only.
  [[nodiscard]] WallTime Next(WallTime after) const;

  // "2026-03-01 04:30 CET"
  [[nodiscard]] std::string Format(WallTime time) const;

  [[nodiscard]] const std::string& Expression() const { return expression_; }
  [[nodiscard]] const std::string& Zone() const { return zone_; }

 private:
  using Values = std::bitset<60>;

  std::string expression_;
  std::string zone_;
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;  // Sunday is 0.

  // As in every cron: if both day fields are restricted, a day that fits either one runs.
  bool either_day_ = false;
};

}  // namespace shardkeep::detail
