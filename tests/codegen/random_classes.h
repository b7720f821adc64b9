// Writes games of random persistent classes, each with code that checks its own values.
#pragma once

#include <cstdint>
#include <string>

namespace shardkeep::test {

// Something that would lose data, put into one class of a game.
enum class Flaw : std::uint8_t {
  kNone,
  kForgottenBump,
  kForgottenMember,
  kMisspeltSerialize,
  kMisspeltHook,
  kSerializeFromMacro,
  kNoBaseCall,
  kSkippedMixin,
  kTwoPersistentBases,
  kLopsidedConverter,
  kSetThroughRef,
};
inline constexpr int kFlawCount = 10;

// The header "style.h" that every such game includes, and that its target does not list.
std::string RandomGameStyle();

// A program of `families` chains of classes, to be built with RELEASE as 0 and as 1. Release 1
// raises every version, and adds and retires fields. `PROGRAM DIRECTORY` loads the world there and
// checks it, if there is one; fills one object of each family; saves; and loads and checks again.
// It prints each value or count of hooks that is wrong, and then fails.
std::string RandomGame(unsigned seed, int families, Flaw flaw);

}  // namespace shardkeep::test
