#include "object/convert_value.h"

#include <bit>
#include <cmath>
#include <limits>

#include "schema/layer_text.h"
#include "schema/walker.h"

namespace shardkeep::detail {
namespace {

bool IsPlainNumber(const TypeShape& type) {
  return type.kind == TypeKind::kSigned || type.kind == TypeKind::kUnsigned ||
         type.kind == TypeKind::kFloat;
}

bool IsMadeOfElements(TypeKind kind) {
  switch (kind) {
    case TypeKind::kDuration:
    case TypeKind::kWorldTime:
    case TypeKind::kWallTime:
    case TypeKind::kOptional:
    case TypeKind::kTuple:
    case TypeKind::kArray:
    case TypeKind::kList:
    case TypeKind::kSet:
    case TypeKind::kMap:
      return true;
    default:
      return false;
  }
}

// It holds any 64-bit integer exactly.
long double NumberIn(const TypeShape& type, std::uint64_t bits) {
  if (type.kind == TypeKind::kFloat) return std::bit_cast<double>(bits);
  if (type.kind == TypeKind::kSigned)
    return static_cast<long double>(static_cast<std::int64_t>(bits));
  return static_cast<long double>(bits);
}

template <class Real>
bool PutReal(long double number, Encoder& out) {
  if (std::isfinite(number) && std::abs(number) > std::numeric_limits<Real>::max()) return false;
  out.Fixed(static_cast<Real>(number));
  return std::isnan(number) || static_cast<Real>(number) == number;
}

bool PutNumber(const TypeShape& type, long double number, Encoder& out) {
  if (type.kind == TypeKind::kFloat)
    return type.size == 4 ? PutReal<float>(number, out) : PutReal<double>(number, out);
  const bool is_signed = type.kind == TypeKind::kSigned;
  const long double end = std::ldexp(1.0L, static_cast<int>(8 * type.size) - (is_signed ? 1 : 0));
  if (std::trunc(number) != number || number >= end || number < (is_signed ? -end : 0))
    return false;
  const std::int64_t whole = is_signed ? static_cast<std::int64_t>(number) : 0;
  if (type.size == 1) {
    out.Fixed(is_signed ? static_cast<std::uint8_t>(whole) : static_cast<std::uint8_t>(number));
  } else {
    out.Varint(is_signed ? ZigZag(whole) : static_cast<std::uint64_t>(number));
  }
  return true;
}

}  // namespace

bool CanConvert(const TypeShape& from, const TypeShape& to, const Registry& registry) {
  if (SameType(from, to, registry) || (IsPlainNumber(from) && IsPlainNumber(to))) return true;
  if (from.kind != to.kind || !IsMadeOfElements(from.kind) ||
      (from.kind == TypeKind::kArray && from.size != to.size))
    return false;
  return std::ranges::equal(from.elements, to.elements, [&](const auto& one, const auto& other) {
    return CanConvert(one, other, registry);
  });
}

// NOLINTNEXTLINE(misc-no-recursion): it goes as deep as this build's own type.
bool ConvertValue(const TypeShape& from, const TypeShape& to, const Layouts& layouts, int depth,
                  Decoder& in, Encoder& out) {
  Walker walker(layouts, in, depth);
  if (IsPlainNumber(from))
    return PutNumber(to, NumberIn(from, walker.ReadValue(from, nullptr)), out);
  if (from.kind == TypeKind::kDuration) {
    const long double ticks = NumberIn(from.elements[0], walker.ReadValue(from, nullptr));
    return PutNumber(to.elements[0],
                     ticks * static_cast<long double>(from.size * to.divisor) /
                         static_cast<long double>(from.divisor * to.size),
                     out);
  }
  if (!IsMadeOfElements(from.kind) || from.elements.empty()) {
    walker.listeners.copy = &out;
    walker.ReadValue(from, nullptr);
    return true;
  }
  std::uint64_t count = from.kind == TypeKind::kArray ? from.size : 1;
  if (from.kind == TypeKind::kOptional) {
    count = in.Bit() ? 1 : 0;
    out.Bit(count == 1);
  } else if (from.kind >= TypeKind::kList) {
    count = in.Count();
    out.Varint(count);
  }
  for (; count > 0; --count) {
    for (std::size_t i = 0; i < from.elements.size(); ++i) {
      if (!ConvertValue(from.elements[i], to.elements[i], layouts, depth, in, out)) return false;
    }
  }
  return true;
}

}  // namespace shardkeep::detail
