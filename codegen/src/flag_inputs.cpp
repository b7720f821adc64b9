// What the test of a w.Flag reads. If that is not saved, the flag has another answer after a load,
// and the next save drops the field. The check after linking refuses a variable that no layer
// writes. For what cannot be seen here, each transaction tries a load of the object.
#include "body_context.h"

namespace shardkeep::codegen {
namespace {

constexpr std::string_view kKeywords =
    " true false nullptr this and or not const bool char short int long signed unsigned float "
    "double static_cast ";

// These tell only of the value that they are called on.
constexpr std::string_view kPlainMethods = " IsSet Id has_value empty size index any none count ";

class FlagReader {
 public:
  FlagReader(BodyContext& context, Span test)
      : context_(context), source_(context.source), test_(test), found_(context.flag_inputs) {}

  void Run() {
    for (std::size_t i = test_.begin; i < test_.end;) {
      const bool starts_lambda = source_[i].Is("[") && !source_[i - 1].IsName();
      if (starts_lambda || source_[i].IsOneOf(" sizeof alignof decltype typeid requires ")) {
        found_.has_unseen = true;  // The names after it may be types, or its own.
        return;
      }
      i = StartsName(i) ? Name(i) : AfterAnyAngles(i);
    }
  }

 private:
  [[nodiscard]] bool StartsName(std::size_t i) const {
    if (!source_[i].IsName() || source_[i].IsOneOf(kKeywords)) return false;
    if (source_[i - 1].Is("->")) return source_[i - 2].Is("this");
    return !source_[i - 1].IsOneOf(" . :: ");
  }

  // After the token at `i`, and after its template arguments if it has any.
  [[nodiscard]] std::size_t AfterAnyAngles(std::size_t i) const {
    if (!source_[i].IsName() || !source_[i + 1].Is("<")) return i + 1;
    const std::size_t after = source_.AfterAngles(i + 1, test_.end);
    return after != 0 && source_[after].IsOneOf(" ( { :: ") ? after : i + 1;
  }

  [[nodiscard]] bool IsCast(Span name) const {
    const Token& next = source_[name.end + 1];
    return source_[name.begin - 1].Is("(") && source_[name.end].Is(")") && name.end < test_.end &&
           (next.kind != TokenKind::kPunctuation || next.IsOneOf(" ( ! ~ - "));
  }

  // Returns the index after the name.
  std::size_t Name(std::size_t begin) {
    Span name{begin, AfterAnyAngles(begin)};
    while (source_[name.end].Is("::")) name.end = AfterAnyAngles(name.end + 1);
    if (source_[name.end].Is("{") || IsCast(name)) return name.end;
    if (source_[name.end].Is("(")) {
      found_.has_unseen = found_.has_unseen || !source_[begin].Is("std");
      return name.end;
    }
    if (context_.FindLocal(source_[begin].text) == nullptr)
      found_.names.push_back({source_[begin].line, source_.Text(name)});
    NoteParts(name);
    return name.end;
  }

  // A saved member may have a part that is not, and a method may read that.
  void NoteParts(Span name) {
    Span path = name;
    while (source_[path.end].Is(".") && !source_[path.end + 2].Is("(")) path.end += 2;
    const bool calls = source_[path.end].Is(".") && !source_[path.end + 1].IsOneOf(kPlainMethods);
    const bool is_unwritten_part = path.end != name.end && !context_.IsEverWritten(path);
    if (calls || is_unwritten_part || source_[path.end].IsOneOf(" -> [ ")) found_.has_unseen = true;
  }

  BodyContext& context_;
  const Source& source_;
  Span test_;
  FlagInputs& found_;
};

}  // namespace

void NoteFlagInputs(BodyContext& context, Span span) { FlagReader(context, span).Run(); }

}  // namespace shardkeep::codegen
