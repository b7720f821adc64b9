// Values of any saved type, to and from Props. Durations and times are whole milliseconds, an enum
// is its name, and a struct is a map of its fields.
#pragma once

#include "record/prop_parts.h"

namespace shardkeep::detail {

// Its links lead into `world`. Secrets are left out. Throws Error if it is a secret itself, or has
// no equal among Props.
Prop PropOf(const Value& value, ReferenceTable* world);

// Throws Error if `prop` is no value of that type. It calls `on_link` for each link.
std::string EncodeAs(const TypeShape& type, const Prop& prop,
                     const std::function<void(Ref<Entity>)>& on_link);

}  // namespace shardkeep::detail
