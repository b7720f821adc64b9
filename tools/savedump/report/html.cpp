#include "report/html.h"

#include <algorithm>

#include "base/concat.h"
#include "explorer/page_files.h"
#include "saves/density.h"

namespace shardkeep::savedump {

using detail::Concat;

std::string Grouped(std::uint64_t number) { return Grouped(Cell::Count(number)); }

std::string Grouped(const Cell& cell) {
  std::string text = cell.text;
  const std::size_t first_digit = text.starts_with('-') ? 1 : 0;
  if (!cell.is_number || text.find_first_not_of("0123456789", first_digit) != std::string::npos)
    return text;
  for (std::size_t end = text.size(); end > first_digit + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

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
      Escape(title), "</title><style>", PageFile("look.css").value(), "</style>\n<main><h1>",
      Escape(title), "</h1>\n");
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
      html += Concat(cell.is_number ? "<td class=n>" : "<td>", Escape(Grouped(cell)));
    if (bar_column)
      html += Concat(R"(<td class=bar><div style="width:)",
                     static_cast<int>(100 * bar_value(row) / largest), R"(%"></div>)");
  }
  return html + "</table>\n";
}

std::string DensityFigure(std::string_view title, const std::vector<Spot>& spots) {
  constexpr std::int64_t kSquaresAcross = 220;
  const Density density(spots, AreaThatFits(spots), kSquaresAcross);
  std::string svg;
  std::string key;
  for (const auto& [least, colour, path] : density.shades) {
    svg += Concat("<path fill=\"", colour, "\" d=\"", path, "\"/>");
    key += Concat(R"( <span class=legend><span class=key style="background:)", colour, "\"></span>",
                  Grouped(least), "+</span>");
  }
  const detail::Area& area = density.area;
  const std::uint64_t beyond = spots.size() - density.count;
  return Concat(
      "<figure><figcaption><b>", Escape(title), "</b>: ", Grouped(spots.size()), " objects<br>x ",
      area.least_x, " to ", area.most_x, ", y ", area.least_y, " to ", area.most_y,
      beyond > 0 ? Concat(" (", Grouped(beyond), " beyond)") : "",
      R"(</figcaption><svg class=map role=img shape-rendering="crispEdges" viewBox="-2 -2 )",
      density.columns + 4, " ", density.rows + 4, "\">", svg, "</svg><p>Per ", density.square,
      "&times;", density.square, " tiles:", key, "</p></figure>\n");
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
  return Concat("<figure><figcaption><b>", Escape(title), "</b>: from ", Grouped(*lowest), " to ",
                Grouped(*highest), R"(</figcaption><svg class=chart role=img viewBox="0 0 )",
                kWidth, " ", kHeight + 18, R"("><path class=filled d=")", path, "V", kHeight + 1,
                R"(H0z"/><g><text y=")", kHeight + 14, "\">", Escape(first),
                R"(</text><text text-anchor="end" x=")", kWidth, "\" y=\"", kHeight + 14, "\">",
                Escape(last), "</text></g></svg></figure>\n");
}

}  // namespace shardkeep::savedump
