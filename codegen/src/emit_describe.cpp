// Describe and Bind: the body as data for the schema, and its members by number.
#include <algorithm>
#include <array>
#include <set>

#include "code_writer.h"

namespace shardkeep::codegen {
namespace {

using Kind = Statement::Kind;

std::string Apply(std::string_view symbol, const std::string& left, const std::string& right) {
  constexpr std::array<std::pair<std::string_view, const char*>, 12> kOperators = {
      {{"&&", "kAnd"},
       {"||", "kOr"},
       {"==", "kEqual"},
       {"!=", "kNotEqual"},
       {"<", "kLess"},
       {"<=", "kLessOrEqual"},
       {">", "kGreater"},
       {">=", "kGreaterOrEqual"},
       {"&", "kBitAnd"},
       {"|", "kBitOr"},
       {"^", "kBitXor"},
       {">>", "kShiftRight"}}};
  const auto* found = std::find_if(kOperators.begin(), kOperators.end(),
                                   [&](const auto& entry) { return entry.first == symbol; });
  return std::string("skd::Apply<skd::Operator::") + found->second + ">(" + left + ", " + right +
         ")";
}

std::string Constant(const std::string& code) { return "skd::Constant{" + code + "}"; }

std::string Described(const Condition& condition) {
  switch (condition.kind) {
    case Condition::Kind::kVersion:
      return "skd::VersionValue()";
    case Condition::Kind::kFlag:
      return "skd::FlagValue()";
    case Condition::Kind::kTagged:
      return "skd::OperandValue<" + condition.type + ">(" + std::to_string(condition.tag) + ")";
    case Condition::Kind::kNot:
      return "skd::Not(" + Described(condition.operands[0]) + ")";
    case Condition::Kind::kCast:
      return "skd::Cast<" + condition.type + ">(" + Described(condition.operands[0]) + ")";
    case Condition::Kind::kBinary:
      return Apply(condition.code, Described(condition.operands[0]),
                   Described(condition.operands[1]));
    default:
      return Constant(condition.code);
  }
}

std::string Site(const Statement& statement) {
  return "{" + std::to_string(statement.line) + ", " + std::to_string(statement.tag) + "}";
}

std::string Naming(const Statement& statement) {
  const char* const plain_role = statement.secret ? "kSecret" : "kPlain";
  return Site(statement) + ", " + Quote(statement.path.name) +
         ", skd::FieldRole::" + (statement.retired ? "kRetired" : plain_role);
}

class DescribeEmitter {
 public:
  explicit DescribeEmitter(CodeWriter& out) : out_(out) {}

  void Statements(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) One(statement);
  }

 private:
  void Call(const Statement& statement, const std::string& call) {
    out_.LineFrom(statement.line, "sk_layer." + call + ";");
  }

  void If(const Statement& statement, const std::string& condition) {
    out_.Open(statement.line,
              "sk_layer.If(" + std::to_string(statement.line) + ", " + condition + ");");
    Statements(statement.body);
    if (!statement.otherwise.empty()) out_.Close(" sk_layer.Else(); {");
    Statements(statement.otherwise);
    out_.Close(" sk_layer.End();");
  }

  // A run of statements is reached if the switch enters at or before it, and has not left since.
  void Switch(const Statement& statement) {
    const std::vector<Statement>& cases = statement.body;
    out_.Open(statement.line, "sk_layer.BeginBlock();");
    out_.LineFrom(statement.line,
                  "const auto sk_subject = " + Described(statement.condition) + ";");
    bool past_default = false;
    for (std::size_t current = 0; current < cases.size(); ++current) {
      past_default = past_default || cases[current].is_default;
      std::string labels;
      for (std::size_t other = 0; other < cases.size(); ++other) {
        if ((other > current) != past_default) continue;
        for (const std::string& label : cases[other].labels) labels += ", " + Constant(label);
      }
      const std::string matches = "skd::IsAnyOf(sk_subject" + labels + ")";
      If(cases[current], past_default ? "skd::Not(" + matches + ")" : matches);
    }
    out_.Close(" sk_layer.End();");
  }

