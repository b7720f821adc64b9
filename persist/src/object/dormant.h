#pragma once

#include "schema/walker.h"

namespace shardkeep::detail {

// What an object keeps of the classes that this build lacks. The object owns it, through its
// TypeInfo, and it never changes once the object is loaded.
struct Dormant {
  explicit Dormant(const TypeInfo& stand_in) : type(stand_in) { type.dormant = this; }
  Dormant(const Dormant&) = delete;
  Dormant& operator=(const Dormant&) = delete;

  TypeInfo type;
  LayoutPtr layout;  // The stand-in's current layers, then the kept ones as they were saved.
  Tape tape;         // The kept layers' values.
};

}  // namespace shardkeep::detail
