// The members that a class's body declares, as far as syntax can tell. These serve only to point
// out mistakes, so a declaration that is too odd to follow is left out.
#pragma once

#include "declarations.h"

namespace shardkeep::codegen {

struct MemberFunction {
  std::size_t name = 0;
  Span specifiers;  // All before the name.
  Span parameters;
  Span trailer;  // From the parameters to the body or the semicolon.
  Span body;
};

struct ClassMembers {
  std::vector<MemberFunction> functions;

  // The names of the data members that could be saved, and are not marked as unsaved.
  std::vector<std::size_t> saveable;
};

ClassMembers ListMembers(const Source& source, const Class& type);

// Functions of a persistent class that look meant as its Serialize or as a hook, and never run.
std::vector<Refusal> FindNearMisses(const Source& source, const Class& type,
                                    Surroundings& surroundings);

}  // namespace shardkeep::codegen
