#include <array>

#include "body_context.h"

namespace shardkeep::codegen {
namespace {

// From the loosest to the tightest.
constexpr std::array<std::string_view, 10> kLevels = {
    " || ", " && ", " | ", " ^ ", " & ", " == != ", " < <= > >= ", " << >> ", " + - ", " * / % "};

Condition Make(Condition::Kind kind, std::string code = "", std::vector<Condition> operands = {}) {
  Condition condition;
  condition.kind = kind;
  condition.code = std::move(code);
  condition.operands = std::move(operands);
  return condition;
}

class ConditionParser {
 public:
  ConditionParser(BodyContext& context, Span span, int depth)
      : context_(context), source_(context.source), whole_(span), at_(span.begin), depth_(depth) {}

  Condition Parse() {
    Condition condition = Binary(0);
    if (at_ != whole_.end)
      Cannot(at_, std::string(source_[at_].text) + " is not a comparison, a bit test, &&, || or !");
    return condition;
  }

 private:
  [[noreturn]] void Cannot(std::size_t token, const std::string& cause) const {
    Refuse(source_[token], "cannot mirror this condition: " + cause,
           "Store its answer: if (" + context_.Writer() + ".Flag(" + source_.Text(whole_) + "))");
  }

  void Deepen() {
    if (++depth_ > kMaxDepth) Cannot(at_, "it is too long");
  }

  [[nodiscard]] bool At(std::string_view spellings) const {
    return at_ < whole_.end && source_[at_].IsOneOf(spellings);
  }
  [[nodiscard]] Condition ConstantSince(std::size_t start) const {
    return Make(Condition::Kind::kConstant, source_.Text({start, at_}));
  }

  Condition Binary(std::size_t level) {
    if (level == kLevels.size()) return Unary();
    const std::size_t start = at_;
    Condition left = Binary(level + 1);
    while (At(kLevels[level])) {
      const std::size_t symbol = at_++;
      Condition right = Binary(level + 1);
      if (left.kind == Condition::Kind::kConstant && right.kind == Condition::Kind::kConstant) {
        left = ConstantSince(start);
        continue;
      }
      Deepen();
      if (source_[symbol].IsOneOf(" << + - * / % "))
        Cannot(symbol, "it does arithmetic on a saved value");
      left = Make(Condition::Kind::kBinary, std::string(source_[symbol].text),
                  {std::move(left), std::move(right)});
      if (level > 1 && left.Contains(Condition::Kind::kFlag)) {
        Refuse(source_[symbol],
               "cannot mirror this condition: C++ does not fix the order in which " + left.code +
                   " evaluates a flag",
               "Combine flags with &&, || and !, or keep each in a local first.");
      }
    }
    return left;
  }

  Condition Unary() {
    if (!At(" ! ~ - + * & ")) return Primary();
    const std::size_t start = at_++;
    if (source_[start].IsOneOf(" * & ")) Cannot(start, "it follows a Ref or a pointer");
    Deepen();
    Condition operand = Unary();
    if (operand.kind == Condition::Kind::kConstant) return ConstantSince(start);
    if (!source_[start].Is("!")) Cannot(start, "it does arithmetic on a saved value");
    return Make(Condition::Kind::kNot, "", {std::move(operand)});
  }

  Condition Group() {
    Deepen();
    const Span inside = source_.Inside(at_);
    at_ = inside.end + 1;
    return ConditionParser(context_, inside, depth_--).Parse();
  }

  Condition Primary() {
    const std::size_t start = at_;
    const Token& token = source_[at_];
    if (at_ >= whole_.end) Cannot(at_, "an operand is missing");
    if (token.Is("(")) {
      Condition inner = Group();
      return inner.kind == Condition::Kind::kConstant ? ConstantSince(start) : inner;
    }
    if (token.kind == TokenKind::kNumber || token.kind == TokenKind::kCharacter ||
        token.IsOneOf(" true false ")) {
      ++at_;
      return ConstantSince(start);
    }
    if (token.Is("static_cast")) return Cast();
    if (context_.IsWriterCall(at_, " Flag Version ") && source_[at_ + 3].Is("("))
      return WriterCall();
    if (context_.StartsPath(at_)) return Member();
    if (const auto* local = context_.FindLocal(token.text); local != nullptr && local->value) {
      ++at_;
      return *local->value;
    }
    return NamedConstant();
  }