  void Loop(const Statement& loop) {
    const std::string length = loop.retired ? "0" : "skd::kFixedLength<" + loop.path.type + ">";
    out_.Open(loop.line, "sk_layer.BeginLoop(" + Naming(loop) + ", " + length + ");");
    if (!loop.retired) {  // An element is made only so that the types of its parts can be named.
      out_.LineFrom(loop.line, "skd::ElementOf<" + loop.path.type + "> sk_sample{};");
      out_.LineFrom(loop.line, ElementParameter(loop) + " = sk_sample;");
      BindElementNames(out_, loop);
    }
    Statements(loop.body);
    out_.Close(" sk_layer.End();");
  }

  void One(const Statement& statement) {
    switch (statement.kind) {
      case Kind::kField:
        return Call(statement, (statement.usual ? "FieldUnless<" : "Field<") + statement.path.type +
                                   ">(" + Naming(statement) +
                                   (statement.usual ? ", " + *statement.usual : "") + ")");
      case Kind::kFlag:
        return Call(statement, "NamedFlag(" + Site(statement) + ")");
      case Kind::kIf:
        return If(statement, Described(statement.condition));
      case Kind::kSwitch:
        return Switch(statement);
      case Kind::kLoop:
        return Loop(statement);
      case Kind::kCase:
      case Kind::kScope:
        out_.Open(statement.line, "");
        Statements(statement.body);
        return out_.Close();
      case Kind::kJump:
        return Call(statement, static_cast<char>(statement.code[0] - 'a' + 'A') +
                                   statement.code.substr(1) + "()");
      case Kind::kCopied:
        return out_.LineFrom(statement.line, statement.code + ";");
      case Kind::kVersion:
        return Call(statement, "Version(" + statement.code + ")");
      case Kind::kRetiredBase:
        return Call(statement, "RetiredBase(" + Quote(statement.code) + ")");
    }
  }

  CodeWriter& out_;
};

std::string WrittenMembers(const Body& body) {
  std::string names;
  ForEachMember(body.statements, [&](const Statement& member) {
    const std::string path = member.path.code.substr(std::string_view("this->").size());
    names += (names.empty() ? "" : " ") + path.substr(0, path.find_first_of(".["));
  });
  return names;
}

void BindMembers(CodeWriter& out, const std::vector<Statement>& statements) {
  std::set<unsigned> done;
  ForEachMember(statements, [&](const Statement& member) {
    if (!done.insert(member.tag).second) return;
    const std::string arguments = std::to_string(member.tag) + ", " + member.path.target;
    if (member.kind == Kind::kField)
      return out.LineFrom(member.line, "sk_binder.Field(" + arguments + ");");
    out.Open(member.line, "sk_binder.Loop(" + arguments + ", [](skd::FieldBinder& sk_binder, " +
                              ElementParameter(member) + ")");
    BindElementNames(out, member);
    BindMembers(out, member.body);
    out.Close(");");
  });
}

}  // namespace

void EmitDescribe(CodeWriter& out, const std::string& class_name, int line, const Body& body) {
  out.Open(line, "void " + class_name + "::ShardkeepDescribe(skd::LayerBuilder& sk_layer)");
  out.Line("sk_layer.Source(" + out.QuotedPath() + ", " + Quote(WrittenMembers(body)) + ");");
  for (const auto& [at, name] : body.flag_inputs.names) {
    out.LineFrom(at, "sk_layer.FlagReads<decltype((" + name + "))>(" + std::to_string(at) + ", " +
                         Quote(name) + ");");
  }
  if (body.flag_inputs.has_unseen) out.Line("sk_layer.FlagReadsUnseen();");
  DescribeEmitter(out).Statements(body.statements);
  out.Close();
}

void EmitBind(CodeWriter& out, const std::string& class_name, int line, const Body& body) {
  out.Open(line, "void " + class_name + "::ShardkeepBind(skd::FieldBinder& sk_binder)");
  BindMembers(out, body.statements);
  out.Close();
}

}  // namespace shardkeep::codegen
