#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace shardkeep::detail {

// The numbers are stored in saves.
enum class TypeKind : std::uint8_t {
  kBool = 0,
  kSigned = 1,    // `size` bytes wide.
  kUnsigned = 2,  // `size` bytes wide.
  kFloat = 3,     // `size` bytes wide.
  kEnum = 4,      // One element, its underlying type. Has `enumerators` if they are known.
  kString = 5,
  kBytes = 6,
  kDuration = 7,   // One element, the count of ticks. A tick is `size` / `divisor` seconds.
  kWorldTime = 8,  // One element, a duration.
  kWallTime = 9,   // One element, a duration.
  kRef = 10,
  kOptional = 11,  // One element.
  kVariant = 12,   // One element for each alternative.
  kTuple = 13,     // Any number of elements.
  kArray = 14,     // One element, `size` times.
  kBitset = 15,    // `size` bits.
  kList = 16,      // One element.
  kSet = 17,       // One element.
  kMap = 18,       // Two elements.
  kStruct = 19,    // The persistent class `name`.
  kOwned = 20,
  kRecord = 21,  // A converter's fields: elements, each with a `label`.
  kCustom = 22,  // The hook pair `name`.
  kProp = 23,    // Each value says what it is, by a PropTag. `size` is 1 for an object's props.
};

// The numbers are stored in saves.
enum class PropTag : std::uint8_t {
  kNone = 0,
  kFalse = 1,
  kTrue = 2,
  kInteger = 3,
  kReal = 4,
  kText = 5,
  kLink = 6,
  kList = 7,
  kMap = 8,
};

struct Enumerator {
  std::string name;
  std::uint64_t value = 0;  // Sign-extended.
};

// How a value is encoded, and what tools need to show it.
struct TypeShape {
  TypeKind kind = TypeKind::kBool;
  std::uint64_t size = 0;
  std::uint64_t divisor = 0;
  std::string name;
  std::string label;
  std::vector<TypeShape> elements;
  std::vector<Enumerator> enumerators;
  std::string sample;         // Not stored: valid bytes of a kCustom value, for the self-test.
  bool is_unchecked = false;  // Not stored: a kEnum that could be renumbered unnoticed.
};

TypeShape MakeShape(TypeKind kind, std::uint64_t size = 0, std::vector<TypeShape> elements = {});

}  // namespace shardkeep::detail
