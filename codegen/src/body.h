// A Serialize body, understood.
#pragma once

#include "declarations.h"

namespace shardkeep::codegen {

// Something that only the compiler can check, to be emitted as a static_assert.
struct Assertion {
  int line = 0;
  std::string test;
  std::string message;
};

struct Condition {
  enum class Kind : std::uint8_t {
    kConstant,  // `code`, left to the compiler.
    kVersion,
    kFlag,
    kTagged,  // A member, or a local that keeps a flag or a retired value: `code`, of type `type`.
    kNot,
    kBinary,  // `code` is the operator.
    kCast,    // To `type`.
  };

  Kind kind = Kind::kConstant;
  std::string code;
  std::string type;
  unsigned tag = 0;
  std::vector<Condition> operands;

  [[nodiscard]] bool Contains(Kind wanted) const;

  // Whether it comes out the same for every object saved at one version.
  [[nodiscard]] bool IsFixedByVersion() const {
    return !Contains(Kind::kFlag) && !Contains(Kind::kTagged);
  }
};

// A member, a member of a member, or a part of a loop's element.
struct Path {
  std::string code;    // As Deserialize names it: "this->stats_.strength".
  std::string type;    // Its type, as Describe can name it.
  std::string name;    // "stats.strength"
  int loop = 0;        // The loop whose element it is part of; 0 for a member.
  std::string target;  // What it is read into: `code`, or a stand-in if it may be a bit-field.
};

struct Statement {
  enum class Kind : std::uint8_t {
    kField,
    kFlag,  // Kept in `local`.
    kIf,
    kSwitch,  // Its body is a list of kCase.
    kCase,    // The statements from one run of labels to the next.
    kLoop,
    kScope,
    kJump,     // `code` is break, continue or return.
    kCopied,   // `code` declares a constant or a type, and is needed as it stands.
    kVersion,  // `code` is the number.
    kRetiredBase,
  };

  Kind kind = Kind::kScope;
  int line = 0;
  std::vector<Assertion> assertions;
  std::string code;
  std::string local;  // For a loop, its element's declarator: "e" or "[key, value]".

  // A field or a loop.
  Path path;
  unsigned tag = 0;
  bool retired = false;
  bool secret = false;
  bool may_be_skipped = false;
  bool writes_key = false;
  std::optional<std::string> usual;

  Condition condition;
  std::vector<std::string> labels;
  bool is_default = false;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
};

// A name that the test of a w.Flag reads. The compiler tells whether it is a variable.
struct FlagInput {
  int line = 0;
  std::string name;
};

struct FlagInputs {
  std::vector<FlagInput> names;
  bool has_unseen = false;  // Some test also reads what syntax cannot show, as a call does.
};

struct Body {
  FlagInputs flag_inputs;
  std::optional<std::string> called_base;
  int base_call_line = 0;
  std::vector<Statement> statements;
};

// Throws Refusal at the first thing that cannot be mirrored.
Body ParseBody(const Source& source, const SerializeDefinition& definition);

}  // namespace shardkeep::codegen
