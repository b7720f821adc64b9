// What a code base declares once and uses everywhere. No target lists this file, so the generator
// has to find it through an #include.
#pragma once

#include <shardkeep/persist/persist.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define HOUSE_BEGIN(name) \
  namespace house {       \
  namespace name {
#define HOUSE_END \
  }               \
  }
#define HOUSE_API
#define HOUSE_ALIGNED(bytes) alignas(bytes)
#define HOUSE_FINAL final
#define HOUSE_COUNTS_LOADS(counter) \
  void AfterLoad() const { ++counter; }
// NOLINTEND(bugprone-macro-parentheses)

namespace house {
using Writer = shardkeep::GenericWriter;
using Out = Writer&;
using OldSave = shardkeep::UpgradeContext;
}  // namespace house
