// Small operations on text that people typed or will read.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace shardkeep::detail {

std::string_view Trim(std::string_view text);
// What stands between quotes, single or double, if `text` starts and ends with one.
std::optional<std::string_view> InQuotes(std::string_view text);
std::string Lowercase(std::string_view text);  // ASCII only.

// The non-empty pieces between any of `separators`. The first gives each to `visit`.
template <class Visit>
void ForEachPiece(std::string_view text, std::string_view separators, const Visit& visit) {
  // A string's own searches would make a call for each character.
  const auto separates = [&](char c) {
    return std::ranges::any_of(separators, [&](char separator) { return c == separator; });
  };
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = ++end) {
    while (end < text.size() && !separates(text[end])) ++end;
    if (end > begin) visit(text.substr(begin, end - begin));
  }
}
inline constexpr std::string_view kBlanks = " \t";
std::vector<std::string_view> Split(std::string_view text, std::string_view separators = kBlanks);

// The whole of `text` as a number, or nothing.
template <class T>
std::optional<T> ParseInteger(std::string_view text, int base = 10) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// As ParseInteger, in decimal or in hex with 0x.
template <class T>
std::optional<T> ParseDecimalOrHex(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  return hex ? ParseInteger<T>(text.substr(2), 16) : ParseInteger<T>(text);
}

std::string Hex(std::string_view bytes);
std::string ShortestDecimal(double value);
std::string ShortestDecimal(float value);
std::string FormatBytes(std::uint64_t bytes);  // "12.3 MB"

// With "and 3 more" in the place of those after the first `most`.
std::vector<std::string> FirstFew(std::vector<std::string> lines, std::size_t most);

// The candidate with the least edit distance from `typed`, ignoring case; empty if none is near.
std::string Nearest(std::string_view typed, const std::vector<std::string>& candidates);

// "; did you mean X?", or nothing if no candidate is near.
std::string Suggestion(std::string_view typed, const std::vector<std::string>& candidates);

// The length of the well-formed UTF-8 sequence that starts `text`, and its code point; or 0.
std::size_t DecodeUtf8(std::string_view text, char32_t& code_point);

// Controls, line and paragraph separators, and the marks that reorder text on screen.
bool IsControl(char32_t code_point);

// `text` made safe for a terminal or a log: controls and invalid bytes become escapes.
std::string Printable(std::string_view text);
bool IsPrintable(std::string_view text);  // As it is.

// `text` as one word of a shell command that we suggest.
std::string ShellWord(std::string_view text);

}  // namespace shardkeep::detail
