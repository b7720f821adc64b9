// Turns a saved value into one of another type, where that loses nothing. It is for rolling back
// past a build that has widened a field.
#pragma once

#include <shardkeep/persist/registry.h>

#include "schema/layout.h"

namespace shardkeep::detail {

// Whether the types are the same, or differ only in their numbers and units of time.
bool CanConvert(const TypeShape& from, const TypeShape& to, const Registry& registry);

// For types that CanConvert. Returns false if a number has no exact equal, and `out` is then of no
// use. `depth` is as a Walker's.
bool ConvertValue(const TypeShape& from, const TypeShape& to, const Layouts& layouts, int depth,
                  Decoder& in, Encoder& out);

}  // namespace shardkeep::detail
