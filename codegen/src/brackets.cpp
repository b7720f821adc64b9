#include "brackets.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "declarations.h"

namespace shardkeep::codegen {
namespace {

using Tokens = std::vector<Token>;

// How many more brackets it opens than it closes.
int Balance(std::span<const Token> tokens) {
  int balance = 0;
  for (const Token& token : tokens) {
    if (token.kind != TokenKind::kPunctuation) continue;
    if (token.Opens()) ++balance;
    if (token.IsOneOf(" ) ] } ")) --balance;
  }
  return balance;
}

std::optional<Refusal> PairUp(Tokens& tokens) {
  const auto refusal = [](const Token& bracket, const char* fault) {
    return Refusal{bracket.line, bracket.column, "this " + std::string(bracket.text) + fault,
                   "If a macro or an #if hides its other half, write that out."};
  };
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].kind != TokenKind::kPunctuation) continue;
    if (tokens[i].Opens()) open.push_back(i);
    const std::size_t which = std::string_view(")]}").find(tokens[i].text);
    if (which == std::string_view::npos) continue;
    if (open.empty() || tokens[open.back()].text[0] != "([{"[which])
      return refusal(tokens[i], " closes nothing");
    tokens[i].partner = open.back();
    tokens[open.back()].partner = i;
    open.pop_back();
  }
  if (!open.empty()) return refusal(tokens[open.back()], " is never closed");
  return std::nullopt;
}

// Expands the macros, such as BEGIN_NAMESPACE(game), whose brackets do not balance.
class ScopeMacros {
 public:
  explicit ScopeMacros(Surroundings& surroundings) : surroundings_(surroundings) {}

  Tokens Expand(const Tokens& tokens, int depth = 0) {
    Tokens out;
    out.reserve(tokens.size());
    for (std::size_t i = 0; i < tokens.size();) {
      const bool starts_statement =
          out.empty() || out.back().IsOneOf(" ; { } ) ") || out.back().LooksLikeMacro();
      const std::size_t next = starts_statement ? TryExpand(tokens, i, depth, out) : i;
      if (next == i) out.push_back(tokens[i]);
      i = std::max(next, i + 1);
    }
    return out;
  }

 private:
  static constexpr int kDeepest = 4;
  static constexpr std::size_t kLongestCall = 64;

  // Returns the index after the macro's call, or `i` if there is none to expand.
  std::size_t TryExpand(const Tokens& tokens, std::size_t i, int depth, Tokens& out) {
    const Token& name = tokens[i];
    if (depth == kDeepest || !name.LooksLikeMacro() || name.text.starts_with("SHARDKEEP_"))
      return i;
    const MacroDefinition* const macro = surroundings_.FindMacro(name.text);
    if (macro == nullptr || macro->body.size() > kLongestCall) return i;
    std::size_t end = i + 1;
    std::vector<Tokens> arguments;
    if (macro->takes_arguments && !ReadArguments(tokens, end, arguments)) return i;
    Tokens expansion = Expand(Substitute(*macro, arguments), depth + 1);
    if (Balance(expansion) == 0 || expansion.size() > kLongestCall) return i;
    for (Token& token : expansion) {
      token.line = name.line;
      token.column = name.column;
      token.guard = name.guard;
      token.directive_before = false;
    }
    expansion.front().directive_before = name.directive_before;
    out.insert(out.end(), expansion.begin(), expansion.end());
    return end;
  }

  // Only arguments with no brackets of their own, as the names of namespaces are.
  static bool ReadArguments(const Tokens& tokens, std::size_t& at, std::vector<Tokens>& arguments) {
    if (at == tokens.size() || !tokens[at].Is("(")) return false;
    arguments.emplace_back();
    for (const std::size_t limit = std::min(tokens.size(), at + kLongestCall); ++at < limit;) {
      if (tokens[at].Opens()) return false;
      if (tokens[at].Is(")")) {
        ++at;
        return true;
      }
      if (tokens[at].Is(",")) {
        arguments.emplace_back();
      } else {
        arguments.back().push_back(tokens[at]);
      }
    }
    return false;
  }

  static Tokens Substitute(const MacroDefinition& macro, const std::vector<Tokens>& arguments) {
    Tokens out;
    for (const Token& token : macro.body) {
      const auto index = static_cast<std::size_t>(std::ranges::find(macro.parameters, token.text) -
                                                  macro.parameters.begin());
      if (index < std::min(macro.parameters.size(), arguments.size())) {
        out.insert(out.end(), arguments[index].begin(), arguments[index].end());
      } else {
        out.push_back(token);
      }
    }
    return out;
  }

  Surroundings& surroundings_;
};

// Generated code stands in the first branch's namespaces, and mirrors the first branch's body.
void RefuseToDrop(std::span<const Token> branch) {
  for (const Token& token : branch) {
    if (!token.IsOneOf(" namespace GenericWriter SHARDKEEP_PERSISTENT ")) continue;
    Refuse(token,
           "each branch of this #if opens a scope, so it is unknown which one is to be mirrored",
           "Open the namespace, the class or the Serialize once, outside the #if.");
  }
}

void DropRepeatedBranches(Tokens& tokens, const std::vector<std::vector<int>>& choices) {
  for (const std::vector<int>& lines : choices) {
    bool has_kept_one = false;
    for (std::size_t branch = 0; branch + 1 < lines.size(); ++branch) {
      const auto begin = std::ranges::upper_bound(tokens, lines[branch], {}, &Token::line);
      const auto end = std::ranges::lower_bound(tokens, lines[branch + 1], {}, &Token::line);
      if (begin >= end || Balance({begin, end}) == 0 || !std::exchange(has_kept_one, true))
        continue;
      RefuseToDrop({begin, end});
      tokens.erase(begin, end);
    }
  }
}

std::optional<Refusal> PairUpOrDrop(Tokens& tokens, const Source& source) {
  if (!PairUp(tokens)) return std::nullopt;
  DropRepeatedBranches(tokens, source.choices);
  return PairUp(tokens);
}

}  // namespace

void MatchBrackets(Source& source, Surroundings& surroundings) {
  const bool needs_scopes = std::ranges::any_of(source.tokens, [](const Token& token) {
    return token.Is(kMacro) || token.Is("Serialize") || token.Is("enum");
  });
  if (needs_scopes) {
    // If one macro of a pair is out of sight, neither is expanded.
    Tokens expanded = ScopeMacros(surroundings).Expand(source.tokens);
    if (!PairUpOrDrop(expanded, source)) {
      source.tokens = std::move(expanded);
      return;
    }
  }
  if (const std::optional<Refusal> refusal = PairUpOrDrop(source.tokens, source))
    throw Refusal(*refusal);
}

}  // namespace shardkeep::codegen
