// How a fork's base records differ from those of a known version. docs/runuo.md has the file that
// this is read from.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace shardkeep::runuo {

// What a fork's field can be: each is one of the overloads of Write in RunUO's GenericWriter.
enum class FieldType : std::uint8_t {
  kBool,
  kByte,
  kSByte,
  kShort,
  kUShort,
  kInt,
  kUInt,
  kLong,
  kDeltaTime,  // A long that is relative to the moment of the save.
  kULong,
  kFloat,
  kDouble,
  kEncodedInt,
  kString,
  kSerial,
  kPoint2D,
  kPoint3D,
};

struct AddedField {
  std::string name;
  std::string after;  // A field of the known version.
  FieldType type = FieldType::kInt;
  bool is_list = false;    // Then an int counts its values.
  std::uint32_t flag = 0;  // Unless it is 0, only an item with that flag has the field.
};

struct ForkRecord {
  std::int32_t like = 0;  // The known version.
  std::set<std::string, std::less<>> dropped;
  std::vector<AddedField> added;  // Those after one field are in this order.
};

// By the version that the records begin with.
using ForkRecords = std::map<std::int32_t, ForkRecord>;

struct ForkLayout {
  ForkRecords items;
  ForkRecords mobiles;
  std::string source;  // The file's text.
};

}  // namespace shardkeep::runuo
