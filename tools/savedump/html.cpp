#include "html.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

#include "base/concat.h"

namespace shardkeep::savedump {
namespace {

using detail::Concat;

constexpr std::string_view kStyle = R"(
body{font:15px/1.45 system-ui,sans-serif;color:#1c2430;background:#f6f7f9;margin:0 auto;padding:24px;max-width:1180px}
h1{font-size:24px;margin:0 0 4px;overflow-wrap:anywhere}h2{font-size:17px;margin:0 0 10px}
section{background:#fff;border:1px solid #dde1e7;border-radius:8px;padding:16px;margin-top:16px;overflow-x:auto}
.grid{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(480px,100%),1fr));gap:0 16px}
.maps{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(340px,100%),1fr));gap:12px}
p,figcaption{color:#566070;margin:4px 0}figure{margin:0}svg{width:100%;display:block}
.map{background:#10151d;border-radius:4px;height:260px}
table{border-collapse:collapse;width:100%;font-size:14px}th,td{text-align:left;padding:3px 8px;overflow-wrap:break-word;max-width:17em}
th{color:#566070;border-bottom:1px solid #dde1e7}.n{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}
td:first-child{min-width:7em}.bar{width:22%}.bar div{height:10px;min-width:1px;background:#3b76c4;border-radius:2px}
.key{display:inline-block;width:12px;height:12px;margin:0 4px -1px 10px}.good{color:#17703a}.bad{color:#b3261e}
)";

constexpr std::array kHeat = {"#35568a", "#3c84ad", "#40ab9f", "#7fcd6b", "#d9df4e", "#fff3b8"};

// The middle 99.8% of one coordinate, widened a little where there are points to show.
std::pair<std::int64_t, std::int64_t> Extent(std::vector<Point2D>& points,
                                             std::int32_t Point2D::* axis) {
  std::sort(points.begin(), points.end(), [&](Point2D a, Point2D b) { return a.*axis < b.*axis; });
  const std::size_t margin =
      points.size() < 20 ? 0 : std::max<std::size_t>(points.size() / 1000, 3);
  const std::int64_t low = points[margin].*axis;
  const std::int64_t high = points[points.size() - 1 - margin].*axis;
  const std::int64_t slack = (high - low) / 20 + 8;
  return {std::max<std::int64_t>(low - slack, points.front().*axis),
          std::min<std::int64_t>(high + slack, points.back().*axis)};
}

// Its type differs between versions of the standard library.
std::size_t BitWidth(std::uint64_t number) {
  return static_cast<std::size_t>(std::bit_width(number));
}

}  // namespace

std::string Escape(std::string_view text) {
  std::string escaped;
  for (const char c : text)
    escaped += std::string_view("<>&\"'").find(c) == std::string_view::npos
                   ? std::string(1, c)
                   : Concat("&#", int{c}, ";");
  return escaped;
}

std::string PageHead(std::string_view title) {
  return Concat(
      R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">)"
      R"(<link rel="icon" href="data:,"><title>)",
      Escape(title), "</title><style>", kStyle, "</style>\n<h1>", Escape(title), "</h1>\n");
}

std::string HtmlTable(const Table& table, std::optional<std::size_t> bar_column) {
  const auto bar_value = [&](const std::vector<Cell>& row) {
    return std::max(0.0, std::strtod(row[bar_column.value_or(0)].json.c_str(), nullptr));
  };
  double largest = 1;
  for (const std::vector<Cell>& row : table.rows) largest = std::max(largest, bar_value(row));
  std::string html = "<table><tr>";
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    html += Concat(!table.rows.empty() && table.rows[0][i].is_number ? "<th class=n>" : "<th>",
                   Escape(table.columns[i]));
  }
  html += bar_column ? "<th>" : "";
  for (const std::vector<Cell>& row : table.rows) {
    html += "\n<tr>";
    for (const Cell& cell : row)
      html += Concat(cell.is_number ? "<td class=n>" : "<td>", Escape(cell.text));
    if (bar_column)
      html += Concat(R"(<td class=bar><div style="width:)",
                     static_cast<int>(100 * bar_value(row) / largest), R"(%"></div>)");
  }
  return html + "</table>\n";
}

std::string DensityFigure(std::string_view title, std::vector<Point2D> points) {
  constexpr std::int64_t kCellsAcross = 220;
  const auto [left, right] = Extent(points, &Point2D::x);
  const auto [top, bottom] = Extent(points, &Point2D::y);
  const std::int64_t cell = std::max(right - left, bottom - top) / kCellsAcross + 1;
  std::map<std::pair<std::int64_t, std::int64_t>, std::uint64_t> counts;
  std::uint64_t busiest = 1;
  std::uint64_t outside = 0;
  for (const Point2D point : points) {
    const bool inside = point.x >= left && point.x <= right && point.y >= top && point.y <= bottom;
    if (inside)
      busiest = std::max(busiest, ++counts[{(point.x - left) / cell, (point.y - top) / cell}]);
    outside += inside ? 0 : 1;
  }
  // Each colour stands for a fixed multiple of the one before.
  const std::size_t doublings = (BitWidth(busiest) + kHeat.size() - 1) / kHeat.size();
  std::array<std::string, kHeat.size()> paths;
  for (const auto& [at, count] : counts)
    paths.at((BitWidth(count) - 1) / doublings) +=
        Concat("M", at.first, " ", at.second, "h1v1h-1z");
  std::string svg;
  std::string key;
  for (std::size_t level = 0; level < paths.size(); ++level) {
    if (paths.at(level).empty()) continue;
    svg += Concat("<path fill=\"", kHeat.at(level), "\" d=\"", paths.at(level), "\"/>");
    key += Concat(R"(<span class=key style="background:)", kHeat.at(level), "\"></span>",
                  std::uint64_t{1} << (level * doublings), "+");
  }
  return Concat(
      "<figure><figcaption><b>", Escape(title), "</b>: ", points.size(), " objects<br>x ", left,
      " to ", right, ", y ", top, " to ", bottom,
      outside > 0 ? Concat(" (", outside, " beyond)") : "",
      R"(</figcaption><svg class=map role=img shape-rendering="crispEdges" viewBox="-2 -2 )",
      (right - left) / cell + 5, " ", (bottom - top) / cell + 5, "\">", svg, "</svg><p>Per ", cell,
      "&times;", cell, " tiles:", key, "</p></figure>\n");
}

