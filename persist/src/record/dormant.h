#pragma once

#include "record/codec.h"

namespace shardkeep::detail {

// What an object keeps of the classes that this build lacks. The object owns it, through its
// TypeInfo, and it never changes once the object is loaded.
struct Dormant {
  explicit Dormant(const TypeInfo& stand_in) : type(stand_in) { type.dormant = this; }
  Dormant(const Dormant&) = delete;
  Dormant& operator=(const Dormant&) = delete;

  TypeInfo type;
  LayoutPtr layout;  // The stand-in's current layers, then the kept ones as they were saved.
  std::size_t kept_layers = 0;
  std::string values;  // Those layers', by themselves.
  Layouts parts;       // The layouts of the sub-objects among those, by their numbers there.
};

}  // namespace shardkeep::detail
