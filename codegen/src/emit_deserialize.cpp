// Deserialize: the body again, statement for statement, with reads in place of writes.
#include <set>

#include "code_writer.h"

namespace shardkeep::codegen {
namespace {

using Kind = Statement::Kind;

std::string Code(const Condition& condition, bool nested = false) {
  const auto operand = [&](std::size_t i) { return Code(condition.operands[i], true); };
  switch (condition.kind) {
    case Condition::Kind::kVersion:
      return "sk_version";
    case Condition::Kind::kFlag:
      return "sk_reader.Flag()";
    case Condition::Kind::kNot:
      return "!" + operand(0);
    case Condition::Kind::kCast:
      return "static_cast<" + condition.type + ">(" + Code(condition.operands[0]) + ")";
    case Condition::Kind::kBinary: {
      const std::string code = operand(0) + " " + condition.code + " " + operand(1);
      return nested ? "(" + code + ")" : code;
    }
    default:
      return nested && condition.code.find(' ') != std::string::npos ? "(" + condition.code + ")"
                                                                     : condition.code;
  }
}

class DeserializeEmitter {
 public:
  explicit DeserializeEmitter(CodeWriter& out) : out_(out) {}

  // The statements of the function, or of a loop.
  void Members(const std::vector<Statement>& statements) {
    std::set<unsigned> done;
    ForEachMember(statements, [&](const Statement& member) {
      if (!member.may_be_skipped || !done.insert(member.tag).second) return;
      const std::string reset = member.kind == Kind::kLoop ? "ResetLoopIfSaved" : "ResetIfSaved";
      out_.LineFrom(member.line, "skd::" + reset + "(sk_reader, " + std::to_string(member.tag) +
                                     ", " + member.path.target + ");");
    });
    Statements(statements);
  }

 private:
  void Statements(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      for (const Assertion& assertion : statement.assertions) out_.Assert(assertion);
      One(statement);
    }
  }

  void Block(const Statement& statement, const std::string& head) {
    out_.Open(statement.line, head);
    Statements(statement.body);
    if (!statement.otherwise.empty()) out_.Close(" else {");
    Statements(statement.otherwise);
    out_.Close();
  }

  static std::string FieldCode(const Statement& field) {
    const std::string tag = std::to_string(field.tag);
    if (field.retired && field.local.empty())
      return "skd::SkipRetired(sk_reader, " + tag + ");  // " + field.path.name;
    if (field.retired)
      return "const auto " + field.local + " = skd::RetiredValue<" + field.path.type +
             ">(sk_reader, " + tag + ");";
    if (field.usual)
      return "skd::ReadUnless(sk_reader, " + field.path.target + ", " + *field.usual + ");";
    if (field.path.target != field.path.code)
      return "skd::ReadMember(sk_reader, " + field.path.target + ");";
    return "sk_reader.Read(" + field.path.code + ");";
  }

  void Loop(const Statement& loop) {
    if (loop.retired) {
      out_.Open(loop.line, "skd::SkipRetiredLoop(sk_reader, [&]");
    } else {
      out_.Assert({loop.line,
                   std::string(loop.writes_key ? "true" : "false") + " || !skd::KeyedMap<" +
                       loop.path.type + ">",
                   "a loop over a map must write each key, or its entries could not be told apart "
                   "while reading"});
      out_.Open(loop.line, "skd::ReadEach(sk_reader, " + loop.path.code + ", [&](" +
                               ElementParameter(loop) + ")");
      BindElementNames(out_, loop);
    }
    Members(loop.body);
    out_.Close(");");
  }

  void One(const Statement& statement) {
    switch (statement.kind) {
      case Kind::kField:
        return out_.LineFrom(statement.line, FieldCode(statement));
      case Kind::kFlag:
        return out_.LineFrom(
            statement.line,
            (statement.local.empty() ? "" : "const bool " + statement.local + " = ") +
                "sk_reader.Flag();");
      case Kind::kIf:
        return Block(statement, "if (" + Code(statement.condition) + ")");
      case Kind::kSwitch:
        return Block(statement, "switch (" + Code(statement.condition) + ")");
      case Kind::kCase:
        for (const std::string& label : statement.labels)
          out_.LineFrom(statement.line, "case " + label + ":;");
        if (statement.is_default) out_.LineFrom(statement.line, "default:;");
        return Statements(statement.body);
      case Kind::kLoop:
        return Loop(statement);
      case Kind::kScope:
        return Block(statement, "");
      case Kind::kJump:  // A loop's body is a lambda here.
        return out_.LineFrom(statement.line, statement.code == "break" ? "break;" : "return;");
      case Kind::kCopied:
        return out_.LineFrom(statement.line, statement.code + ";");
      case Kind::kVersion:
        out_.Assert({statement.line, "(" + statement.code + ") >= 0",
                     "a version is a constant, from 0 up"});
        return;
      case Kind::kRetiredBase:
        return;
    }
  }

  CodeWriter& out_;
};

}  // namespace

void EmitDeserialize(CodeWriter& out, const std::string& class_name, int line, const Body& body) {
  out.Open(line,
           "void " + class_name + "::ShardkeepDeserialize(::shardkeep::GenericReader& sk_reader)");
  if (body.called_base) {
    out.Assert({body.base_call_line,
                "skd::kIsRightBaseCall<ShardkeepSelf, " + *body.called_base + ">",
                "this is not the Serialize of the nearest persistent base of " + class_name +
                    ": call that one, and give every class in between SHARDKEEP_PERSISTENT"});
  } else {
    out.Assert({line, "!skd::kNeedsBaseCall<ShardkeepSelf>",
                "missing base call: " + class_name +
                    "::Serialize must start by calling its base class's Serialize"});
  }
  out.Line("const int sk_version = skd::SavedVersion(sk_reader);");
  DeserializeEmitter(out).Members(body.statements);
  out.Close();
}

}  // namespace shardkeep::codegen
