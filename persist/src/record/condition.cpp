#include "record/walk.h"

namespace shardkeep::detail {
namespace {

template <class T>
bool Compare(Operator op, std::uint64_t left_bits, std::uint64_t right_bits) {
  const auto left = std::bit_cast<T>(left_bits);
  const auto right = std::bit_cast<T>(right_bits);
  switch (op) {
    case Operator::kEqual:
      return left == right;
    case Operator::kNotEqual:
      return left != right;
    case Operator::kLess:
      return left < right;
    case Operator::kLessOrEqual:
      return left <= right;
    case Operator::kGreater:
      return left > right;
    default:
      return left >= right;
  }
}

}  // namespace

Expression MakeLeaf(Operator op, Domain domain, std::uint64_t value) {
  return {op, domain, value, {}};
}

Expression MakeUnary(Operator op, Domain domain, std::uint64_t value, const Expression& operand) {
  return {op, domain, value, {operand}};
}

Expression MakeBinary(Operator op, Domain domain, const Expression& left, const Expression& right) {
  return {op, domain, 0, {left, right}};
}

std::uint64_t Compute(Operator op, Domain domain, std::uint64_t left, std::uint64_t right) {
  switch (op) {
    case Operator::kBitAnd:
      return left & right;
    case Operator::kBitOr:
      return left | right;
    case Operator::kBitXor:
      return left ^ right;
    case Operator::kShiftRight:
      return domain == Domain::kSigned
                 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(left) >> (right % 64))
                 : left >> (right % 64);
    default:
      break;
  }
  if (domain == Domain::kReal) return Compare<double>(op, left, right) ? 1 : 0;
  if (domain == Domain::kSigned) return Compare<std::int64_t>(op, left, right) ? 1 : 0;
  return Compare<std::uint64_t>(op, left, right) ? 1 : 0;
}

std::uint64_t Narrow(std::uint64_t value, std::uint64_t bits, Domain domain) {
  return Compute(Operator::kShiftRight, domain, value << (64 - bits), 64 - bits);
}

}  // namespace shardkeep::detail
