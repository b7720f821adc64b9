// Keeps a running store's ledger readable whatever becomes of its directory. Memory has the whole
// world, but only these files have the ledger, so they are held open.
#pragma once

#include "record/layout.h"
#include "store/catalog.h"
#include "store/locked_directory.h"

namespace shardkeep::detail {

// For one thread.
class HeldLedger {
 public:
  explicit HeldLedger(std::shared_ptr<LockedDirectory> directory)
      : directory_(std::move(directory)) {}

  // Opens the newest files of `manifest` that have entries, and lets go of all others.
  void Follow(Manifest manifest);

  // Copies the entries up to `end` into a store that has one, later, snapshot. What cannot be
  // copied is told through `rescue`.
  void CopyTo(Catalog& rescue, const Layouts& layouts, const LedgerPosition& end) const;

  using Files = std::map<std::string, std::shared_ptr<const File>>;  // By path.

 private:
  std::shared_ptr<LockedDirectory> directory_;
  Manifest manifest_;
  Files files_;
};

}  // namespace shardkeep::detail
