// Parses the statements of a Serialize body. Each is either understood in full or refused.
#include <algorithm>
#include <utility>

#include "body_context.h"

namespace shardkeep::codegen {
namespace {

using Kind = Statement::Kind;
using WrittenSet = BodyContext::WrittenSet;

bool AlwaysJumps(const std::vector<Statement>& statements) {
  return std::any_of(statements.begin(), statements.end(), [](const Statement& s) {
    return s.kind == Kind::kJump || (s.kind == Kind::kScope && AlwaysJumps(s.body)) ||
           (s.kind == Kind::kIf && AlwaysJumps(s.body) && AlwaysJumps(s.otherwise));
  });
}

// What is written once two branches have met. If the version chooses between them, a member that
// either wrote may be tested later: whether it really was written is checked for each version.
WrittenSet Merge(const WrittenSet& a, const WrittenSet& b, bool chosen_by_version) {
  WrittenSet merged;
  for (const auto& [mine, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (auto [tag, written] : *mine) {
      const auto twin = other->find(tag);
      if (twin == other->end() && !chosen_by_version) continue;
      written.certainly = written.certainly && twin != other->end() && twin->second.certainly;
      merged.emplace(tag, written);
    }
  }
  return merged;
}

class BodyParser {
 public:
  BodyParser(const Source& source, const SerializeDefinition& definition)
      : source_(source),
        context_(source, definition),
        w_(context_.Writer()),
        at_(definition.body.begin) {}

  Body Parse() {
    const Span span = context_.definition.body;
    for (std::size_t i = span.begin; i <= span.end; ++i) {
      if (source_[i].directive_before) {
        Refuse(source_[i],
               "cannot mirror a preprocessor directive inside Serialize: two builds would save one "
               "version differently",
               "Write the field in every build, or test a constant that is the same in all.");
      }
    }
    while (at_ < span.end) One(span.end, body_.statements);
    body_.flag_inputs = std::move(context_.flag_inputs);
    return std::move(body_);
  }

 private:
  // Where the statement being parsed stands.
  struct Nesting {
    int depth = 0;
    int loop = 0;
    bool conditional = false;  // Within its loop's body, or the function's.
    bool break_ends_switch = false;
  };

  Statement& Add(std::vector<Statement>& out, Kind kind, std::size_t token) {
    Statement& statement = out.emplace_back();
    statement.kind = kind;
    statement.line = source_[token].line;
    statement.assertions = std::exchange(context_.assertions, {});
    return statement;
  }

  Span Parenthesized(std::size_t keyword) {
    if (!source_[at_].Is("("))
      Refuse(source_[at_], "expected ( after " + std::string(source_[keyword].text),
             "Check the syntax.");
    const Span inside = source_.Inside(at_);
    at_ = inside.end + 1;
    return inside;
  }

  Condition ConditionOf(Span span, std::vector<Statement>& out) {
    if (const std::size_t semicolon = source_.Find(span, " ; "); semicolon != span.end) {
      Refuse(source_[span.begin], "cannot mirror a declaration inside a condition",
             "Put it on a line of its own.");
    }
    const bool had_version = context_.version.has_value();
    context_.may_state_version = nesting_.loop == 0 && !nesting_.conditional;
    Condition condition = ParseCondition(context_, span);
    if (!had_version && context_.version)
      Add(out, Kind::kVersion, span.begin).code = *context_.version;
    has_written_ = has_written_ || condition.Contains(Condition::Kind::kFlag);
    return condition;
  }

  // One statement, with a scope of its own.
  std::vector<Statement> Nested(std::size_t end, Nesting inner) {
    const Nesting outer = std::exchange(nesting_, inner);
    const std::size_t locals = context_.locals.size();
    std::vector<Statement> statements;
    One(end, statements);
    context_.locals.resize(locals);
    nesting_ = outer;
    if (statements.size() == 1 && statements[0].kind == Kind::kScope)
      return std::move(statements[0].body);
    return statements;
  }

  [[nodiscard]] Nesting Conditional() const {
    return {nesting_.depth, nesting_.loop, true, nesting_.break_ends_switch};
  }

  void One(std::size_t end, std::vector<Statement>& out) {
    at_ = source_.AfterAttributes(at_);
    const std::size_t start = at_;
    const Token& first = source_[start];
    if (start >= end) Refuse(first, "a statement is missing", "Check the syntax.");
    if (++nesting_.depth > kMaxDepth)
      Refuse(first, "statements nest too deep here",
             "Use a switch, or move part of the class into a struct.");
    if (first.Is("{")) {
      Scope(out);
    } else if (first.Is("if")) {
      If(end, out);
    } else if (first.Is("switch")) {
      Switch(out);
    } else if (first.IsOneOf(" for while do ")) {
      Loop(end, out);
    } else {
      const Span span{start, source_.Find({start, end}, " ; ")};
      if (span.end == end) Unknown(span);
      at_ = span.end + 1;
      if (span.Size() > 0) Simple(span, out);
    }
    --nesting_.depth;
  }

  void Scope(std::vector<Statement>& out) {
    const Span inside = source_.Inside(at_);
    Statement& scope = Add(out, Kind::kScope, at_++);
    const std::size_t locals = context_.locals.size();
    while (at_ < inside.end) One(inside.end, scope.body);
    context_.locals.resize(locals);
    at_ = inside.end + 1;
  }

  void If(std::size_t end, std::vector<Statement>& out) {
    const std::size_t start = at_;
    at_ += source_[start + 1].Is("constexpr") ? 2U : 1U;
    Condition condition = ConditionOf(Parenthesized(start), out);
    Statement& statement = Add(out, Kind::kIf, start);
    statement.condition = std::move(condition);
    WrittenSet before = context_.written;
    statement.body = Nested(end, Conditional());
    const WrittenSet in_body = std::exchange(context_.written, std::move(before));
    if (at_ < end && source_[at_].Is("else")) {
      ++at_;
      statement.otherwise = Nested(end, Conditional());
    }
    if (AlwaysJumps(statement.otherwise)) {
      context_.written = in_body;
    } else if (!AlwaysJumps(statement.body)) {
      context_.written = Merge(in_body, context_.written, statement.condition.IsFixedByVersion());
    }
  }

  void Switch(std::vector<Statement>& out) {
    const std::size_t start = at_++;
    Condition subject = ConditionOf(Parenthesized(start), out);
    if (subject.Contains(Condition::Kind::kFlag) || !source_[at_].Is("{")) {
      Refuse(source_[start], "cannot mirror this switch",
             "Switch on the version or on a member that has been written, and use braces.");
    }
    Statement& statement = Add(out, Kind::kSwitch, start);
    statement.condition = std::move(subject);
    const Span inside = source_.Inside(at_++);
    const Nesting outer = std::exchange(nesting_, {nesting_.depth, nesting_.loop, true, true});
    const std::size_t locals = context_.locals.size();
    const WrittenSet before = context_.written;
    const auto start_over = [&] {
      context_.written = Merge(before, context_.written, statement.condition.IsFixedByVersion());
    };
    while (at_ < inside.end) {
      if (source_[source_.AfterAttributes(at_)].IsOneOf(" case default ")) {
        start_over();
        Label(inside.end, statement.body);
      } else if (statement.body.empty()) {
        Refuse(source_[at_], "this statement can never run", "Put a case before it.");
      } else {
        One(inside.end, statement.body.back().body);
      }
    }
    start_over();
    context_.locals.resize(locals);
    nesting_ = outer;
    at_ = inside.end + 1;
  }

  void Label(std::size_t end, std::vector<Statement>& cases) {
    const std::size_t start = source_.AfterAttributes(at_);
    const Span label{start + 1, source_.Find({start, end}, " : ")};
    if (cases.empty() || !cases.back().body.empty()) Add(cases, Kind::kCase, start);
    if (source_[start].Is("default")) {
      cases.back().is_default = true;
    } else if (source_.Find(label, " ... ") == label.end) {
      cases.back().labels.push_back(source_.Text(label));
    } else {
      Refuse(source_[start], "cannot mirror a range of cases", "Use if, with comparisons.");
    }
    at_ = label.end + 1;
  }

  void Loop(std::size_t end, std::vector<Statement>& out) {
    const std::size_t start = at_++;
    const Span head = source_[start].Is("for") ? Parenthesized(start) : Span{at_, at_};
    const std::size_t colon = source_.Find(head, " : ");
    if (colon == head.end || colon == head.begin || source_.Find(head, " ; ") != head.end ||
        !context_.IsWriterCall(colon + 1, " Each RetiredEach ") || !source_[colon + 4].Is("(") ||
        source_.After(colon + 4) != head.end) {
      const std::string range = colon == head.end ? "member_" : source_.Text({colon + 1, head.end});
      Refuse(source_[start], "cannot mirror a bare loop: its count is unknown while reading",
             "Write for (const auto& e : " + w_ + ".Each(" + range +
                 ")), or write the whole container with " + w_ + ".Write.");
    }
    Statement& loop = Add(out, Kind::kLoop, start);
    loop.retired = source_[colon + 3].Is("RetiredEach");
    Target(loop, colon + 3, source_.SplitAtCommas(source_.Inside(colon + 4)));

    const int id = static_cast<int>(loop.tag);
    const std::size_t locals = context_.locals.size();
    const bool binds = source_[colon - 1].Is("]");
    const Span names = binds ? source_.Inside(source_[colon - 1].partner) : Span{colon - 1, colon};
    loop.local = binds ? "[" + source_.Text(names) + "]" : source_.Text(names);
    for (std::size_t i = names.begin; i < names.end && !loop.retired; i += 2) {
      context_.locals.push_back({source_[i].text, std::nullopt, id, !binds});
    }
    const WrittenSet before = context_.written;
    const bool had_jumped = std::exchange(has_jumped_, false);
    loop.body = Nested(end, {nesting_.depth, id, false, false});
    const std::string key = source_.Text({names.begin, names.begin + 1});
    loop.writes_key =
        WritesPartOf(loop.body, binds ? key : key + ".first") || WritesPartOf(loop.body, key + "$");
    has_jumped_ = had_jumped;
    context_.written = before;
    context_.locals.resize(locals);
  }

  // `prefix` may end in $, for exactly that path.
  static bool WritesPartOf(const std::vector<Statement>& statements, const std::string& prefix) {
    return std::any_of(statements.begin(), statements.end(), [&](const Statement& s) {
      const std::string& code = s.path.code;
      return code + "$" == prefix || code == prefix || code.starts_with(prefix + ".") ||
             WritesPartOf(s.body, prefix) || WritesPartOf(s.otherwise, prefix);
    });
  }

  std::string NameArgument(Span span) const {
    if (const std::optional<std::string> name = SavedName(source_, span)) return *name;
    Refuse(source_[span.begin],
           "a saved name is a plain string literal of letters, digits and _ . : + -",
           "For example \"charges\".");
  }

  // Fills in what a field or a loop reads into, from its member and any saved name.
  void Target(Statement& statement, std::size_t method, const std::vector<Span>& arguments) {
    const std::string call(source_[method].text);
    if (arguments.empty() || arguments.size() > (statement.retired ? 1 : 2)) {
      Refuse(source_[method], "wrong number of arguments to " + w_ + "." + call,
             "See shardkeep/persist/generic_writer.h.");
    }
    const Token& at = source_[arguments[0].begin];
    if (!statement.retired) statement.path = context_.WrittenPath(arguments[0], call);
    if (statement.retired || arguments.size() == 2)
      statement.path.name = NameArgument(arguments.back());
    if (!statement.retired && statement.path.loop != nesting_.loop) {
      Refuse(at, "a loop can write only parts of its own element", "Move this out of the loop.");
    }
    statement.tag = statement.retired || statement.kind == Kind::kLoop
                        ? context_.NewTag()
                        : context_.TagOf(statement.path);
    statement.may_be_skipped = nesting_.conditional || has_jumped_;
    for (const auto& [tag, earlier] : context_.written) {
      if (earlier.certainly && earlier.loop == nesting_.loop &&
          (tag == statement.tag || earlier.name == statement.path.name)) {
        Refuse(at, "duplicate saved name: " + earlier.name + " has been written already",
               "Write each member once. If two members come to one name, give one another: " + w_ +
                   ".Write(member, \"name\").");
      }
    }
    context_.written[statement.tag] = {statement.path.name, nesting_.loop};
    has_written_ = true;
  }

  // Takes the usual value out of `arguments`. It may hold commas, between template arguments.
  std::string TakeUsual(std::vector<Span>& arguments, std::size_t method) const {
    const bool has_name = arguments.size() > 2 && SavedName(source_, arguments.back()).has_value();
    const auto last = arguments.end() - (has_name ? 1 : 0);
    if (arguments.size() < 2)
      Refuse(source_[method], "the usual value is missing",
             "Write " + w_ + ".WriteUnless(member_, 1);");
    const Span usual{arguments[1].begin, (last - 1)->end};
    context_.RefuseSideEffects(usual);
    for (std::size_t i = usual.begin; i < usual.end; ++i) {
      const auto* local = context_.FindLocal(source_[i].text);
      if (context_.StartsPath(i) || (local != nullptr && local->value)) {
        Refuse(source_[i], "the usual value must be a constant, since it is stored in the schema",
               "Use " + w_ + ".Write, or a constant.");
      }
    }
    arguments.erase(arguments.begin() + 1, last);
    return source_.Text(usual);
  }

  Statement& Field(Span span, std::vector<Statement>& out) {
    const std::size_t method = span.begin + 2;
    Statement& field = Add(out, Kind::kField, span.begin);
    field.retired = source_[method].text.starts_with("Retired");
    field.secret = source_[method].Is("WriteSecret");
    const std::size_t open =
        source_[method + 1].Is("<") ? source_.AfterAngles(method + 1, span.end) : method + 1;
    if (field.retired != (open > method + 1)) {
      Refuse(source_[method],
             field.retired
                 ? "a retired field needs its type"
                 : "a type given to Write is a cast, which cannot be inverted while reading",
             field.retired ? "Write " + w_ + ".Retired<int>(\"name\");"
                           : "Write " + w_ + ".Write(member_);");
    }
    if (open == 0 || !source_[open].Is("(") || source_.After(open) != span.end) Unknown(span);
    std::vector<Span> arguments = source_.SplitAtCommas(source_.Inside(open));
    if (source_[method].text.ends_with("Unless")) field.usual = TakeUsual(arguments, method);
    Target(field, method, arguments);
    if (field.retired) {
      field.path.type = source_.Text({method + 2, open});
      field.path.type.pop_back();
    }
    return field;
  }

  void Jump(Span span, std::vector<Statement>& out) {
    const Token& word = source_[span.begin];
    if (span.Size() > 1)
      Refuse(word, "cannot mirror a return with a value", "Put the call on a line of its own.");
    if (word.Is("continue") ? nesting_.loop == 0
        : word.Is("break")  ? !nesting_.break_ends_switch
                            : nesting_.loop != 0) {
      Refuse(word,
             "cannot mirror " + std::string(word.text) +
                 " here: a loop's count is stored first, so it must visit every element",
             "Use continue to skip the rest of an element.");
    }
    Add(out, Kind::kJump, span.begin).code = word.text;
    has_jumped_ = true;
  }

  void BaseCall(Span span) {
    if (has_written_ || has_jumped_ || body_.called_base || nesting_.conditional ||
        nesting_.loop != 0) {
      Refuse(source_[span.begin],
             "the base class's Serialize must be called once, first, and not under a condition",
             "Move this call to the top of the body.");
    }
    body_.called_base =
        source_.Text({span.begin + (source_[span.begin].Is("this") ? 2 : 0), span.end - 5});
    body_.base_call_line = source_[span.begin].line;
  }

  void Declaration(Span span, std::size_t equals, std::vector<Statement>& out) {
    const std::string_view name = source_[equals - 1].text;
    const Span value{equals + 1, source_[equals].Is("{") ? source_[equals].partner : span.end};
    if (value.end + 1 < span.end) Unknown(span);
    const auto keep = [&](Statement& statement, const std::string& type) {
      Condition kept;
      kept.kind = Condition::Kind::kTagged;
      kept.code = statement.local = name;
      kept.type = type;
      kept.tag = statement.tag;
      context_.locals.push_back({name, kept});
    };
    const Token& type = source_[equals - (source_[equals - 2].Is("const") ? 3 : 2)];
    if (context_.IsWriterCall(value.begin, " Retired RetiredUnless ")) {
      Statement& field = Field(value, out);
      if (!type.Is("auto") && !field.path.type.ends_with(type.text))
        Refuse(type, "this local would convert the retired value", "Declare it const auto.");
      return keep(field, field.path.type);
    }
    if (context_.IsWriterCall(value.begin, " Flag ") &&
        source_.After(value.begin + 3) == value.end) {
      return keep(FlagStatement(value, out), "bool");
    }
    const Condition condition = ConditionOf(value, out);
    if (condition.kind == Condition::Kind::kConstant) return Copy(span, name, out);
    const bool keeps_value =
        type.IsOneOf(" auto bool ") ||
        (condition.kind == Condition::Kind::kVersion && type.IsOneOf(" int int32_t "));
    if (condition.Contains(Condition::Kind::kFlag) || !keeps_value) {
      Refuse(source_[equals - 1], "cannot mirror the local " + std::string(name),
             "A local can keep the version as an int, one flag, a retired value, a constant, or a "
             "test with no flag as a bool.");
    }
    Condition as_declared{Condition::Kind::kCast, "", "bool", 0, {condition}};
    context_.locals.push_back({name, type.Is("bool") ? as_declared : condition});
  }

  Statement& FlagStatement(Span call, std::vector<Statement>& out) {
    ConditionOf(call, out);
    Statement& flag = Add(out, Kind::kFlag, call.begin);
    flag.tag = context_.NewTag();
    return flag;
  }

  void Copy(Span span, std::string_view declared_name, std::vector<Statement>& out) {
    Add(out, Kind::kCopied, span.begin).code = source_.Text(span);
    context_.locals.push_back({declared_name, std::nullopt});
  }

  void Simple(Span span, std::vector<Statement>& out) {
    const Token& first = source_[span.begin];
    const std::string text = source_.Text(span);
    const bool is_one_call =
        source_[span.begin + 3].Is("(") && source_.After(span.begin + 3) == span.end;
    const std::size_t equals = source_.Find(span, " = { ");
    const bool declares = equals != span.end && equals >= span.begin + 2 &&
                          source_[equals - 1].IsName() && source_[equals - 2].IsName();
    const Token& discarded = source_[span.end - (first.Is("(") ? 1 : 2)];
    if (first.IsOneOf(" return break continue ")) return Jump(span, out);
    if (context_.IsWriterCall(span.begin,
                              " Write WriteUnless WriteSecret Retired RetiredUnless ")) {
      Field(span, out);
    } else if (context_.IsWriterCall(span.begin, " Version ") && is_one_call) {
      ConditionOf(span, out);
    } else if (context_.IsWriterCall(span.begin, " Flag ") && is_one_call) {
      FlagStatement(span, out);
    } else if (context_.IsWriterCall(span.begin, " RetiredBase ") && is_one_call) {
      Add(out, Kind::kRetiredBase, span.begin).code = NameArgument(source_.Inside(span.begin + 3));
    } else if (IsBaseCall(span)) {
      BaseCall(span);
    } else if (first.IsOneOf(" using typedef static_assert ") ||
               (declares && source_.Find({span.begin, equals}, " constexpr ") != equals &&
                !context_.IsWriterCall(equals + 1, " Version "))) {
      Copy(span, declares ? source_[equals - 1].text : "", out);
    } else if (declares) {
      Declaration(span, equals, out);
    } else if (!discarded.IsName() ||
               (text != "(void)" + std::string(discarded.text) &&
                text != "static_cast<void>(" + std::string(discarded.text) + ")")) {
      Unknown(span);
    }
  }

  [[nodiscard]] bool IsBaseCall(Span span) const {
    return span.Size() >= 6 && source_[span.end - 5].Is("::") &&
           source_[span.end - 4].Is("Serialize") && source_[span.end - 3].Is("(") &&
           source_[span.end - 2].Is(w_) && source_.Find(span, " . = ") == span.end;
  }

  [[noreturn]] void Unknown(Span span) const {
    context_.RefuseSideEffects(span);
    const Token& first = source_[span.begin];
    if (span.Size() > 5 && source_[span.end - 4].Is("Serialize") &&
        source_[span.end - 5].IsOneOf(" . -> ")) {
      Refuse(first, "cannot mirror a call of another object's Serialize",
             "Write " + w_ + ".Write(" + source_.Text({span.begin, span.end - 5}) + ");");
    }
    if (context_.IsWriterCall(span.begin, " Each RetiredEach "))
      Refuse(first, w_ + ".Each belongs in a range-for",
             "Write for (const auto& e : " + w_ + ".Each(member_)).");
    Refuse(first, "cannot mirror this statement: what it does is unknown while reading",
           "A body holds the base call, calls on " + w_ + ", if, switch, return, and loops over " +
               w_ + ".Each. To share fields between classes, put them in a persistent struct.");
  }

  const Source& source_;
  BodyContext context_;
  std::string w_;
  std::size_t at_;
  Nesting nesting_;
  bool has_written_ = false;
  bool has_jumped_ = false;
  Body body_;
};

}  // namespace

Body ParseBody(const Source& source, const SerializeDefinition& definition) {
  return BodyParser(source, definition).Parse();
}

}  // namespace shardkeep::codegen
