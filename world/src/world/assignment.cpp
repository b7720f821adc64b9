#include "world/assignment.h"

#include <cmath>

#include "base/concat.h"
#include "base/os/c_library.h"
#include "base/usage_error.h"
#include "base/words.h"
#include "record/layer_text.h"
#include "record/prop_parts.h"
#include "record/value_json.h"
#include "record/value_text.h"

namespace shardkeep::detail {
namespace {

// A factor is taken as a fraction, since 0.9 has no exact binary form, and 15 times it must round
// as 13.5 does.
long double TimesDecimal(long double number, const std::string& factor) {
  constexpr std::size_t kMostExactDigits = 15;
  const std::optional<double> rough = ParseReal<double>(factor);
  if (!rough || !std::isfinite(*rough))
    throw Error(Concat("\"", Printable(factor), "\" is not a number to multiply by"));
  const std::size_t point = factor.find('.');
  if (point == std::string::npos || factor.size() > kMostExactDigits ||
      factor.find_first_of("eExX") != std::string::npos)
    return number * *rough;
  const long double scale = std::pow(10.0L, static_cast<int>(factor.size() - point - 1));
  return number * std::round(*rough * scale) / scale;
}

long double AmountToAdd(const TypeShape& type, const std::string& text) {
  if (IsPlainNumber(type) && type.kind != TypeKind::kFloat) {
    const std::optional<std::int64_t> whole = ParseDecimalOrHex<std::int64_t>(text);
    if (!whole) throw Error(Concat("\"", Printable(text), "\" is not a whole number"));
    return static_cast<long double>(*whole);
  }
  const bool is_time = type.kind == TypeKind::kWorldTime || type.kind == TypeKind::kWallTime;
  const TypeShape& unit = is_time ? type.elements[0] : type;
  OwningEncoder amount;
  EncodeText(text, unit, nullptr, amount);
  const Layouts none;
  return Codec::NumberIn(NumberShape(unit), Codec(none).Decode(unit, AsText(amount.Bytes())).bits);
}

// Nothing unless it is spelled as something other than text.
std::optional<Prop> LiteralOf(std::string_view text, bool was_link,
                              const std::function<ObjectId(ObjectId)>& resolve) {
  if (text == "true" || text == "false") return text == "true";
  if (text == "[]") return Prop::List();
  if (text == "{}") return Prop::Map();
  if (text.starts_with('[') || text.starts_with('{'))
    throw Error("a list or a map is set part by part, after [] or {}; put text in double quotes");
  const std::optional<ObjectId> id = ParseObjectId(text);
  const bool is_in_hex = text.starts_with("0x");
  if (id && id->generation != 0 && !is_in_hex && !was_link)
    throw Error(Concat(text, " could be text or a link; put it in quotes, or write ", *id));
  if (id && (was_link || id->generation != 0 || (is_in_hex && text.size() == 10))) {
    Ref<Entity> link;
    Access::State(link).id = resolve(*id);
    return link;
  }
  if (const auto whole = ParseDecimalOrHex<std::int64_t>(text)) return *whole;
  const std::optional<double> real = ParseReal<double>(text);
  if (!real || !std::isfinite(*real)) return std::nullopt;
  if (text.find_first_not_of("-0123456789") == std::string_view::npos)
    throw Error(Concat(text, " does not fit in 64 bits; put text in double quotes"));
  return *real;
}

// A slip must not change a prop's kind, which the game's code counts on.
Prop TypedProp(const std::string& text, const Prop& old,
               const std::function<ObjectId(ObjectId)>& resolve) {
  if (text == "null" || text == "nil") return {};
  if (const std::optional<std::string_view> quoted = InQuotes(text)) return *quoted;
  if (old.GetKind() == Prop::Kind::kText) return text;
  Prop typed = LiteralOf(Trim(text), old.GetKind() == Prop::Kind::kLink, resolve).value_or(text);
  if (old.GetKind() == Prop::Kind::kReal && typed.GetKind() == Prop::Kind::kInteger)
    return typed.Number();
  if (old.IsSet() && typed.GetKind() != old.GetKind()) {
    throw Error(Concat("it is ", NameOfKind(old.GetKind()), ", and \"", Printable(text), "\" is ",
                       NameOfKind(typed.GetKind()), "; to change its kind, set it to null first"));
  }
  return typed;
}

}  // namespace

Assignment Assignment::Parse(std::string_view typed) {
  const std::size_t sign = typed.find('=');
  std::string_view path = Trim(typed.substr(0, sign));
  Assignment parsed;
  if (path.ends_with('+') || path.ends_with('-') || path.ends_with('*')) {
    parsed.kind = static_cast<Kind>(path.back());
    path = Trim(path.substr(0, path.size() - 1));
  }
  if (sign == std::string_view::npos || path.empty() ||
      path.find_first_of("/<>!~") != std::string_view::npos ||
      typed.substr(sign).starts_with("==")) {
    throw UsageError(Concat("\"", Printable(typed),
                            "\" is not an assignment; write it as 'hue=33', with = += -= or *="));
  }
  const std::string_view text = Trim(typed.substr(sign + 1));
  parsed.path = path;
  parsed.text = InQuotes(text).value_or(text);
  parsed.was_quoted = parsed.text.size() != text.size();
  return parsed;
}

// NOLINTBEGIN(misc-no-recursion): a prop is changed as the plain number that it holds.
Prop Assignment::ResultOn(const Prop& old, const std::function<ObjectId(ObjectId)>& resolve) const {
  if (kind == Kind::kSet) return was_quoted ? Prop(text) : TypedProp(text, old, resolve);
  if (!old.IsSet() && kind == Kind::kMultiply) return {};
  const bool is_real = old.GetKind() == Prop::Kind::kReal ||
                       (!old.IsSet() && !ParseDecimalOrHex<std::int64_t>(text));
  const auto result_on = [&]<class Number>(Number number) {
    OwningWriter w;
    w.Write(number);
    const std::string result =
        ResultOn(ShapeOf<Number>(), std::string(AsText(Out(w).Bytes())), resolve);
    GenericReader r;
    In(r) = Decoder(AsBytes(result));
    return Prop(r.Read<Number>());
  };
  return is_real ? result_on(old.Number()) : result_on(old.Integer());
}

std::string Assignment::ResultOn(const TypeShape& type, const std::string& value,
                                 const std::function<ObjectId(ObjectId)>& resolve) const {
  if (type.kind == TypeKind::kProp) return EncodeProp(ResultOn(DecodeProp(value), resolve));
  OwningEncoder out;
  if (kind == Kind::kSet) {
    EncodeText(text, type, resolve, out);
    return std::string(AsText(out.Bytes()));
  }
  const bool is_optional = type.kind == TypeKind::kOptional;
  const TypeShape& inner = is_optional ? type.elements[0] : type;
  const bool is_length = IsPlainNumber(inner) || inner.kind == TypeKind::kDuration;
  const bool is_time = inner.kind == TypeKind::kWorldTime || inner.kind == TypeKind::kWallTime;
  if (!is_length && (!is_time || kind == Kind::kMultiply))
    throw Error(Concat(std::string(1, static_cast<char>(kind)),
                       "= cannot change a value of the type ", TypeText(type)));
  const Layouts none;
  const std::string bytes = value.empty() ? Codec::ZeroOf(type) : value;
  const Value old = Codec(none).Decode(type, bytes);
  if (is_optional && old.items.empty()) throw Error("it is null, and so has no number to change");
  const TypeShape& shape = NumberShape(inner);
  long double number = Codec::NumberIn(shape, is_optional ? old.items[0].bits : old.bits);
  if (kind == Kind::kMultiply) {
    number = TimesDecimal(number, text);
  } else {
    number += (kind == Kind::kAdd ? 1 : -1) * AmountToAdd(inner, text);
  }
  const bool is_real = shape.kind == TypeKind::kFloat;
  if (!is_real) number = std::round(number);
  if (is_real) number = shape.size == 4 ? static_cast<float>(number) : static_cast<double>(number);
  if (is_optional) out.Bit(true);
  if (!std::isfinite(number) || !Codec::Encode(shape, number, out)) {
    throw Error(Concat(ShortestDecimal(static_cast<double>(number)), " is not a value of the type ",
                       TypeText(type)));
  }
  return std::string(AsText(out.Bytes()));
}
// NOLINTEND(misc-no-recursion)

}  // namespace shardkeep::detail
