// From this build's Serialize bodies to the layers that they write and read.
#pragma once

#include "record/layout.h"

namespace shardkeep::detail {

// Empty, at version 0, for a class with no Serialize of its own.
Program ProgramOf(const TypeInfo& type);

// What `program` does at `version`. Tests of the version are folded away, so two bodies that treat
// a version alike give equal layers, however they have grown since. Throws SchemaError, as
// "file:line: error: ...", if the body cannot be mirrored at that version.
LayerPtr Specialize(const TypeInfo& type, const Program& program, int version);

// The steps that `program` can reach at `version`, unchecked.
std::vector<Step> StepsAt(const Program& program, int version);

// What this build writes for an object of that class. It is worked out once. Any thread's.
LayoutPtr CurrentLayout(const TypeInfo& type);

}  // namespace shardkeep::detail
