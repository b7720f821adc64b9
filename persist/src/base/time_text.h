// Durations and times as people type and read them.
#pragma once

#include <shardkeep/persist/time.h>

#include <optional>
#include <string>
#include <string_view>

namespace shardkeep::detail {

// Reads "5m", "5 min", "1h30m", "1.5 hours" and the like. Throws Error, giving the cause and the
// nearest valid spelling, for anything else, and for zero or more than 100 years.
std::chrono::milliseconds ParseDuration(std::string_view text);

// What ParseDuration reads back: "1h30m", "250ms".
std::string FormatDuration(std::chrono::milliseconds duration);

// Reads "10m ago", or "2026-03-01 14:05[:30[.250]]" in local time unless Z, UTC or an offset
// follows. Throws Error if `text` is
// meant as a time but is not one, and gives nothing if it is not meant as one.
std::optional<WallTime> ParseTime(std::string_view text, WallTime now);

// "2026-03-01T13:05:00.250Z".
std::string FormatTime(WallTime time);

}  // namespace shardkeep::detail
