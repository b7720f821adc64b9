// C++ source as tokens, with brackets matched and preprocessor conditions noted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shardkeep::codegen {

enum class TokenKind : std::uint8_t {
  kIdentifier,
  kNumber,
  kString,
  kCharacter,
  kPunctuation,
  kEnd
};

struct Token {
  TokenKind kind = TokenKind::kEnd;
  std::string_view text;
  int line = 0;
  int column = 0;
  bool space_before = false;
  bool directive_before = false;
  std::size_t guard = 0;    // Its index in Source::guards.
  std::size_t partner = 0;  // For a bracket, the index of its other half.

  [[nodiscard]] bool Is(std::string_view spelling) const { return text == spelling; }
  [[nodiscard]] bool IsName() const { return kind == TokenKind::kIdentifier; }
  [[nodiscard]] bool LooksLikeMacro() const;  // A name in capitals.
  [[nodiscard]] bool Opens() const { return Is("(") || Is("[") || Is("{"); }

  // Whether it is one of `spellings`, which has a space before and after each.
  [[nodiscard]] bool IsOneOf(std::string_view spellings) const;
};

// What the generator cannot mirror, and a way to write it.
struct Refusal {
  int line = 0;
  int column = 0;
  std::string cause;
  std::string advice;
};

[[noreturn]] void Refuse(const Token& at, std::string cause, std::string advice);

// The tokens from `begin` up to, and not including, `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  [[nodiscard]] std::size_t Size() const { return end > begin ? end - begin : 0; }
};

// Scopes, statements and conditions nest no deeper than this.
inline constexpr int kMaxDepth = 90;

struct MacroDefinition {
  std::string_view name;
  bool takes_arguments = false;
  std::vector<std::string_view> parameters;
  std::vector<Token> body;
};

struct Source {
  std::vector<Token> tokens;  // They point into the text. The last is kEnd.

  // The #if expressions that tokens stand under. The first is empty.
  std::vector<std::string> guards;

  std::vector<MacroDefinition> macros;

  // For each #if, inner ones first, the lines of its directives from the #if to the #endif.
  std::vector<std::vector<int>> choices;

  std::vector<std::string> included_files;  // As spelled, with their quotes or angles.
  bool has_include_guard = false;           // Or #pragma once.
  bool has_other_directives = false;        // Any but those above.

  // Past the end, the kEnd token.
  const Token& operator[](std::size_t i) const {
    return i < tokens.size() ? tokens[i] : tokens.back();
  }

  // The index after the token at `i`, or after the whole group if that opens one.
  [[nodiscard]] std::size_t After(std::size_t i) const {
    return ((*this)[i].Opens() ? (*this)[i].partner : i) + 1;
  }
  [[nodiscard]] Span Inside(std::size_t open) const { return {open + 1, (*this)[open].partner}; }

  // The first of `spellings` outside any brackets, or `span.end`.
  [[nodiscard]] std::size_t Find(Span span, std::string_view spellings) const;

  // The pieces between commas that are outside any brackets.
  [[nodiscard]] std::vector<Span> SplitAtCommas(Span span) const;

  // The index after the `>` that closes the `<` at `i`, or 0 if none does before `end`.
  [[nodiscard]] std::size_t AfterAngles(std::size_t i, std::size_t end) const;

  [[nodiscard]] std::size_t AfterAttributes(std::size_t i) const;

  // On one line, without comments.
  [[nodiscard]] std::string Text(Span span) const;
};

// The brackets are not matched yet: see brackets.h.
Source Tokenize(std::string_view text);

}  // namespace shardkeep::codegen
