#include <algorithm>
#include <array>
#include <utility>

#include "tokens.h"

namespace shardkeep::codegen {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsNamePart(char c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

// Follows #if and its kin, so that generated code can stand under the same conditions.
class Conditionals {
 public:
  explicit Conditionals(std::vector<std::string>& guards) : guards_(guards) {
    guards_.emplace_back();
  }

  void Directive(std::string_view name, const std::string& rest) {
    const bool follows_test = std::exchange(just_opened_, false);
    std::string test = "(" + rest + ")";
    if (name.ends_with("def")) test = (name.ends_with("ndef") ? "!defined" : "defined") + test;
    if (name.starts_with("if")) {
      open_.push_back({"", test});
      just_opened_ = true;
    } else if (name.starts_with("el") && !open_.empty()) {
      Branch& branch = open_.back();
      if (!branch.test.empty()) branch.earlier += "!" + branch.test + " && ";
      branch.test = name == "else" ? "(1)" : test;
    } else if (name == "endif" && !open_.empty()) {
      open_.pop_back();
    } else if (name == "define" && follows_test) {
      const std::string untaken = "!defined(" + rest.substr(0, rest.find(' ')) + ")";
      if (open_.back().test != untaken && open_.back().test != "(" + untaken + ")") return;
      open_.back().test.clear();
      has_include_guard_ = true;
    } else {
      return;
    }
    changed_ = true;
  }

  [[nodiscard]] bool HasIncludeGuard() const { return has_include_guard_; }

  [[nodiscard]] bool IsDisabled() const {
    return std::any_of(open_.begin(), open_.end(),
                       [](const Branch& branch) { return branch.test == "(0)"; });
  }

  std::size_t GuardOfNextToken() {
    just_opened_ = false;
    if (!std::exchange(changed_, false)) return current_;
    std::string guard;
    for (const Branch& branch : open_) {
      if (!branch.test.empty())
        guard += (guard.empty() ? "" : " && ") + branch.earlier + branch.test;
    }
    current_ = static_cast<std::size_t>(std::find(guards_.begin(), guards_.end(), guard) -
                                        guards_.begin());
    if (current_ == guards_.size()) guards_.push_back(guard);
    return current_;
  }

 private:
  struct Branch {
    std::string earlier;  // That no earlier branch was taken.
    std::string test;
  };

  std::vector<std::string>& guards_;
  std::vector<Branch> open_;
  std::size_t current_ = 0;
  bool changed_ = false;
  bool just_opened_ = false;
  bool has_include_guard_ = false;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text), conditionals_(source_.guards) {
    if (text_.starts_with("\xEF\xBB\xBF")) line_start_ = at_ = 3;
  }

  Source Run() {
    bool directive_before = false;
    bool first_on_line = true;
    for (;;) {
      const bool space_before = SkipSpace() || first_on_line;
      if (Peek() == '\n') {
        Advance(1);
        first_on_line = true;
      } else if (first_on_line && Peek() == '#') {
        Directive();
        directive_before = true;
      } else {
        Token token = Next();
        first_on_line = false;
        if (conditionals_.IsDisabled() && token.kind != TokenKind::kEnd) continue;
        token.space_before = space_before;
        token.directive_before = std::exchange(directive_before, false);
        token.guard = conditionals_.GuardOfNextToken();
        source_.tokens.push_back(token);
        if (token.kind == TokenKind::kEnd) return Finish();
      }
    }
  }

 private:
  [[nodiscard]] char Peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  [[nodiscard]] bool AtLineEnd() const { return at_ >= text_.size() || Peek() == '\n'; }
  [[nodiscard]] bool At(std::string_view spelling) const {
    return text_.substr(at_).starts_with(spelling);
  }

  void Advance(std::size_t count) {
    for (const std::size_t end = at_ + std::min(count, text_.size() - at_); at_ < end;) {
      if (text_[at_++] != '\n') continue;
      ++line_;
      line_start_ = at_;
    }
  }

  void AdvancePast(std::string_view ending) {
    const std::size_t found = text_.find(ending, at_);
    Advance(found == std::string_view::npos ? text_.size() : found + ending.size() - at_);
  }

  bool SkipSplice() {
    if (!At("\\\n") && !At("\\\r\n")) return false;
    AdvancePast("\n");
    return true;
  }

  // Stops at a newline.
  bool SkipSpace() {
    const std::size_t start = at_;
    while (!AtLineEnd()) {
      if (At("/*")) {
        Advance(2);
        AdvancePast("*/");
      } else if (At("//")) {
        while (!AtLineEnd()) Advance(SkipSplice() ? 0 : 1);
      } else if (static_cast<unsigned char>(Peek()) <= ' ') {
        Advance(1);
      } else if (!SkipSplice()) {
        break;
      }
    }
    return at_ != start;
  }

  void Directive() {
    Advance(1);
    SkipSpace();
    const std::string_view name = AtLineEnd() ? "" : Next().text;
    std::string rest;
    std::vector<Token> words;
    for (bool space = SkipSpace(); !AtLineEnd(); space = SkipSpace()) {
      if (space && !rest.empty()) rest += ' ';
      words.push_back(Next());
      words.back().space_before = space;
      rest += words.back().text;
    }
    conditionals_.Directive(name, rest);
    NoteChoice(name);
    if (name == "define" && !words.empty() && !conditionals_.IsDisabled()) NoteMacro(words);
    if (name == "include" && rest.size() > 2 && (rest[0] == '"' || rest[0] == '<')) {
      source_.included_files.push_back(rest);
    } else if (name == "pragma" && rest == "once") {
      source_.has_include_guard = true;
    } else {
      ++other_directives_;
    }
  }

  void NoteChoice(std::string_view directive) {
    if (directive.starts_with("if")) return open_choices_.push_back({line_});
    if (open_choices_.empty() || (!directive.starts_with("el") && directive != "endif")) return;
    open_choices_.back().push_back(line_);
    if (directive != "endif") return;
    source_.choices.push_back(std::move(open_choices_.back()));
    open_choices_.pop_back();
  }

  void NoteMacro(const std::vector<Token>& words) {
    MacroDefinition& macro = source_.macros.emplace_back();
    macro.name = words[0].text;
    auto word = words.begin() + 1;
    macro.takes_arguments = word != words.end() && word->Is("(") && !word->space_before;
    for (bool in_list = macro.takes_arguments; in_list && word != words.end(); ++word) {
      if (word->IsName()) macro.parameters.push_back(word->text);
      in_list = !word->Is(")");
    }
    macro.body.assign(word, words.end());
  }

  Source Finish() {
    constexpr int kDirectivesOfAGuard = 3;
    const bool has_guard = conditionals_.HasIncludeGuard();
    source_.has_include_guard = source_.has_include_guard || has_guard;
    source_.has_other_directives = other_directives_ > (has_guard ? kDirectivesOfAGuard : 0);
    return std::move(source_);
  }

  // An unclosed quote ends with its line, as an apostrophe in an #error does.
  void Quoted() {
    const char quote = Peek();
    Advance(1);
    while (!AtLineEnd() && Peek() != quote) {
      if (!SkipSplice()) Advance(Peek() == '\\' ? 2 : 1);
    }
    if (Peek() == quote) Advance(1);
  }

  void RawString() {
    const std::size_t open = text_.find('(', at_);
    if (open == std::string_view::npos) return Quoted();
    const std::string ending = ")" + std::string(text_.substr(at_ + 1, open - at_ - 1)) + "\"";
    Advance(open - at_);
    AdvancePast(ending);
  }

  void Number() {
    for (;;) {
      const bool exponent = std::string_view("eEpP").find(Peek()) != std::string_view::npos &&
                            (Peek(1) == '+' || Peek(1) == '-');
      const bool separator = Peek() == '\'' && IsNamePart(Peek(1));
      if (!exponent && !separator && !IsNamePart(Peek()) && Peek() != '.') return;
      Advance(exponent || separator ? 2 : 1);
    }
  }

  void Punctuation() {
    constexpr std::array<std::string_view, 25> kLong = {
        "<=>", "<<=", ">>=", "...", "->*", "::", "->", "<=", ">=", "==", "!=", "&&", "||",
        "<<",  ">>",  "++",  "--",  "+=",  "-=", "*=", "/=", "%=", "&=", "|=", "^="};
    const auto* found = std::find_if(kLong.begin(), kLong.end(), [&](std::string_view one) {
      return one[0] == Peek() && At(one);
    });
    Advance(found == kLong.end() ? 1 : found->size());
  }

  Token Next() {
    Token token;
    token.line = line_;
    token.column = static_cast<int>(at_ - line_start_) + 1;
    if (at_ >= text_.size()) return token;
    const std::size_t start = at_;
    if (IsDigit(Peek()) || (Peek() == '.' && IsDigit(Peek(1)))) {
      token.kind = TokenKind::kNumber;
      Number();
    } else {
      while (IsNamePart(Peek())) ++at_;
      token.text = text_.substr(start, at_ - start);
      token.kind = token.text.empty() ? TokenKind::kPunctuation : TokenKind::kIdentifier;
      if (Peek() == '"' && token.IsOneOf(" R u8R uR UR LR ")) {
        token.kind = TokenKind::kString;
        RawString();
      } else if ((Peek() == '"' || Peek() == '\'') &&
                 (token.text.empty() || token.IsOneOf(" u8 u U L "))) {
        token.kind = Peek() == '"' ? TokenKind::kString : TokenKind::kCharacter;
        Quoted();
      } else if (token.text.empty()) {
        Punctuation();
      }
    }
    token.text = text_.substr(start, at_ - start);
    Respell(token);
    return token;
  }

  static void Respell(Token& token) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kWords = {
        {{"and", "&&"},
         {"or", "||"},
         {"not", "!"},
         {"not_eq", "!="},
         {"bitand", "&"},
         {"bitor", "|"},
         {"xor", "^"}}};
    for (const auto& [word, symbol] : kWords) {
      if (!token.Is(word)) continue;
      token.kind = TokenKind::kPunctuation;
      token.text = symbol;
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t line_start_ = 0;
  int line_ = 1;
  int other_directives_ = 0;
  Source source_;
  Conditionals conditionals_;
  std::vector<std::vector<int>> open_choices_;
};

}  // namespace

Source Tokenize(std::string_view text) { return Lexer(text).Run(); }

}  // namespace shardkeep::codegen