std::string SeriesFigure(std::string_view title, const std::vector<std::uint64_t>& values,
                         std::string_view first, std::string_view last) {
  constexpr std::size_t kWidth = 500;
  constexpr std::uint64_t kHeight = 70;
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  std::vector<std::uint64_t> columns(std::min(values.size(), kWidth));
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint64_t& column = columns[i * columns.size() / values.size()];
    column = std::max(column, values[i]);
  }
  std::string path = Concat("M0 ", kHeight);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    path += Concat("V", kHeight - columns[i] * kHeight / std::max<std::uint64_t>(*highest, 1), "H",
                   (i + 1) * kWidth / columns.size());
  }
  return Concat("<figure><figcaption><b>", Escape(title), "</b>: from ", *lowest, " to ", *highest,
                R"(</figcaption><svg role=img viewBox="0 0 )", kWidth, " ", kHeight + 18,
                R"("><path fill="#3b76c4" d=")", path, "V", kHeight + 1,
                R"(H0z"/><g font-size="11" fill="#566070"><text y=")", kHeight + 14, "\">",
                Escape(first), R"(</text><text text-anchor="end" x=")", kWidth, "\" y=\"",
                kHeight + 14, "\">", Escape(last), "</text></g></svg></figure>\n");
}

}  // namespace shardkeep::savedump
