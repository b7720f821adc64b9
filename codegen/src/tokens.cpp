#include "tokens.h"

#include <algorithm>

namespace shardkeep::codegen {

bool Token::IsOneOf(std::string_view spellings) const {
  if (text.empty()) return false;
  for (std::size_t at = spellings.find(text, 1); at != std::string_view::npos;
       at = spellings.find(text, at + 1)) {
    if (spellings[at - 1] == ' ' && spellings.substr(at + text.size()).starts_with(' '))
      return true;
  }
  return false;
}

bool Token::LooksLikeMacro() const {
  return IsName() && text.size() > 1 &&
         std::ranges::none_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
}

void Refuse(const Token& at, std::string cause, std::string advice) {
  throw Refusal{at.line, at.column, std::move(cause), std::move(advice)};
}

std::size_t Source::Find(Span span, std::string_view spellings) const {
  for (std::size_t i = span.begin; i < span.end; i = After(i)) {
    if ((*this)[i].IsOneOf(spellings)) return i;
  }
  return span.end;
}

std::vector<Span> Source::SplitAtCommas(Span span) const {
  std::vector<Span> pieces;
  while (span.Size() > 0) {
    const std::size_t comma = Find(span, " , ");
    pieces.push_back({span.begin, comma});
    span.begin = comma + 1;
  }
  return pieces;
}

std::size_t Source::AfterAngles(std::size_t i, std::size_t end) const {
  for (int depth = 0; i < end && !(*this)[i].Is(";"); i = After(i)) {
    const Token& token = (*this)[i];
    if (token.Is("<")) ++depth;
    if (token.Is(">") || token.Is(">>")) depth -= static_cast<int>(token.text.size());
    if (depth <= 0) return i + 1;
  }
  return 0;
}

std::size_t Source::AfterAttributes(std::size_t i) const {
  for (;;) {
    if ((*this)[i].Is("[") && (*this)[i + 1].Is("[")) {
      i = After(i);
    } else if ((*this)[i].IsOneOf(" alignas __attribute__ __declspec ") && (*this)[i + 1].Is("(")) {
      i = After(i + 1);
    } else {
      return i;
    }
  }
}

std::string Source::Text(Span span) const {
  std::string text;
  for (std::size_t i = span.begin; i < span.end; ++i) {
    if (i > span.begin && (*this)[i].space_before) text += ' ';
    text += (*this)[i].text;
  }
  return text;
}

}  // namespace shardkeep::codegen
