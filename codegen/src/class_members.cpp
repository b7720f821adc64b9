#include "class_members.h"

#include <algorithm>

namespace shardkeep::codegen {
namespace {

class MemberLister {
 public:
  MemberLister(const Source& source, const Class& type) : source_(source), type_(type) {}

  ClassMembers Run() {
    for (std::size_t i = type_.body.begin; i < type_.body.end;) {
      const Token& first = source_[i];
      if (first.IsOneOf(" ; : public protected private ")) {
        ++i;
      } else if (first.LooksLikeMacro() && source_[i + 1].Is("(") &&
                 !first.Is(LastName(type_.name))) {
        i = source_.After(i + 1);  // It may lack a semicolon.
      } else {
        i = Declaration(i);
      }
    }
    return std::move(found_);
  }

 private:
  // The next token that is outside all brackets, angles included.
  [[nodiscard]] std::size_t Next(std::size_t i) const {
    if (!source_[i].IsName() || !source_[i + 1].Is("<")) return source_.After(i);
    return std::max(i + 1, source_.AfterAngles(i + 1, type_.body.end));
  }

  [[nodiscard]] bool Has(Span span, std::string_view spellings) const {
    std::size_t i = span.begin;
    while (i < span.end && !source_[i].IsOneOf(spellings)) i = Next(i);
    return i < span.end;
  }

  [[nodiscard]] bool NamesFunction(std::size_t i) const {
    if (source_[i].Is("operator")) return true;
    return source_[i].IsName() && source_[i + 1].Is("(") && !source_[i + 2].IsOneOf(" * & ") &&
           !source_[i].IsOneOf(" decltype alignas __attribute__ __declspec explicit requires ");
  }

  // Each of these returns the index after the declaration.
  std::size_t Declaration(std::size_t begin) {
    std::size_t i = begin;
    for (; i < type_.body.end && !source_[i].IsOneOf(" ; = { "); i = Next(i)) {
      if (NamesFunction(i)) return Function(begin, i);
    }
    const std::size_t end = source_.Find({i, type_.body.end}, " ; ");
    const Span head{begin, i};
    if (Has(head, " friend using typedef template static mutable SHARDKEEP_UNSAVED & && ") ||
        (Has(head, " const ") && !Has(head, " * ")))
      return end;
    const bool defines_type = source_[i].Is("{") && Has(head, " class struct union enum ");
    Declarators({defines_type ? source_.After(i) : begin + 1, end});
    return end;
  }

  void Declarators(Span span) {
    bool in_initializer = false;
    for (std::size_t i = span.begin; i < span.end; i = Next(i)) {
      const Token& token = source_[i];
      if (token.IsOneOf(" = : , ")) in_initializer = !token.Is(",");
      const bool is_type = token.IsOneOf(" int char short long ") ||
                           source_[i - 1].IsOneOf(" :: class struct union enum ");
      if (token.IsName() && !in_initializer && !is_type && source_[i + 1].IsOneOf(" ; = { [ , : "))
        found_.saveable.push_back(i);
    }
  }

  std::size_t Function(std::size_t begin, std::size_t name) {
    const std::size_t limit = type_.body.end;
    const std::size_t open = source_.Find({name, limit}, " ( ; ");
    if (!source_[open].Is("(")) return open;
    MemberFunction function{name, {begin, name}, source_.Inside(open), {}, {}};
    std::size_t end = source_.Find({source_.After(open), limit}, " { ; ");
    // A constructor's initializers have braces too.
    while (end < limit && source_[end].Is("{") && source_[source_.After(end)].IsOneOf(" , { "))
      end = source_.Find({source_.After(end), limit}, " { ; ");
    function.trailer = {source_.After(open), end};
    if (end < limit && source_[end].Is("{")) function.body = source_.Inside(end);
    found_.functions.push_back(function);
    return source_.After(end);
  }

  const Source& source_;
  const Class& type_;
  ClassMembers found_;
};

}  // namespace

ClassMembers ListMembers(const Source& source, const Class& type) {
  return MemberLister(source, type).Run();
}

}  // namespace shardkeep::codegen