  Condition Cast() {
    const std::size_t start = at_;
    const std::size_t open =
        source_[start + 1].Is("<") ? source_.AfterAngles(start + 1, whole_.end) : 0;
    if (open == 0 || open >= whole_.end || !source_[open].Is("("))
      Cannot(start, "this cast is malformed");
    at_ = open;
    Condition cast = Make(Condition::Kind::kCast, "", {Group()});
    cast.type = source_.Text({start + 2, open});
    cast.type.pop_back();  // The closing angle bracket, which may be half of a >>.
    return cast.operands[0].kind == Condition::Kind::kConstant ? ConstantSince(start) : cast;
  }

  Condition WriterCall() {
    const std::size_t start = at_;
    const Span argument = source_.Inside(start + 3);
    at_ = argument.end + 1;
    if (source_[start + 2].Is("Flag")) {
      CheckFlagArgument(context_, argument);
      NoteFlagInputs(context_, argument);
      return Make(Condition::Kind::kFlag);
    }
    if (context_.version || !context_.may_state_version) {
      Refuse(source_[start], "a class states its version once, and not under a condition",
             "Start with const int version = " + context_.Writer() + ".Version(N); and test that.");
    }
    const Condition number = ConditionParser(context_, argument, depth_ + 1).Parse();
    if (number.kind != Condition::Kind::kConstant)
      Refuse(source_[argument.begin], "the version must be a constant", "Write a number.");
    context_.version = number.code;
    return Make(Condition::Kind::kVersion);
  }

  Condition Member() {
    const std::size_t start = at_;
    const auto [path, end] = context_.PathAt(start, whole_.end);
    at_ = end;
    const std::string text = source_.Text({start, end});
    if (At(" -> "))
      Refuse(source_[start],
             "cannot mirror this condition: " + text +
                 "-> follows a Ref or a pointer, and Serialize may read only its own object",
             "Keep what you need in a member of this object, and test that.");
    if (At(" . [ ")) UnknownCall(start);
    if (!context_.IsWritten(path))
      Cannot(start,
             text + " has not been written yet on this path, so it is unknown while reading");
    context_.assertions.push_back(
        {source_[start].line, "skd::kTestable<" + path.type + ">",
         "cannot mirror this condition: " + text +
             " is not a number, an enum or a bool. Store the answer with w.Flag"});
    Condition member = Make(Condition::Kind::kTagged, path.code);
    member.type = path.type;
    member.tag = context_.TagOf(path);
    return member;
  }

  [[noreturn]] void UnknownCall(std::size_t start) {
    const std::size_t open = source_.Find({at_, whole_.end}, " ( [ ");
    Cannot(start, source_.Text({start, std::min(source_.After(open), whole_.end)}) +
                      " is unknown while reading");
  }

  Condition NamedConstant() {
    const std::size_t start = at_;
    if (At(" :: ")) ++at_;
    for (;;) {
      if (at_ >= whole_.end || !source_[at_].IsName())
        Cannot(start, source_.Text({start, at_ + 1}) + " is not a number, an enum or a bool");
      ++at_;
      const std::size_t after_arguments = At(" < ") ? source_.AfterAngles(at_, whole_.end) : 0;
      if (after_arguments != 0 && source_[after_arguments].Is("::")) at_ = after_arguments;
      if (!At(" :: . ")) break;
      ++at_;
    }
    if (At(" ( -> [ ")) UnknownCall(start);
    if (At(" { ")) at_ = source_.After(at_);
    Condition constant = ConstantSince(start);
    // Without the cast, g++ would report a failure at the macro's line.
    context_.assertions.push_back(
        {source_[start].line, "static_cast<bool>(SHARDKEEP_IS_CONSTANT(" + constant.code + "))",
         "cannot mirror this condition: " + constant.code +
             " is neither a constant nor a member that has been written. "
             "Store the answer with w.Flag"});
    return constant;
  }

