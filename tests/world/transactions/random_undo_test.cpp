#include "world/transactions/undo_at_every_step.h"

namespace shardkeep::test {
namespace {

TEST_CASE(
    "a transaction that throws at any step leaves the world, its indexes and its saves as before") {
  for (unsigned seed = 1; seed <= static_cast<unsigned>(Scaled(1, 30)); ++seed) {
    CAPTURE(seed);
    UndoTrial(seed).Run();
  }
}

}  // namespace
}  // namespace shardkeep::test
