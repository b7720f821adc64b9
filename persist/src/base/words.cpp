#include "base/words.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/os/process.h"

namespace shardkeep::detail {
namespace {

// Counts a swap of neighbours as one edit, since that is the commonest slip of the fingers.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before_last(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), std::size_t{0});
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] != b[j - 1] ? 1 : 0)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], before_last[j - 2] + 1);
      }
    }
    before_last.swap(last);
    last.swap(row);
  }
  return last[b.size()];
}

template <class Real, class... Format>
std::string ToChars(Real value, Format... format) {
  std::array<char, 64> buffer{};
  return {buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value, format...).ptr};
}

std::size_t SizeOfPrintableStart(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size()) {
    char32_t code_point = static_cast<unsigned char>(text[size]);
    const std::size_t more = code_point < 0x80 ? 1 : DecodeUtf8(text.substr(size), code_point);
    if (more == 0 || IsControl(code_point)) break;
    size += more;
  }
  return size;
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::optional<std::string_view> InQuotes(std::string_view text) {
  if (text.size() < 2 || (text[0] != '"' && text[0] != '\'') || text.back() != text[0])
    return std::nullopt;
  return text.substr(1, text.size() - 2);
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> Split(std::string_view text, std::string_view separators) {
  constexpr std::size_t kFewPieces = 4;
  std::vector<std::string_view> pieces;
  pieces.reserve(kFewPieces);
  ForEachPiece(text, separators, [&](std::string_view piece) { pieces.push_back(piece); });
  return pieces;
}

std::string Hex(std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const char c : bytes) {
    hex += kHexDigits[static_cast<unsigned char>(c) >> 4U];
    hex += kHexDigits[static_cast<unsigned char>(c) & 15U];
  }
  return hex;
}

std::string ShortestDecimal(double value) { return ToChars(value); }
std::string ShortestDecimal(float value) { return ToChars(value); }

std::string FormatBytes(std::uint64_t bytes) {
  if (bytes < 1000) return std::to_string(bytes) + " B";
  constexpr std::array kSizeUnits = {" kB", " MB", " GB", " TB"};
  auto size = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; size >= 1000 && unit + 1 < kSizeUnits.size(); ++unit) size /= 1000;
  return ToChars(size, std::chars_format::fixed, 1) + kSizeUnits[unit];
}

std::string Nearest(std::string_view typed, const std::vector<std::string>& candidates) {
  constexpr std::size_t kLongestName = 200;
  const std::string lower = Lowercase(typed.substr(0, kLongestName));
  std::string best;
  std::size_t best_distance = std::max<std::size_t>(2, lower.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::string other = Lowercase(candidate);
    std::size_t distance = EditDistance(lower, other);
    if (lower.size() >= 3 && other.size() >= 3 &&
        (other.find(lower) != std::string::npos || lower.find(other) != std::string::npos)) {
      distance = std::min<std::size_t>(distance, 2);
    }
    if (distance < best_distance) {
      best_distance = distance;
      best = candidate;
    }
  }
  return best;
}

std::string Suggestion(std::string_view typed, const std::vector<std::string>& candidates) {
  const std::string nearest = Nearest(typed, candidates);
  return nearest.empty() ? "" : "; did you mean " + Printable(nearest) + "?";
}

std::size_t DecodeUtf8(std::string_view text, char32_t& code_point) {
  const auto lead = static_cast<unsigned char>(text.front());
  code_point = lead;
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t size = 2 + (lead >= 0xE0 ? 1U : 0U) + (lead >= 0xF0 ? 1U : 0U);
  if (text.size() < size) return 0;
  code_point = lead & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0U) != 0x80) return 0;
    code_point = code_point << 6U | (next & 0x3FU);
  }
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
  return code_point < kLeast[size] || code_point > 0x10FFFF || surrogate ? 0 : size;
}

bool IsControl(char32_t code_point) {
  return code_point < 0x20 || (code_point >= 0x7F && code_point <= 0x9F) ||
         (code_point >= 0x2028 && code_point <= 0x202E) ||
         (code_point >= 0x2066 && code_point <= 0x2069);
}

std::string Printable(std::string_view text) {
  std::string safe;
  for (;;) {
    const std::size_t size = SizeOfPrintableStart(text);
    safe += text.substr(0, size);
    if (size == text.size()) return safe;
    safe += "\\x" + Hex(text.substr(size, 1));  // What follows a control's first byte is invalid.
    text.remove_prefix(size + 1);
  }
}

bool IsPrintable(std::string_view text) { return SizeOfPrintableStart(text) == text.size(); }

std::string ShellWord(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/._-+:@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), plain)) return std::string(text);
  return QuotedForShell(text);
}

std::vector<std::string> FirstFew(std::vector<std::string> lines, std::size_t most) {
  if (lines.size() <= most) return lines;
  lines[most] = Concat("and ", lines.size() - most, " more");
  lines.resize(most + 1);
  return lines;
}

}  // namespace shardkeep::detail