  BodyContext& context_;
  const Source& source_;
  Span whole_;
  std::size_t at_;
  int depth_;
};

bool IsNonZeroLiteral(const Source& source, Span span) {
  if (span.Size() == 2 && source[span.begin].Is("-")) ++span.begin;
  const Token& token = source[span.begin];
  if (span.Size() != 1) return false;
  if (token.kind == TokenKind::kString) return token.text.starts_with('"') && !token.Is("\"\"");
  if (token.kind != TokenKind::kNumber) return token.Is("true");
  const bool hex = token.text.starts_with("0x") || token.text.starts_with("0X");
  const std::string_view digits =
      hex ? token.text : token.text.substr(0, token.text.find_first_of("eE"));
  return digits.find_first_of(hex ? "123456789abcdefABCDEF" : "123456789") !=
         std::string_view::npos;
}

// A skipped member loads as T{}, so comparing it with anything else would lose that value.
void CheckComparison(BodyContext& context, Span member, Span constant) {
  const Source& source = context.source;
  if (member.Size() == 0 || constant.Size() == 0 || !context.StartsPath(member.begin)) return;
  const auto [path, end] = context.PathAt(member.begin, member.end);
  if (end != member.end || context.IsWritten(path) || !context.IsEverWritten(member)) return;
  const std::string name = source.Text(member);
  const std::string value = source.Text(constant);
  const std::string cause =
      "when this flag skips " + name + ", it would load as zero or empty, not as " + value;
  const std::string advice =
      "Write " + context.Writer() + ".WriteUnless(" + name + ", " + value + ");";
  if (IsNonZeroLiteral(source, constant)) Refuse(source[member.begin], cause, advice);
  const auto* local = context.FindLocal(source[constant.begin].text);
  if (local != nullptr && local->value) return;  // Generated code has no such local.
  context.assertions.push_back(
      {source[member.begin].line,
       "SHARDKEEP_IS_CONSTANT(" + value + ") ? skd::IsZero(" + value + ") : true",
       cause + ". " + advice});
}

void CheckFollowsNoRef(BodyContext& context, Span span) {
  const Source& source = context.source;
  for (std::size_t i = span.begin; i < span.end; ++i) {
    if (source[i].IsName() && source[i].Is(context.definition.writer) &&
        !source[i - 1].IsOneOf(" . -> :: ")) {
      Refuse(source[i], "a flag's test cannot use the writer",
             "Write the member in a statement of its own, then test it.");
    }
    if (!context.StartsPath(i) || source[i - 1].Is("->")) continue;
    const auto [path, end] = context.PathAt(i, span.end);
    const bool reads_id = source[end].Is(".") && source[end + 1].IsOneOf(" IsSet Id ");
    const bool compares_ids =
        (source[end].IsOneOf(" == != < > ") && !source[end + 1].Is("nullptr")) ||
        (source[i - 1].IsOneOf(" == != < > ") && !source[i - 2].Is("nullptr") &&
         !source[end].IsOneOf(" . -> "));
    // A name that merely looks like a member could be a lambda's parameter.
    if (reads_id || compares_ids || source.Find(span, " [ ") != span.end) continue;
    const std::string text = source.Text({i, end});
    context.assertions.push_back(
        {source[i].line, "!skd::kIsRef<" + path.type + ">",
         "Serialize cannot follow the Ref " + text +
             ", even to see if its target is alive. Write the Ref itself, or test its IsSet()"});
  }
}

}  // namespace

Condition ParseCondition(BodyContext& context, Span span) {
  context.RefuseSideEffects(span);
  return ConditionParser(context, span, 0).Parse();
}

void CheckFlagArgument(BodyContext& context, Span span) {
  const Source& source = context.source;
  context.RefuseSideEffects(span);
  CheckFollowsNoRef(context, span);
  while (span.Size() > 2 && (source[span.begin].Is("!") || source.After(span.begin) == span.end)) {
    span = source[span.begin].Is("!") ? Span{span.begin + 1, span.end} : source.Inside(span.begin);
  }
  const std::size_t symbol = source.Find(span, " == != ");
  if (symbol == span.end || source.Find(span, " && || ? ") != span.end) return;
  CheckComparison(context, {span.begin, symbol}, {symbol + 1, span.end});
  CheckComparison(context, {symbol + 1, span.end}, {span.begin, symbol});
}

}  // namespace shardkeep::codegen
