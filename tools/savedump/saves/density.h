// The drawing of a map, which the explorer and the report share.
#pragma once

#include "base/area.h"
#include "saves/spot_index.h"

namespace shardkeep::savedump {

// Where `spots` lie, of which there must be at least one. For kMost, a few far-flung ones among
// hundreds are left out, so that they do not shrink the rest.
enum class Fit : bool { kMost, kAll };
detail::Area AreaThatFits(const std::vector<Spot>& spots, Fit fit = Fit::kMost);

// How many objects lie in each square of a grid.
struct Density {
  // All the squares of one colour, as the outline of an SVG path in which a square is one unit.
  struct Shade {
    std::uint64_t least;  // Each of them has at least this many objects.
    std::string_view colour;
    std::string path;
  };

  // The grid covers `wanted`, which must lie within 32 bits, in about `most_across` squares along
  // its longer side. Their corners are at multiples of their size, so that they stay where they are
  // when the area is shifted.
  Density(const std::vector<Spot>& spots, const detail::Area& wanted, std::int64_t most_across);

  std::int64_t square;  // Its side, in tiles.
  detail::Area area;    // What the grid covers.
  std::int64_t columns;
  std::int64_t rows;
  std::uint64_t count = 0;  // Of the objects in `area`.
  std::vector<Shade> shades;
};

}  // namespace shardkeep::savedump
