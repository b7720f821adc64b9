// The pieces of the report's page. It has the explorer's look, but no script, and loads nothing.
#pragma once

#include "context.h"
#include "saves/spot_index.h"

namespace shardkeep::savedump {

std::string Escape(std::string_view text);

// "1,234,567". A cell that holds no whole number gives its text as it is.
std::string Grouped(std::uint64_t number);
std::string Grouped(const Cell& cell);

std::string PageHead(std::string_view title);

// With `bar_column`, that column's numbers are also drawn as bars.
std::string HtmlTable(const Table& table, std::optional<std::size_t> bar_column = std::nullopt);

// Where things lie on one map.
std::string DensityFigure(std::string_view title, const std::vector<Spot>& spots);

// Values in the order they came, with the first and last labelled.
std::string SeriesFigure(std::string_view title, const std::vector<std::uint64_t>& values,
                         std::string_view first, std::string_view last);

}  // namespace shardkeep::savedump
