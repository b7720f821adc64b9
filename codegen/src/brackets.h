#pragma once

#include "surroundings.h"

namespace shardkeep::codegen {

// Sets each bracket's partner. The preprocessor can hide brackets in two ways, and this mends both:
// it expands the macros that open or close a scope, and keeps only the first of several #if
// branches that each do. Throws Refusal if the brackets still do not match.
void MatchBrackets(Source& source, Surroundings& surroundings);

}  // namespace shardkeep::codegen
