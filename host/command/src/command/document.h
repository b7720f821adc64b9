// What a command answers with. A document is a Cell, which has both its forms: text for people, and
// JSON for programs and for HTTP. Whatever text goes into one, its JSON is valid.
#pragma once

#include <shardkeep/persist/id.h>
#include <shardkeep/persist/time.h>

#include <optional>
#include <string>
#include <vector>

namespace shardkeep::detail {

// One value in both forms. Players' text must come in through Text, which makes it safe in each.
struct Cell {
  static Cell Null(std::string shown = "-") { return {std::move(shown), "null"}; }
  static Cell Text(std::optional<std::string_view> text);
  static Cell TextOrNull(std::string_view text) { return text.empty() ? Null() : Text(text); }
  static Cell Number(long double number);
  static Cell Count(std::uint64_t count) { return Number(static_cast<long double>(count)); }
  static Cell Integer(std::int64_t number) { return Number(static_cast<long double>(number)); }
  static Cell Bytes(std::uint64_t bytes);
  static Cell Bool(bool value) { return {value ? "yes" : "no", value ? "true" : "false"}; }
  static Cell Of(Serial serial);  // Null for 0.
  static Cell Of(ObjectId id);    // In JSON it is the serial; a person also sees the generation.
  static Cell GenerationOf(ObjectId id);  // Null for a null ID.
  static Cell Of(WallTime time);
  static Cell Seconds(std::chrono::duration<double> time) { return Number(time.count()); }
  static Cell Json(std::string json) { return {"", std::move(json)}; }  // It has no text.
  static Cell List(const std::vector<std::string>& texts);

  [[nodiscard]] std::string Render(bool as_json) const { return as_json ? json + "\n" : text; }

  // With the text that a person sees as its JSON too, unless it is null.
  [[nodiscard]] Cell AsText() const;

  std::string text;
  std::string json;
  bool is_number = false;
};

// Named values: a JSON object, or a line each.
using Facts = std::vector<std::pair<std::string, Cell>>;
std::string FactsText(const Facts& facts);
std::string FactsJson(const Facts& facts);

// In JSON, an array with an object for each row.
struct Table {
  [[nodiscard]] std::string Text() const;
  [[nodiscard]] std::string Json() const;
  [[nodiscard]] std::string Render(bool as_json) const { return as_json ? Json() + "\n" : Text(); }

  // The first row that is added in this way names the columns.
  void Add(const Facts& row);

  // Keeps the rows from `begin` up to `end`, as far as it has them.
  void Keep(std::uint64_t begin, std::uint64_t end);

  // Applies Cell::AsText to every cell.
  void MakeText();

  std::vector<std::string> columns{};
  std::vector<std::vector<Cell>> rows{};
};

}  // namespace shardkeep::detail
