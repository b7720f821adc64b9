// The conditions of a Serialize body, as data. Generated code builds them through the templates
// here, so the compiler supplies each operand's type, each constant's value and each conversion.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

namespace shardkeep::detail {

// The numbers are stored in saves.
enum class Operator : std::uint8_t {
  kConstant = 0,  // `value`.
  kOperand = 1,   // What the step with the operand `value` read.
  kFlag = 2,      // Reads one bit.
  kNot = 3,
  kAnd = 4,  // Short-circuits, as does kOr.
  kOr = 5,
  kEqual = 6,
  kNotEqual = 7,
  kLess = 8,
  kLessOrEqual = 9,
  kGreater = 10,
  kGreaterOrEqual = 11,
  kBitAnd = 12,
  kBitOr = 13,
  kBitXor = 14,
  kShiftRight = 15,
  kNarrow = 16,   // Keeps the low `value` bits, and extends them as the domain says.
  kVersion = 17,  // Never stored: a saved layer has its version filled in.
};

// How a 64-bit operand is to be understood. A real is the bits of a double.
enum class Domain : std::uint8_t { kSigned = 0, kUnsigned = 1, kReal = 2 };

struct Expression {
  Operator op = Operator::kConstant;
  Domain domain = Domain::kSigned;
  std::uint64_t value = 0;
  std::vector<Expression> operands;
};

Expression MakeLeaf(Operator op, Domain domain, std::uint64_t value);
Expression MakeUnary(Operator op, Domain domain, std::uint64_t value, const Expression& operand);
Expression MakeBinary(Operator op, Domain domain, const Expression& left, const Expression& right);

template <class T>
using NumberOf = typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>,
                                             std::type_identity<T>>::type;

template <class T>
inline constexpr Domain kDomainOf = std::is_floating_point_v<T> ? Domain::kReal
                                    : std::is_signed_v<T>       ? Domain::kSigned
                                                                : Domain::kUnsigned;

template <class T>
constexpr std::uint64_t BitsOf(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  } else {
    return static_cast<std::uint64_t>(+static_cast<NumberOf<T>>(value));
  }
}

template <class T>
inline constexpr bool kTestable = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// A part of a condition that is known only while reading, and whose C++ type is `T`.
template <class T>
struct Variable {
  using Number = NumberOf<T>;
  Expression expression;
};

template <class T>
struct Constant {
  using Number = NumberOf<T>;
  T value;
};
template <class T>
Constant(T) -> Constant<T>;

template <class T>
Variable<std::remove_cvref_t<T>> OperandValue(std::uint32_t tag) {
  return {MakeLeaf(Operator::kOperand, Domain::kSigned, tag)};
}
inline Variable<bool> FlagValue() { return {MakeLeaf(Operator::kFlag, Domain::kSigned, 0)}; }
inline Variable<int> VersionValue() { return {MakeLeaf(Operator::kVersion, Domain::kSigned, 0)}; }

template <class To, class T>
Expression Convert(const Constant<T>& constant) {
  return MakeLeaf(Operator::kConstant, kDomainOf<To>, BitsOf(static_cast<To>(constant.value)));
}

template <class To, class T>
Expression Convert(const Variable<T>& variable) {
  using From = NumberOf<T>;
  constexpr bool kIntegers = std::is_integral_v<To> && std::is_integral_v<From>;
  constexpr bool kWidens = std::numeric_limits<To>::digits >= std::numeric_limits<From>::digits &&
                           (std::is_signed_v<To> || !std::is_signed_v<From>);
  if constexpr (kWidens &&
                (kIntegers || (std::is_floating_point_v<To> && std::is_floating_point_v<From>))) {
    return variable.expression;
  } else if constexpr (std::is_same_v<To, bool>) {
    return MakeBinary(Operator::kNotEqual, kDomainOf<From>, variable.expression,
                      MakeLeaf(Operator::kConstant, kDomainOf<From>, 0));
  } else {
    static_assert(kIntegers,
                  "cannot mirror a condition that rounds a member: store its answer with w.Flag");
    return MakeUnary(Operator::kNarrow, kDomainOf<To>, sizeof(To) * 8, variable.expression);
  }
}

template <class To, class Operand>
Variable<To> Cast(const Operand& operand) {
  return {Convert<NumberOf<To>>(operand)};
}

template <class Operand>
Variable<bool> Not(const Operand& operand) {
  return {MakeUnary(Operator::kNot, Domain::kSigned, 0, Convert<bool>(operand))};
}

template <Operator Op, class Left, class Right>
auto Apply(const Left& left, const Right& right) {
  using A = typename Left::Number;
  using B = typename Right::Number;
  if constexpr (Op == Operator::kAnd || Op == Operator::kOr) {
    return Variable<bool>{
        MakeBinary(Op, Domain::kSigned, Convert<bool>(left), Convert<bool>(right))};
  } else {
    using Common =
        std::conditional_t<Op == Operator::kShiftRight, decltype(+A{}), decltype(A{} + B{})>;
    using Result = std::conditional_t<(Op >= Operator::kBitAnd), Common, bool>;
    return Variable<Result>{
        MakeBinary(Op, kDomainOf<Common>, Convert<Common>(left), Convert<Common>(right))};
  }
}

template <class Subject, class... Labels>
Variable<bool> IsAnyOf([[maybe_unused]] const Subject& subject, const Labels&... labels) {
  Variable<bool> any = Cast<bool>(Constant{false});
  ((any = Apply<Operator::kOr>(any, Apply<Operator::kEqual>(subject, labels))), ...);
  return any;
}

}  // namespace shardkeep::detail
