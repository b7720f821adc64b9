#include "base/invariant.h"

#include <cstdio>
#include <cstdlib>

namespace shardkeep::detail {

void BreakInvariant(const char* invariant, const char* test, const char* file, int line) noexcept {
  std::fprintf(
      stderr,
      "%s:%d: Shardkeep has stopped, because this no longer holds: %s (%s)\n"
      "  Nothing more is saved, and the last durable snapshot stands. The cause is a bug in "
      "Shardkeep, or code that overwrites its memory.\n",
      file, line, invariant, test);
  std::fflush(stderr);
  std::abort();
}

}  // namespace shardkeep::detail
