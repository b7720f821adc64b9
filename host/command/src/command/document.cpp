#include "command/document.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

#include "base/concat.h"
#include "base/invariant.h"
#include "base/os/process.h"
#include "base/time_text.h"
#include "base/words.h"
#include "record/value_json.h"

namespace shardkeep::detail {
namespace {

bool UsesColour() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing here changes the environment.
  const char* const term = std::getenv("TERM");
  return IsTerminal(stdout) && std::getenv("NO_COLOR") == nullptr && term != nullptr &&
         std::string_view(term) != "dumb";
  // NOLINTEND(concurrency-mt-unsafe)
}

// In columns of a terminal: East Asian characters and emoji take two, and combining marks none.
std::size_t WidthOf(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    char32_t c = 0;
    text.remove_prefix(std::max<std::size_t>(1, DecodeUtf8(text, c)));
    const bool wide = (c >= 0x2E80 && c <= 0xD7A3) || (c >= 0xFF01 && c <= 0xFF60) || c >= 0x1F300;
    if (c < 0x300 || c > 0x36F) width += wide ? 2 : 1;
  }
  return width;
}

std::string Heading(std::string name) {
  std::replace(name.begin(), name.end(), '_', ' ');
  return Printable(name);
}

}  // namespace

Cell Cell::Text(std::optional<std::string_view> text) {
  if (!text) return Null();
  Cell cell{Printable(*text), ""};
  AppendJsonString(cell.json, *text);
  return cell;
}

Cell Cell::Number(long double number) {
  if (!std::isfinite(static_cast<double>(number)))
    return Text(std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
  const bool is_whole = std::floor(number) == number && std::abs(number) < 1e30L;
  std::array<char, 32> whole{};  // Not std::to_string, which goes by the game's locale.
  if (is_whole) std::to_chars(whole.begin(), whole.end() - 1, number, std::chars_format::fixed, 0);
  const std::string digits = is_whole ? whole.data() : ShortestDecimal(static_cast<double>(number));
  return {digits, digits, true};
}

Cell Cell::Bytes(std::uint64_t bytes) { return {FormatBytes(bytes), Concat(bytes), true}; }
Cell Cell::Of(Serial serial) {
  return serial == Serial{} ? Null() : Cell{ToString(serial), Concat(ToNumber(serial))};
}
Cell Cell::Of(ObjectId id) {
  return id.serial == Serial{} ? Null() : Cell{Concat(id), Concat(ToNumber(id.serial))};
}
Cell Cell::GenerationOf(ObjectId id) {
  return id.serial == Serial{} ? Null() : Count(id.generation);
}
Cell Cell::Of(WallTime time) { return Text(FormatTime(time)); }

Cell Cell::List(const std::vector<std::string>& texts) {
  std::vector<std::string> json;
  json.reserve(texts.size());
  for (const std::string& text : texts) json.push_back(Text(text).json);
  return {Printable(Join(texts, ", ")), "[" + Join(json, ",") + "]"};
}

Cell Cell::AsText() const { return json == "null" ? *this : Cell{text, Text(text).json}; }

std::string FactsText(const Facts& facts) {
  std::size_t width = 0;
  for (const auto& [name, cell] : facts) width = std::max(width, name.size());
  std::string text;
  for (const auto& [name, cell] : facts)
    text += Concat(Heading(name), std::string(width - name.size() + 2, ' '), cell.text, "\n");
  return text;
}

std::string FactsJson(const Facts& facts) {
  std::string json = "{";
  for (const auto& [name, cell] : facts)
    json += Concat(json.size() > 1 ? "," : "", Cell::Text(name).json, ":", cell.json);
  return json + "}";
}

void Table::Add(const Facts& row) {
  std::vector<Cell>& cells = rows.emplace_back();
  for (const auto& [name, cell] : row) {
    if (rows.size() == 1) columns.push_back(name);
    cells.push_back(cell);
  }
}

void Table::Keep(std::uint64_t begin, std::uint64_t end) {
  rows.resize(std::min<std::size_t>(rows.size(), end));
  const std::size_t dropped = std::min<std::size_t>(rows.size(), begin);
  rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(dropped));
}

void Table::MakeText() {
  for (std::vector<Cell>& row : rows) {
    for (Cell& cell : row) cell = cell.AsText();
  }
}

std::string Table::Json() const {
  std::string json = "[";
  Facts facts;
  for (const std::vector<Cell>& row : rows) {
    SHARDKEEP_CHECK(row.size() == columns.size(), "a row has a cell for each column");
    facts.clear();
    for (std::size_t i = 0; i < columns.size(); ++i) facts.emplace_back(columns[i], row[i]);
    json += (json.size() > 1 ? ",\n" : "") + FactsJson(facts);
  }
  return json + "]";
}

std::string Table::Text() const {
  constexpr std::size_t kWidestPadding =
      70;  // One long value must not push every row off the screen.
  std::vector<Cell> headings;
  std::vector<std::size_t> widths;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Cell& heading = headings.emplace_back(Cell{Heading(columns[i]), ""});
    std::size_t width = WidthOf(heading.text);
    for (const std::vector<Cell>& row : rows) {
      width = std::max(width, std::min(kWidestPadding, WidthOf(row[i].text)));
      heading.is_number = heading.is_number || row[i].is_number;
    }
    widths.push_back(width);
  }
  const auto line_of = [&](const std::vector<Cell>& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], WidthOf(row[i].text)), ' ');
      line += Concat(i > 0 ? "  " : "",
                     headings[i].is_number ? padding + row[i].text : row[i].text + padding);
    }
    return line.substr(0, line.find_last_not_of(' ') + 1);
  };
  std::string text =
      UsesColour() ? "\x1b[1;36m" + line_of(headings) + "\x1b[0m\n" : line_of(headings) + "\n";
  for (const std::vector<Cell>& row : rows) text += line_of(row) + "\n";
  return text;
}

}  // namespace shardkeep::detail
