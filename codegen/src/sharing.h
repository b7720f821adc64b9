// Which headers' generated code can be compiled together.
//
// Most of the time to compile one header's goes on the standard library and on ours, so a batch
// costs little more than one. But two headers that were never meant to meet may each have a
// kMaxCharges, and one's macro could change the other's class. So headers share a translation unit
// only if:
//
//   - neither has a directive beyond #include and its include guard;
//   - neither includes a header that has no guard;
//   - they have the same using-directives, and declare no name in common;
//   - they include the same files whose effect cannot be seen: those with other directives, and
//   those
//     that the target does not list, apart from the standard library's and ours.
//
// The last three also count what they include, at any depth, among the target's own headers.
#pragma once

#include "generate.h"

namespace shardkeep::codegen {

// The batch of a header that must be compiled alone.
inline constexpr int kAlone = -1;

struct BatchedHeader {
  Derived derived;
  int batch = kAlone;  // Only headers of one batch may share.
};

// For each header, the files of its translation unit. A shared unit belongs to its first header, so
// the others' are empty.
std::vector<std::vector<const Derived*>> ShareUnits(const std::vector<BatchedHeader>& headers);

}  // namespace shardkeep::codegen
