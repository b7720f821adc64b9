#pragma once

#include <shardkeep/persist/id.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace shardkeep::detail {

template <class T>
void AppendText(std::string& text, const T& part) {
  if constexpr (std::is_same_v<T, Serial>) {
    text += ToString(part);
  } else if constexpr (std::is_same_v<T, ObjectId>) {  // As ParseObjectId reads it.
    text += ToString(part.serial) + ":" + std::to_string(part.generation);
  } else if constexpr (std::is_same_v<T, SnapshotNumber>) {
    text += std::to_string(ToNumber(part));
  } else if constexpr (std::is_integral_v<T> && !std::is_same_v<T, char>) {
    text += std::to_string(part);
  } else {
    text += part;
  }
}

// Joins strings, integers, serials, IDs and snapshot numbers. It spares the core a formatting
// library.
template <class... Parts>
std::string Concat(const Parts&... parts) {
  std::string text;
  (AppendText(text, parts), ...);
  return text;
}

template <class Range>
std::string Join(const Range& parts, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) text += separator;
    first = false;
    AppendText(text, part);
  }
  return text;
}

}  // namespace shardkeep::detail
