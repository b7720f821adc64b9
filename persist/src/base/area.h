#pragma once

#include <algorithm>
#include <array>

#include "base/usage_error.h"
#include "base/words.h"

namespace shardkeep::detail {

// A rectangle on a map, with its edges. By default it is the whole map.
struct Area {
  // From two corners, "X1,Y1,X2,Y2". Throws UsageError.
  static Area Parse(std::string_view text) {
    const std::vector<std::string_view> words = Split(text, ", ");
    std::array<std::int64_t, 4> numbers{};
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const auto number =
          words.size() == numbers.size() ? ParseInteger<std::int64_t>(words[i]) : std::nullopt;
      if (!number) throw UsageError("--area takes two corners: X1,Y1,X2,Y2");
      numbers.at(i) = *number;
    }
    const auto [x1, y1, x2, y2] = numbers;
    return {std::min(x1, x2), std::min(y1, y2), std::max(x1, x2), std::max(y1, y2)};
  }

  [[nodiscard]] bool Contains(std::int64_t x, std::int64_t y) const {
    return x >= least_x && y >= least_y && x <= most_x && y <= most_y;
  }

  std::int64_t least_x = INT64_MIN;
  std::int64_t least_y = INT64_MIN;
  std::int64_t most_x = INT64_MAX;
  std::int64_t most_y = INT64_MAX;
};

}  // namespace shardkeep::detail
