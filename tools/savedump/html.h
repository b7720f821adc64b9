// The pieces of the report's page. It has no script, and loads nothing.
#pragma once

#include <shardkeep/persist/point.h>

#include "output.h"

namespace shardkeep::savedump {

std::string Escape(std::string_view text);
std::string PageHead(std::string_view title);

// With `bar_column`, that column's numbers are also drawn as bars.
std::string HtmlTable(const Table& table, std::optional<std::size_t> bar_column = std::nullopt);

// Where things lie on one map. A few far-flung points are left out, so that they do not shrink the
// rest.
std::string DensityFigure(std::string_view title, std::vector<Point2D> points);

// Values in the order they came, with the first and last labelled.
std::string SeriesFigure(std::string_view title, const std::vector<std::uint64_t>& values,
                         std::string_view first, std::string_view last);

}  // namespace shardkeep::savedump
