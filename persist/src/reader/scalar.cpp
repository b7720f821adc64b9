#include "reader/scalar.h"

#include <cmath>

#include "base/concat.h"
#include "base/os/c_library.h"
#include "base/time_text.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "record/value_json.h"
#include "record/value_text.h"

namespace shardkeep::detail {
namespace {

long double NumberAsTyped(const TypeShape& type, std::uint64_t bits) {
  const TypeKind kind = NumberShape(type).kind;
  if (kind == TypeKind::kFloat) {
    // By way of its shortest decimal, so that a float saved as 0.1 equals the 0.1 that is typed.
    const auto real = std::bit_cast<double>(bits);
    return std::strtold(
        (type.size == 4 ? ShortestDecimal(static_cast<float>(real)) : ShortestDecimal(real))
            .c_str(),
        nullptr);
  }
  return kind == TypeKind::kSigned ? static_cast<long double>(static_cast<std::int64_t>(bits))
                                   : static_cast<long double>(bits);
}

// A form of `text` in which case makes no difference, in any alphabet. It is only for searching:
// each character becomes its number between commas.
std::string FoldCase(std::string_view text) {
  std::string folded = ",";
  for (char32_t c = 0; !text.empty();) {
    text.remove_prefix(std::max<std::size_t>(1, DecodeUtf8(text, c)));
    folded += Concat(std::uint32_t{ToLowercase(c)}, ",");
  }
  return folded;
}

// "1,000" is "1000". Any other text stays as it is.
std::string Ungrouped(std::string text) {
  constexpr std::size_t kGroup = 4;  // A comma and three digits.
  std::string_view rest = text;
  while (rest.size() > kGroup && rest[rest.size() - kGroup] == ',') rest.remove_suffix(kGroup);
  if (rest.find(',') == std::string_view::npos) std::erase(text, ',');
  return text;
}

template <class Parse>
std::optional<long double> IfParses(const Parse& parse) {
  try {
    return parse();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Scalar Scalar::Of(const Value* field, bool show_secrets) {
  if (field == nullptr ||
      (field->field != nullptr && field->field->role == FieldRole::kSecret && !show_secrets))
    return {};
  const Value zero{field->type, nullptr, nullptr, true, 0, {}, {}, {}, {}};
  const Value& value = field->present ? *field : zero;
  const auto count = static_cast<long double>(value.items.size());
  switch (value.type == nullptr ? TypeKind::kList : value.type->kind) {
    case TypeKind::kOptional:
    case TypeKind::kVariant:
      return value.items.empty() ? Scalar{Kind::kNull} : Of(value.items.data(), show_secrets);
    case TypeKind::kString:
      return Of(value.text);
    case TypeKind::kRef:
      return Of(value.id);
    case TypeKind::kList:
    case TypeKind::kSet:
    case TypeKind::kProp:  // It is absent, and so counts as an empty map.
      return {Kind::kNumber, count};
    case TypeKind::kMap:
      return {Kind::kNumber, count / 2};
    case TypeKind::kBool:
      return {Kind::kNumber, NumberAsTyped(*value.type, value.bits),
              value.bits != 0 ? "true" : "false"};
    case TypeKind::kSigned:
    case TypeKind::kUnsigned:
    case TypeKind::kFloat:
    case TypeKind::kEnum: {
      const std::string* const name = EnumeratorName(*value.type, value.bits);
      return {Kind::kNumber, NumberAsTyped(*value.type, value.bits), name != nullptr ? *name : "",
              value.type->kind == TypeKind::kEnum ? value.type : nullptr};
    }
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
      if (const auto length = ToMilliseconds(value)) {
        return {value.type->kind == TypeKind::kWallTime ? Kind::kTime : Kind::kDuration,
                static_cast<long double>(length->count())};
      }
      [[fallthrough]];
    default:
      return Of(ValueText(*field, {show_secrets, nullptr}));
  }
}

std::string_view Scalar::Sort() const {
  constexpr std::array<std::string_view, 7> kSorts = {"missing", "null",       "a number", "an ID",
                                                      "a time",  "a duration", "text"};
  if (kind == Kind::kNumber && type == nullptr && !text.empty()) return "true or false";
  return kSorts.at(static_cast<std::size_t>(kind));
}

bool operator<(const Scalar& a, const Scalar& b) {
  const auto key = [](const Scalar& s) {
    return std::tuple(s.kind, std::isnan(s.number), std::isnan(s.number) ? 0 : s.number,
                      std::string_view(s.text));
  };
  return key(a) < key(b);
}

Comparison::Comparison(const std::string& text) {
  const std::size_t start = text.find_first_of("=!<>~");
  const std::size_t size =
      start != std::string::npos && text[start] != '~' && text.substr(start + 1, 1) == "=" ? 2 : 1;
  field_ = Trim(std::string_view(text).substr(0, start));
  if (start == std::string::npos || field_.empty() || (text[start] == '!' && size == 1)) {
    throw UsageError("\"" + Printable(text) +
                     "\" is not a comparison; write it as 'amount>=100', with = != < <= > >= or ~ "
                     "for \"contains\"");
  }
  operator_ = text.substr(start, size);
  const std::string_view operand = Trim(std::string_view(text).substr(start + size));
  if (operator_ != "~" && operand.find_first_of("=<>") == 0) {
    throw UsageError(Concat("\"", Printable(text), "\" has ", operator_, operand.substr(0, 1),
                            ", which is none of = != < <= > >= and ~; if the value starts with ",
                            operand.substr(0, 1), ", put it in quotes"));
  }
  operand_ = InQuotes(operand).value_or(operand);
  folded_operand_ = FoldCase(operand_);
  const std::string digits = Ungrouped(operand_);
  char* end = nullptr;
  if (const long double number = std::strtold(digits.c_str(), &end);
      !digits.empty() && *end == '\0')
    number_ = number;
  if (operator_ != "~") id_ = ParseObjectId(operand_);
  duration_ = IfParses([&] { return static_cast<long double>(ParseDuration(operand_).count()); });
  time_ = IfParses([&]() -> std::optional<long double> {
    const std::optional<WallTime> time = ParseTime(operand_, WallNow());
    return time ? std::optional(static_cast<long double>(time->time_since_epoch().count()))
                : std::nullopt;
  });
}

bool Comparison::Fits(std::partial_ordering order) const {
  if (operator_ == "!=") return !std::is_eq(order);
  return (std::is_eq(order) && operator_.back() == '=') ||
         (std::is_lt(order) && operator_[0] == '<') || (std::is_gt(order) && operator_[0] == '>');
}

// For an operand that is a word, and a field that is no text.
bool Comparison::MayBeOperand(const Scalar& value) const {
  if (operand_ == "null") return true;
  if (value.type != nullptr)
    return std::ranges::count(value.type->enumerators, operand_, &Enumerator::name) > 0;
  return !value.text.empty() && (operand_ == "true" || operand_ == "false");
}

std::optional<long double> Comparison::NumberFor(const Scalar& value) const {
  if (number_ || value.kind == Scalar::Kind::kNumber) return number_;
  if (value.kind == Scalar::Kind::kSerial) return std::nullopt;
  return value.kind == Scalar::Kind::kTime ? time_ : duration_;
}

bool Comparison::Suits(const Scalar& value) const {
  if (value.kind == Scalar::Kind::kText) return true;
  if (operator_ == "~") return !value.text.empty();
  return (value.kind == Scalar::Kind::kSerial && id_) || NumberFor(value) || MayBeOperand(value);
}

std::string Comparison::WhyUnsuited(const Scalar& value) const {
  if (operator_ == "~") return Concat(Printable(field_), " is not text, so ~ cannot match it");
  if (value.type != nullptr) {
    std::vector<std::string> names;
    names.reserve(value.type->enumerators.size());
    for (const Enumerator& enumerator : value.type->enumerators) names.push_back(enumerator.name);
    return Concat(Printable(field_), " is never \"", Printable(operand_), "\"",
                  Suggestion(operand_, names));
  }
  return Concat(Printable(field_), " is ", value.Sort(), ", which \"", Printable(operand_),
                "\" is not");
}

bool Comparison::Holds(const Scalar& value) const {
  using Kind = Scalar::Kind;
  if (value.kind == Kind::kMissing) return false;
  if (operator_ == "~") return FoldCase(value.text).find(folded_operand_) != std::string::npos;
  if (value.kind == Kind::kNull)
    return Fits(operand_ == "null" ? std::partial_ordering::equivalent
                                   : std::partial_ordering::unordered);
  if (value.kind == Kind::kText) return Fits(value.text <=> operand_);
  if (value.kind == Kind::kSerial && id_ && id_->generation != 0) {
    const std::uint32_t generation = value.generation != 0 ? value.generation : id_->generation;
    return Fits(ObjectId{Serial{static_cast<std::uint32_t>(value.number)}, generation} <=> *id_);
  }
  if (const std::optional<long double> number = NumberFor(value))
    return Fits(value.number <=> *number);
  if (IsUnequal() && !MayBeOperand(value)) {
    throw UsageError(
        Concat(field_, " is never \"", Printable(operand_), "\", so != would match everything"));
  }
  if (value.text.empty() && operand_ != "null" && operator_[0] != '=' && operator_[0] != '!')
    throw UsageError(WhyUnsuited(value));
  return Fits(value.text == operand_ ? std::partial_ordering::equivalent
                                     : std::partial_ordering::unordered);
}

}  // namespace shardkeep::detail
