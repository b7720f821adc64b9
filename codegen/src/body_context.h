// What the parsers of statements and of conditions share: the names in scope, and which members
// have been written on the way to the place being parsed.
#pragma once

#include "body.h"

namespace shardkeep::codegen {

class BodyContext {
 public:
  struct Local {
    std::string_view name;
    std::optional<Condition> value;  // For a local that stands for a condition.
    int loop = 0;                    // For a loop's element, or a name bound to a part of it.
    bool is_whole_element = false;
  };

  struct Written {
    std::string name;
    int loop = 0;
    bool certainly =
        true;  // False if only some versions write it: that is checked after compiling.
  };
  using WrittenSet = std::map<unsigned, Written>;  // By tag.

  BodyContext(const Source& tokens, const SerializeDefinition& parsed)
      : source(tokens), definition(parsed) {}

  [[nodiscard]] const Local* FindLocal(std::string_view name) const;

  // Whether `w.METHOD` starts at `i`, for a METHOD among `methods`.
  [[nodiscard]] bool IsWriterCall(std::size_t i, std::string_view methods) const;

  // Whether the name at `i` starts a path, as far as syntax can tell.
  [[nodiscard]] bool StartsPath(std::size_t i) const;

  // The longest path from `i`, and the index after it. It stops before a member function's name.
  [[nodiscard]] std::pair<Path, std::size_t> PathAt(std::size_t i, std::size_t end) const;

  // The path that is all of `span`, the argument of `call`; or a refusal that says why it is none.
  [[nodiscard]] Path WrittenPath(Span span, std::string_view call) const;

  // The same tag for every mention of one path.
  unsigned TagOf(const Path& path);
  unsigned NewTag() { return ++tags_; }
  [[nodiscard]] bool IsWritten(const Path& path) { return written.contains(TagOf(path)); }

  // Whether some statement of the body writes what starts with the tokens of `span`.
  [[nodiscard]] bool IsEverWritten(Span span) const;

  void RefuseSideEffects(Span span) const;
  void RefuseMutable(std::size_t name) const;
  [[nodiscard]] std::string Writer() const {
    return definition.writer.empty() ? "w" : std::string(definition.writer);
  }

  const Source& source;
  const SerializeDefinition& definition;
  std::vector<Local> locals;
  WrittenSet written;
  std::vector<Assertion> assertions;   // For the statement being parsed.
  std::optional<std::string> version;  // Once stated.
  bool may_state_version = true;
  FlagInputs flag_inputs;

 private:
  [[nodiscard]] std::optional<MemberKind> KindOfMember(std::string_view name) const;

  std::map<std::pair<int, std::string>, unsigned> tag_by_path_;
  unsigned tags_ = 0;
};

// Parses all of `span` as a condition.
Condition ParseCondition(BodyContext& context, Span span);

// Checks the argument of a w.Flag, which can be any test that only reads the object.
void CheckFlagArgument(BodyContext& context, Span span);

// Adds what such an argument reads to the context's `flag_inputs`.
void NoteFlagInputs(BodyContext& context, Span span);

}  // namespace shardkeep::codegen
