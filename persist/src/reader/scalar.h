// A field as find compares, sums and groups it.
#pragma once

#include <optional>

#include "record/codec.h"

namespace shardkeep::detail {

struct Scalar {
  enum class Kind : std::uint8_t { kMissing, kNull, kNumber, kSerial, kTime, kDuration, kText };

  // A list is its length, an enum has both its number and its name, and a hidden secret is missing.
  static Scalar Of(const Value* field, bool show_secrets);
  static Scalar Of(Serial serial) {
    return {serial == Serial{} ? Kind::kNull : Kind::kSerial,
            static_cast<long double>(ToNumber(serial))};
  }
  static Scalar Of(ObjectId id) {
    Scalar link = Of(id.serial);
    link.generation = id.generation;
    return link;
  }
  static Scalar Of(std::string_view text) { return {Kind::kText, 0, std::string(text)}; }

  [[nodiscard]] std::string_view Sort() const;  // For a message: "a number".

  friend bool operator<(const Scalar& a, const Scalar& b);

  Kind kind = Kind::kMissing;
  long double number = 0;  // Holds any 64-bit integer exactly.
  std::string text{};
  const TypeShape* type = nullptr;  // Of an enum.
  std::uint32_t generation = 0;     // Of a serial, if it is known.
};

// "amount>=100", "name~sword", "parent=null".
class Comparison {
 public:
  // Throws UsageError.
  explicit Comparison(const std::string& text);

  [[nodiscard]] const std::string& Field() const { return field_; }

  [[nodiscard]] const std::string& Operand() const { return operand_; }
  [[nodiscard]] bool IsUnequal() const { return operator_ == "!="; }

  // False for a field that the object does not have. Throws UsageError for a word that the field
  // can never be, unless that simply matches nothing.
  [[nodiscard]] bool Holds(const Scalar& value) const;

  // Whether the operand is of the sort of `value`, which is neither missing nor null. If it is not,
  // the second says so.
  [[nodiscard]] bool Suits(const Scalar& value) const;
  [[nodiscard]] std::string WhyUnsuited(const Scalar& value) const;

 private:
  [[nodiscard]] std::optional<long double> NumberFor(const Scalar& value) const;
  [[nodiscard]] bool MayBeOperand(const Scalar& value) const;
  [[nodiscard]] bool Fits(std::partial_ordering order) const;

  std::string field_;
  std::string operator_;
  std::string operand_;
  std::string folded_operand_;  // For "contains".
  std::optional<long double> number_;
  std::optional<ObjectId> id_;
  std::optional<long double> time_;
  std::optional<long double> duration_;
};

}  // namespace shardkeep::detail
