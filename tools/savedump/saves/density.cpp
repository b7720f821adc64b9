#include "saves/density.h"

#include <array>
#include <charconv>
#include <cmath>

namespace shardkeep::savedump {
namespace {

constexpr std::array<std::string_view, 6> kHeat = {"#3f66a3", "#3c8cb8", "#40b3a2",
                                                   "#86d36a", "#e3e34f", "#fff6c9"};

// All of one coordinate or its middle 99.8%, widened a little where there are spots to show.
std::pair<std::int64_t, std::int64_t> Extent(const std::vector<Spot>& spots,
                                             std::int32_t Point2D::* axis, Fit fit) {
  std::vector<std::int32_t> values;
  values.reserve(spots.size());
  for (const Spot& spot : spots) values.push_back(spot.at.*axis);
  const auto [least, most] = std::ranges::minmax(values);
  const auto ranked = [&](std::ptrdiff_t rank) -> std::int64_t {
    std::ranges::nth_element(values, values.begin() + rank);
    return values.begin()[rank];
  };
  const std::ptrdiff_t count = std::ssize(values);
  const std::ptrdiff_t margin =
      fit == Fit::kAll || count < 200 ? 0 : std::max<std::ptrdiff_t>(count / 1000, 3);
  const std::int64_t low = ranked(margin);
  const std::int64_t high = ranked(count - 1 - margin);
  const std::int64_t slack = (high - low) / 20 + 8;
  return {std::max<std::int64_t>(low - slack, least), std::min<std::int64_t>(high + slack, most)};
}

std::int64_t RoundDown(std::int64_t number, std::int64_t step) {
  return number - (number % step + step) % step;
}

// The outline of `length` squares in a row. A busy map has a hundred thousand of these.
void AppendRun(std::string& path, std::int64_t column, std::int64_t row, std::int64_t length) {
  std::array<char, 128> text{};
  char* end = text.data();
  const auto put = [&](char command, std::int64_t number) {
    *end = command;
    end = std::to_chars(end + 1, end + 21, number).ptr;
  };
  put('M', column);
  put(' ', row);
  put('h', length);
  put('v', 1);
  put('H', column);
  path.append(text.data(), end);
}

}  // namespace

detail::Area AreaThatFits(const std::vector<Spot>& spots, Fit fit) {
  const auto [left, right] = Extent(spots, &Point2D::x, fit);
  const auto [top, bottom] = Extent(spots, &Point2D::y, fit);
  return {left, top, right, bottom};
}

Density::Density(const std::vector<Spot>& spots, const detail::Area& wanted,
                 std::int64_t most_across)
    : square(std::max(wanted.most_x - wanted.least_x, wanted.most_y - wanted.least_y) /
                 most_across +
             1),
      area{RoundDown(wanted.least_x, square), RoundDown(wanted.least_y, square),
           RoundDown(wanted.most_x, square) + square - 1,
           RoundDown(wanted.most_y, square) + square - 1},
      columns((area.most_x - area.least_x + 1) / square),
      rows((area.most_y - area.least_y + 1) / square) {
  std::vector<std::uint32_t> counts(static_cast<std::size_t>(columns * rows));
  const auto count_at = [&](std::int64_t column, std::int64_t row) -> std::uint32_t& {
    return counts[static_cast<std::size_t>(row * columns + column)];
  };
  for (const auto& [serial, at] : spots) {
    if (!area.Contains(at.x, at.y)) continue;
    ++count_at((at.x - area.least_x) / square, (at.y - area.least_y) / square);
    ++count;
  }
  if (count == 0) return;

  // Each colour stands for about a fixed multiple of the one before.
  const double step = std::pow(std::ranges::max(counts), 1.0 / kHeat.size());
  for (std::uint64_t least = 1; const std::string_view colour : kHeat) {
    shades.push_back({least, colour, ""});
    least = std::max(least + 1, static_cast<std::uint64_t>(std::pow(step, shades.size())));
  }
  const auto shade_at = [&](std::int64_t column, std::int64_t row) -> Shade* {
    const std::uint64_t here = count_at(column, row);
    return here == 0 ? nullptr : &std::ranges::upper_bound(shades, here, {}, &Shade::least)[-1];
  };
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t begin = 0, end = 0; begin < columns; begin = end) {
      Shade* const shade = shade_at(begin, row);
      while (end < columns && shade_at(end, row) == shade) ++end;
      if (shade != nullptr) AppendRun(shade->path, begin, row, end - begin);
    }
  }
  std::erase_if(shades, [](const Shade& shade) { return shade.path.empty(); });
}

}  // namespace shardkeep::savedump
