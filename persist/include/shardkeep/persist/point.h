#pragma once

#include <shardkeep/persist/converter.h>

#include <algorithm>
#include <compare>
#include <cstdint>

namespace shardkeep {

struct Point2D {
  std::int32_t x = 0;
  std::int32_t y = 0;

  friend auto operator<=>(const Point2D&, const Point2D&) = default;
};

struct Point3D {
  std::int32_t x = 0;
  std::int32_t y = 0;
  std::int32_t z = 0;

  friend auto operator<=>(const Point3D&, const Point3D&) = default;
};

// In steps, where a diagonal step counts as one. Height is ignored.
constexpr std::int64_t Distance(Point3D a, Point3D b) {
  const std::int64_t dx = std::int64_t{a.x} - b.x;
  const std::int64_t dy = std::int64_t{a.y} - b.y;
  return std::max({dx, -dx, dy, -dy});
}

template <>
struct Converter<Point2D> {
  static constexpr auto kFields = std::tuple(Field("x", &Point2D::x), Field("y", &Point2D::y));
};

template <>
struct Converter<Point3D> {
  static constexpr auto kFields =
      std::tuple(Field("x", &Point3D::x), Field("y", &Point3D::y), Field("z", &Point3D::z));
};

}  // namespace shardkeep
